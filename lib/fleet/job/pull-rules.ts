// The rules for an open pull request: what keeps it from being merged, and what would mend that.
import type { PullState } from "../protocol/job.ts";
import type { Wait } from "../protocol/report.ts";
import { evidenceOf, unacceptedFlags } from "./evidence.ts";
import type { Job, Request } from "./job.ts";
import { causeOfRound, doubtAbout, hasNewFailure, needOf, whyNoModel } from "./pull-needs.ts";
import { isReviewed } from "./review.ts";

export interface Waivers {
  /** Admits a pull request that has no checks at all. */
  noChecks?: boolean;
  noReview?: boolean;
  /** Admits only a head that the fleet's owner has marked as reviewed. It waives nothing. */
  reviewed?: boolean;
}

/** Returns the first thing that keeps a pull request from being merged. */
export function obstacleTo(
  job: Job,
  pull: PullState,
  { noChecks, noReview, reviewed }: Waivers = {},
): Wait | undefined {
  const need = needOf(job, pull);
  const unreviewed = whyUnapproved(pull) && (noReview ? whyUnproved(job, pull) : whyUnapproved(pull));
  const obstacles: [isThere: unknown, reason: Wait["reason"], message?: string][] = [
    // Only another try at the merge shows that the repository has come to allow another method.
    [need && need.cause !== "method", "needs_person", `It needs a person. ${need?.why}`],
    [pull.heldBy, "held", `${pull.heldBy} has put it on hold, until a comment says /helix release.`],
    [pull.queue === "queued", "in_queue", "It is in the merge queue."],
    [pull.conflicts, "needs_sync", "It conflicts with its base."],
    [pull.requests.length, "needs_sync", "A request has had no answer."],
    [pull.checks === "failed", "needs_sync", "Its checks have failed."],
    [pull.checks === "pending", "waiting_for_checks", "Its checks are still running, or have yet to report."],
    [pull.checks === "none" && !noChecks, "waiting_for_checks", "It has no checks. --no-checks admits that."],
    [pull.draft, "waiting_for_review", "It is a draft."],
    [pull.review === "changes_requested", "waiting_for_review", "A reviewer has requested changes."],
    [unreviewed, "waiting_for_review", unreviewed],
    [reviewed && !isReviewed(job), "waiting_for_review", "Its newest commit is not marked as reviewed."],
  ];
  const [, reason, message = ""] = obstacles.find(([isThere]) => isThere) ?? [];
  return reason && { reason, message };
}

/** Tells whether the head is this commit, apart from merges of the base that git makes without conflict. */
function isSameChange({ head, sameChange = [] }: PullState, commit: string | undefined): boolean {
  return commit === head || commit !== undefined && sameChange[0] === head && sameChange.includes(commit);
}

/** It rests on git and the forge alone, so no edit of helix's record can make an approval count. */
function whyUnapproved(pull: PullState): string | undefined {
  const { approvals } = pull;
  if (approvals.some(({ commit }) => isSameChange(pull, commit))) return undefined;
  if (!approvals.length) return "Nobody who can write there has approved it.";
  if (approvals.some(({ commit }) => commit)) return "It has changed since it was approved.";
  return "It may have changed since it was approved: the forge does not show which commit that was for.";
}

function whyUnproved(job: Job, pull: PullState): string | undefined {
  if (!isSameChange(pull, evidenceOf(job)?.commit)) {
    return "It needs an approval, since its newest commit is not the one that helix has checked.";
  }
  const kinds = unacceptedFlags(job).map(({ kind }) => kind);
  return kinds.length ? `It needs an approval, since accept does not name its flag ${kinds.join(", ")}.` : undefined;
}

/** Tells whether a pull request in a merge queue has since been objected to. */
export function mustLeaveQueue(job: Job, pull: PullState): boolean {
  const { queue, doubt, heldBy, requests, review, memory } = pull;
  if (queue !== "queued" || doubt === "not_own") return false;
  return Boolean(doubtAbout(job, pull) || heldBy || requests.length || review === "changes_requested" || memory.needs);
}

/** Tells whether sync must keep its hands off the branch. */
export function isOffLimits(job: Job, pull: PullState): boolean {
  return Boolean(doubtAbout(job, pull) || pull.heldBy || pull.queue === "queued");
}

/** Tells whether the only cause for a round is a failed check that has not yet been run again. */
export function mayRerun(job: Job, pull: PullState): boolean {
  const { head, troubles = [], memory: { rerun } } = pull;
  if (isOffLimits(job, pull) || causeOfRound(pull) !== "checks") return false;
  return troubles.some(({ name, is }) => is === "failed" && !(rerun?.head === head && rerun.checks.includes(name)));
}

/** What a round for a pull request is to do, besides answering its requests. */
export interface Mending {
  mergeBase: boolean;
  mendChecks: boolean;
  withoutModel: boolean;
}

/** Returns the round that a pull request needs, if helix may give it one. */
export function mendingOf(job: Job, pull: PullState, waivers?: Waivers): Mending | undefined {
  if (isOffLimits(job, pull) || needOf(job, pull)) return undefined;
  if (causeOfRound(pull)) return { mergeBase: pull.conflicts, mendChecks: hasNewFailure(pull), withoutModel: false };
  if (!pull.behind || obstacleTo(job, pull, waivers)) return undefined;
  return { mergeBase: true, mendChecks: false, withoutModel: Boolean(whyNoModel(job, pull)) };
}

/** Tells whether the cause of a round that sync began has gone, by a person's work or another machine's. */
export function hasLostItsCause({ head, requests = [], mergeBase }: Request, pull: PullState): boolean {
  if (head !== pull.head || requests.some((id) => !pull.requests.includes(id))) return true;
  return !requests.length && !mergeBase && pull.checks === "passed";
}
