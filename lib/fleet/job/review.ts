// Answers whether the fleet's owner has read a job's change as it is now.
import type { ReviewState } from "../protocol/report.ts";
import { changeOf, type Job, pullOf } from "./job.ts";

/** Returns the commit that would be delivered or merged. A person may have pushed it on top of helix's own. */
export function headOf(job: Job): string | undefined {
  const change = changeOf(job);
  return change && (pullOf(job)?.head ?? change.commit);
}

/** Returns nothing if there is no change to review, or its pull request has ended. */
export function reviewOf(job: Job): ReviewState | undefined {
  const head = headOf(job);
  if (!head || (pullOf(job)?.state ?? "open") !== "open") return undefined;
  if (!job.summary.reviewed) return "unreviewed";
  return job.summary.reviewed === head ? "reviewed" : "lapsed";
}

export function isReviewed(job: Job): boolean {
  return reviewOf(job) === "reviewed";
}

export function needsReview(job: Job): boolean {
  return reviewOf(job) !== undefined && !isReviewed(job);
}
