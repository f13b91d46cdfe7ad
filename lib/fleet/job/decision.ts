// What a decision is made from, and what it can be. decide.ts makes it.
import type { MergeMethod } from "../../forge/forge.ts";
import type { Health, JobStop, PullState } from "../protocol/job.ts";
import type { PullOptions } from "../protocol/plan.ts";
import type { Wait } from "../protocol/report.ts";
import type { Committed, CommittedRound, Local, Pushed, Round, WithPull } from "./job.ts";
import type { Pace } from "./pace.ts";
import type { PersonNeed } from "./pull-needs.ts";
import type { Mending, Waivers } from "./pull-rules.ts";

/** Each action, with the parts of the job that it works on. */
export type Action =
  | { do: "postpone" }
  | { do: "reopen" }
  | { do: "retryRound"; stop: JobStop }
  | { do: "work"; round: Round }
  | { do: "finish"; round: CommittedRound }
  | { do: "dropRound" }
  | { do: "renameBranch"; delivery: Local }
  | { do: "push"; delivery: Local }
  | { do: "open"; delivery: Pushed | WithPull; options: PullOptions }
  | { do: "publish"; delivery: Pushed | WithPull; command: string }
  | { do: "markPublishUnknown" }
  | { do: "edit"; pull: PullState }
  | { do: "observe"; pull: PullState; fully: boolean }
  | { do: "startRound"; pull: PullState; mending: Mending }
  | { do: "giveUp"; pull: PullState; round: Round; stop: JobStop }
  | { do: "askPerson"; pull: PullState; need: PersonNeed }
  | { do: "rerunChecks"; pull: PullState }
  | { do: "answerPushed"; pull: PullState; requests: string[] }
  | { do: "merge"; pull: PullState; method?: MergeMethod }
  | { do: "leaveQueue"; pull: PullState }
  | { do: "checkMerge"; pull: PullState; health?: Health }
  | { do: "runHealth"; pull: PullState; health: Health }
  | { do: "tellHealth"; pull: PullState; health: Health }
  | { do: "discard"; delivery: Committed }
  | { do: "restart" };

export type ActionName = Action["do"];
export type Decision = Action | { wait: Wait } | { done: true };

/** What a command is for. */
export interface Goal {
  /** The actions that it takes. A job that needs another waits. */
  actions: ActionName[];
  /** Whether it also tries again what would only fail again, unless someone has mended the cause. */
  retriesFailures?: boolean;
  /** The user named its jobs, which alone repeats a later round that failed, or a publish. */
  requestedByName?: boolean;
  merge?: MergeOptions;
  /** It reads each pull request afresh, even where the forge says that nothing has happened. */
  readsFully?: boolean;
}

export interface MergeOptions extends Waivers {
  method?: MergeMethod;
  limit?: number;
}

/** What a decision needs besides the job. */
export interface View {
  goal: Goal;
  pace: Pace;
  /** The actions that this command has taken for the job. */
  taken: ReadonlySet<ActionName>;
  /** How this command has read the job's pull request. A `quick` read may be minutes old. */
  seen?: "quick" | "full";
  /** The fleet's budget is spent, and the job can get nowhere without a model. */
  lacksBudget?: boolean;
}

export const DONE = { done: true } as const;

export function hasWorked({ taken }: Pick<View, "taken">): boolean {
  return taken.has("work") || taken.has("finish");
}

export function ifInGoal({ goal }: View, action: Action): Action | undefined {
  return goal.actions.includes(action.do) ? action : undefined;
}

/** For an action that may leave the job as it is, and so would be chosen for ever. */
export function ifFirstTime(view: View, action: Action): Action | undefined {
  return view.taken.has(action.do) ? undefined : ifInGoal(view, action);
}

export function wait(reason: Wait["reason"], message: string): Decision {
  return { wait: { reason, message } };
}
