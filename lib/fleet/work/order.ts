// What a fleet asks of whatever does its work, and what it gets back. It is all plain data, so any machine can do it.
import type { Usage } from "../../core/protocol/outcome.ts";
import type { RunSettings } from "../../core/settings.ts";
import type { Changes } from "../../git/changes.ts";
import type { Findings, Shape } from "../protocol/evidence.ts";
import type { JobStop } from "../protocol/job.ts";
import type { Setup } from "../protocol/plan.ts";
import type { MadeBy } from "../protocol/report.ts";

/** The slug under which a fleet's script is learnt. No job's slug begins with a dot. */
export const LEARNER_SLUG = ".learn";

export interface OrderHead {
  fleet: string;
  uid: string;
  slug: string;
  roundNumber: number;
  tries: number;
  /** The fleet has a cost cap. */
  needsPrice: boolean;
  /** The fleet uses a forge, so git may use the tokens, and commands do not get them. */
  usesForge?: boolean;
  /** The digest of the fleet's files. */
  files?: string;
  settings: RunSettings;
}

export interface JobOrder extends OrderHead {
  name: string;
  /** As the report gives it. */
  repo: string;
  /** Where the base commit can be had: a checkout's path, its remote, or both. */
  checkout?: string;
  remote?: string;
  depth?: number;
  base: string;
  branch: string;
  dir?: string;
  task?: string;
  when?: string;
  setup?: Setup;
  script?: string;
  /** The script is a learnt one, whose changes are undone if it falls short. */
  learnt?: boolean;
  /** What the changes that it was learnt from were like. */
  taught?: Shape;
  /** The script is being tried, so no agent takes over from it. */
  isTrial?: boolean;
  /** The result's findings repeat it. A worker may add checks of its own, so its settings cannot stand for it. */
  heldTo?: string;
  /** The first round's work is the inverse of this commit, which the base has. */
  revert?: string;
  /** The commit that it goes back to: its first parent, or an earlier one after a rebase of several. */
  revertTo?: string;
  /** It stops after `when`, and tells only which `setup` and `test` it would run. */
  probe?: boolean;
  /** Set for a round after the first. */
  round?: RoundOrder;
}

export interface RoundOrder {
  start: string;
  merge?: string;
  message?: string;
  withoutModel?: boolean;
  /** The whole change from the base is held to the checks, and not only this round's part of it. */
  prove?: boolean;
  /** The first round's work is done again from the base. The rest of the round has no bearing on it. */
  redo?: boolean;
  /** What earlier rounds were asked for. */
  asked?: string[];
  /** The run whose conversation goes on, where this machine has it. */
  run?: string;
  /** `start` is on no remote, so it must be sent to a machine that lacks it. */
  isUnpushed?: boolean;
}

export interface LearnOrder extends OrderHead {
  task: string;
  /** Jobs that agents have done, each with its diff, the paths that it changed and the digest of their content. */
  examples: { order: JobOrder; diff: string; paths: string[]; digest: string }[];
}

export type Order = JobOrder | LearnOrder;

/** `Files` is the form in which its changes are kept, here or on a queue. */
export type JobResult<Files = Changes> =
  & Told<Files>
  & (Success<"done"> | Success<"skipped"> | Success<"waiting"> | JobStop);

type Success<Status> = { status: Status; error?: undefined };

/** What any result may tell. */
interface Told<Files> {
  run?: string;
  /** The agent's answer or, from the learner, the script. */
  text?: string;
  output?: unknown;
  changes?: Files;
  clone?: string;
  /** Unset for a merge that needed no agent. */
  by?: MadeBy;
  leftOut?: string[];
  leftOutCount?: number;
  findings?: Findings;
  /** From a probe: the commands that it would run, with `auto` resolved. */
  setup?: string;
  test?: string;
  /** What a queue's worker did the work from. A resume that collects the result may have ordered something else. */
  origin?: Pick<JobOrder, "base" | "task">;
}

/** Follows an order while it is carried out. */
export interface JobWatcher {
  doing(what: string): void;
  /** Gets all that this run has used so far. */
  spent(run: string, usage: Usage): void;
  warn(message: string): void;
}

/** Whatever carries out orders: this process, or workers on a queue. */
export interface Workers {
  run(order: Order, watcher: JobWatcher, signal: AbortSignal): Promise<JobResult>;
  /** Says that the result is stored, so that nothing of the work need be kept. */
  forget(slug: string): Promise<void>;
  close(): Promise<void>;
}

/** Tells whether an order can get nowhere without a model. */
export function needsModel(order: Order): boolean {
  if ("examples" in order) return true;
  const { round, script, revert, probe } = order;
  return Boolean(round && !round.redo ? round.message : !script && !revert && !probe);
}
