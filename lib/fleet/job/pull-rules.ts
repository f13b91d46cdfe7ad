// The rules for an open pull request: what keeps it from being merged, and what would mend that.
import { plural } from "../../util/text.ts";
import type { PullState } from "../protocol/job.ts";
import type { Wait } from "../protocol/report.ts";
import type { Request } from "./job.ts";
import type { PlannedJob } from "./planned.ts";

export interface Waivers {
  /** Admits a pull request that has no checks at all. */
  noChecks?: boolean;
  noReview?: boolean;
}

/** Returns the first thing that keeps a pull request from being merged. */
export function obstacleTo(pull: PullState, { noChecks, noReview }: Waivers = {}): Wait | undefined {
  const obstacles: [isThere: unknown, reason: Wait["reason"], message: string][] = [
    [pull.memory.needs, "needs_person", `It needs a person. ${pull.memory.needs}`],
    [pull.conflicts, "needs_sync", "It conflicts with its base."],
    [pull.requests.length, "needs_sync", "A request has had no answer."],
    [pull.checks === "failed", "needs_sync", "Its checks have failed."],
    [pull.checks === "pending", "waiting_for_checks", "Its checks are still running."],
    [pull.checks === "none" && !noChecks, "waiting_for_checks", "It has no checks. --no-checks admits that."],
    [pull.draft, "waiting_for_review", "It is a draft."],
    [pull.review === "changes_requested", "waiting_for_review", "A reviewer has requested changes."],
    [!noReview && !pull.approvals.length, "waiting_for_review", "Nobody who can write there has approved it."],
    [!noReview && !isApproved(pull), "waiting_for_review", "An agent has changed it since it was approved."],
  ];
  const found = obstacles.find(([isThere]) => isThere);
  return found && { reason: found[1], message: found[2] };
}

/** A commit is marked as outdated before the next is pushed, which may never happen. So the newest always counts. */
function isApproved({ approvals, head, memory: { outdated } }: PullState): boolean {
  return approvals.some(({ id, commit = "" }) =>
    commit === head || !outdated.includes(id) && !outdated.includes(commit)
  );
}

/** What a round for a pull request is to do, besides answering its requests. */
export interface Mending {
  mergeBase: boolean;
  mendChecks: boolean;
  withoutModel: boolean;
}

/** Returns the round that a pull request needs, or else why only a person can mend it. */
export function mendingOf(
  pull: PullState,
  plan: PlannedJob,
  waivers?: Waivers,
): Mending | { needs: string } | undefined {
  const { memory, conflicts, checks } = pull;
  if (memory.needs && !pull.requests.length) return undefined;
  const mendChecks = checks === "failed" && pull.failure !== memory.failure;
  const cause = causeOfRound(pull, mendChecks);
  const noModel = whyNoModel(pull, plan);
  if (cause && noModel) return { needs: `${cause}, and ${noModel}.` };
  if (cause) return { mergeBase: conflicts, mendChecks, withoutModel: false };
  if (checks === "failed") return { needs: "Its checks have failed, and a round could not mend them." };
  if (!pull.behind || obstacleTo(pull, waivers)) return undefined;
  return { mergeBase: true, mendChecks: false, withoutModel: Boolean(noModel) };
}

function causeOfRound({ requests, conflicts }: PullState, mendChecks: boolean): string | undefined {
  if (requests.length) return "A change is requested";
  if (conflicts) return "It conflicts";
  return mendChecks ? "Its checks have failed" : undefined;
}

function whyNoModel({ requests, memory }: PullState, { steps, maxRounds }: PlannedJob): string | undefined {
  if (!steps.task) return "the job has no task, and so no agent";
  // A person's request begins a fresh count.
  const used = requests.length ? 0 : memory.modelRounds;
  return used >= maxRounds ? `helix has had the ${plural(maxRounds, "round")} that maxRounds allows` : undefined;
}

/** Tells whether the cause of a round that sync began has gone, by a person's work or another machine's. */
export function hasLostItsCause({ head, requests = [], mergeBase }: Request, pull: PullState): boolean {
  if (head !== pull.head || requests.some((id) => !pull.requests.includes(id))) return true;
  return !requests.length && !mergeBase && pull.checks === "passed";
}
