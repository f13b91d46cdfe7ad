// Names the stages of a pull request. It imports only types, so that the dashboard can use it too.
import type { PullStage } from "../protocol/report.ts";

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
