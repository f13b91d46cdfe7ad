// Picks a job's next action from its state alone, so that a resumed job enters here like any other.
import { isAccountError } from "../../core/model.ts";
import type { ErrorInfo } from "../../core/protocol/outcome.ts";
import type { JobState, JobStop } from "../protocol/job.ts";
import type { PullOptions } from "../protocol/plan.ts";
import { isFinished } from "./fleet.ts";

/** How far a command wants a job taken. */
export interface Goal {
  /** Does the job's first round. */
  start?: boolean;
  /** Does the work of a later round that is open. */
  rounds?: boolean;
  /** Removes a rejected job's branch and pull request. */
  discard?: boolean;
  /** Starts a rejected job afresh. */
  restart?: boolean;
  delivery?: Delivery;
}

export interface Delivery {
  push?: boolean;
  pr?: PullOptions;
  publish?: string;
  /** The user named this job, which alone repeats a publish. */
  named?: boolean;
}

export type Action =
  | "work"
  | "createBranch"
  | "applyRound"
  | "renameBranch"
  | "push"
  | "openPull"
  | "publish"
  | "doubtPublish"
  | "discard"
  | "restart";

/** Returns nothing when the goal is reached, or an error stands in the way. `branch` is the one in the plan. */
export function nextAction(job: JobState, goal: Goal, branch: string): Action | undefined {
  const { round } = job;
  if (round && !round.stop) {
    if (round.result) return "applyRound";
    if (goal.rounds) return "work";
  }
  if (job.error) return undefined;
  if (job.status === "rejected") {
    if (job.commit) return goal.discard ? "discard" : undefined;
    return goal.restart ? "restart" : undefined;
  }
  if (!isFinished(job)) return !goal.start ? undefined : job.commit ? "createBranch" : "work";
  return job.status === "changed" && goal.delivery ? nextDelivery(job, goal.delivery, branch) : undefined;
}

function nextDelivery(job: JobState, { push, pr, publish, named }: Delivery, branch: string): Action | undefined {
  if (!job.pushed) return job.branch !== branch ? "renameBranch" : push ? "push" : undefined;
  if (pr && !job.pr?.assigned) return "openPull";
  const { state, command } = job.published ?? {};
  if (state === "started" && !named) return "doubtPublish";
  return publish && (state !== "done" || named && command !== publish) ? "publish" : undefined;
}

/** Tells whether a job's error is of a step that this goal takes, and so is to be tried again. */
export function wantsRetry(job: JobState, goal: Goal): boolean {
  if (!job.error) return false;
  if (job.status === "rejected") return Boolean(goal.discard);
  return Boolean(job.status === "changed" ? goal.delivery : goal.start);
}

export function isBudgetError({ code }: ErrorInfo): boolean {
  return code === "max_cost" || code === "max_tokens";
}

export function isOutageError({ code }: ErrorInfo): boolean {
  return code === "unavailable" || code === "rate_limited";
}

/** These come from a server or from this machine's setup, and say nothing of the work itself. */
const OUTSIDE_CAUSES = [
  ...["unreachable", "push_failed", "forge_failed", "forge_auth", "queue_failed"],
  ...["sign_failed", "storage", "bad_input"],
];

/** Tells whether the same round may well succeed if it is simply tried again later. */
export function isTemporary({ status, error }: JobStop): boolean {
  return status === "cancelled" || isBudgetError(error) || isOutageError(error) || isAccountError(error) ||
    OUTSIDE_CAUSES.includes(error.code);
}
