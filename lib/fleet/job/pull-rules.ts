// Decides from what the forge showed whether a pull request is ready, and what `sync` does for it. It is pure.
import { plural } from "../../util/text.ts";
import type { PullState, Round } from "../protocol/job.ts";
import type { PullStage } from "../protocol/report.ts";

export interface Waivers {
  /** Admits a pull request that has no checks at all. */
  noChecks?: boolean;
  noReview?: boolean;
}

interface Obstacle {
  stage: PullStage;
  reason: string;
}

/** Returns the first thing that keeps a pull request from being merged. */
export function obstacleTo(pr: PullState, { noChecks, noReview }: Waivers = {}): Obstacle | undefined {
  const obstacles: [isThere: unknown, stage: PullStage, reason: string][] = [
    [pr.state === "merged", "merged", "It is merged already."],
    [pr.state === "closed", "closed", "It is closed."],
    [pr.memory.needs, "needs_person", `It needs a person. ${pr.memory.needs}`],
    [pr.conflicts, "needs_sync", "It conflicts with its base."],
    [pr.requests.length, "needs_sync", "A request has had no answer."],
    [pr.checks === "failed", "needs_sync", "Its checks have failed."],
    [pr.checks === "pending", "waiting_for_checks", "Its checks are still running."],
    [pr.checks === "none" && !noChecks, "waiting_for_checks", "It has no checks. --no-checks admits that."],
    [pr.draft, "waiting_for_review", "It is a draft."],
    [pr.review === "changes_requested", "waiting_for_review", "A reviewer has requested changes."],
    [!noReview && !pr.approvals.length, "waiting_for_review", "Nobody who can write there has approved it."],
    [!noReview && !isApproved(pr), "waiting_for_review", "An agent has changed it since it was approved."],
  ];
  const [, stage, reason] = obstacles.find(([isThere]) => isThere) ?? [];
  return stage && { stage, reason: reason! };
}

export function stageOf(pr: PullState): PullStage {
  return obstacleTo(pr)?.stage ?? (pr.behind ? "needs_sync" : pr.refusal ? "waiting_for_review" : "ready");
}

/** A commit is marked as outdated before the next is pushed, which may never happen. So the newest always counts. */
function isApproved({ approvals, head, memory: { outdated } }: PullState): boolean {
  return approvals.some(({ id, commit = "" }) =>
    commit === head || !outdated.includes(id) && !outdated.includes(commit)
  );
}

export interface SyncRules extends Waivers {
  /** Identifies the present failure of the checks, if they have failed. */
  failure?: string;
  hasTask: boolean;
  maxRounds: number;
}

export type SyncStep =
  | { type: "round"; mergeBase: boolean; mendChecks: boolean; withoutModel: boolean }
  | { type: "stop"; needs: string };

export function nextStep(pr: PullState, rules: SyncRules): SyncStep | undefined {
  const { memory, conflicts } = pr;
  const isAsked = pr.requests.length > 0;
  if (pr.state !== "open" || memory.needs && !isAsked) return undefined;
  const mendChecks = pr.checks === "failed" && rules.failure !== memory.failure;
  const whyNoModel = !rules.hasTask
    ? "the job has no task, and so no agent"
    : (isAsked ? 0 : memory.modelRounds) >= rules.maxRounds
    ? `helix has had the ${plural(rules.maxRounds, "round")} that maxRounds allows`
    : undefined;

  const cause = isAsked ? "A change is requested" : conflicts ? "It conflicts" : mendChecks && "Its checks have failed";
  if (cause && whyNoModel) return { type: "stop", needs: `${cause}, and ${whyNoModel}.` };
  if (cause) return { type: "round", mergeBase: conflicts, mendChecks, withoutModel: false };
  if (pr.checks === "failed") {
    return { type: "stop", needs: "Its checks have failed, and a round could not mend them." };
  }
  if (!pr.behind || obstacleTo(pr, rules)) return undefined;
  return { type: "round", mergeBase: true, mendChecks: false, withoutModel: Boolean(whyNoModel) };
}

/** Tells whether the cause of an unfinished round has gone meanwhile, by a person's work or another machine's. */
export function isObsolete({ cause, result, head, requests = [], mergeBase }: Round, pr: PullState): boolean {
  if (cause !== "sync" || result) return false;
  if (head !== pr.head || requests.some((id) => !pr.requests.includes(id))) return true;
  return !requests.length && !mergeBase && pr.checks === "passed";
}
