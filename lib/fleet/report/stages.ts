// Names the stages of a pull request, and a fleet's status. It imports only types, so that the dashboard can use it too.
import type { PullStage, Report } from "../protocol/report.ts";

export const STAGE_NAMES: Record<PullStage, string> = {
  merged: "merged",
  in_queue: "in a merge queue",
  ready: "ready",
  waiting_for_checks: "waiting for checks",
  waiting_for_review: "waiting for review",
  needs_sync: "waiting for a sync",
  held: "on hold",
  needs_person: "in need of a person",
  closed: "closed",
};

/** A fleet that has only queued jobs left has not succeeded, and so has the status `failed`, though nothing has failed. */
export function statusWordOf({ status, error, halted }: Pick<Report, "status" | "error" | "halted">): string {
  if (halted && status !== "running") return "halted";
  return error?.code === "unfinished" ? "unfinished" : status;
}
