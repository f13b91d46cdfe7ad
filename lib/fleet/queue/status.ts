// Says, from a fleet's log, what the queue should know of each of its jobs and of its learner.
import type { JobState } from "../protocol/job.ts";
import { type FleetState, isFinished } from "../job/fleet.ts";
import { LEARNER_SLUG } from "../work/order.ts";
import type { Attempt } from "./keys.ts";

export interface Standing extends Attempt, Pick<JobState, "spend"> {
  /** Whether the latest attempt is still wanted of a worker and, if not, how it ended. */
  status: "wanted" | "stopped" | "done" | "skipped";
}

/** Maps each slug to its job's name. The learner has none. */
export function namesBySlug({ plan }: FleetState): Map<string, string | undefined> {
  const names = new Map<string, string | undefined>(plan.jobs.map(({ slug, name }) => [slug, name]));
  return plan.learn ? names.set(LEARNER_SLUG, undefined) : names;
}

export function standingOf({ jobs, learning }: FleetState, slug: string, name: string | undefined): Standing {
  const job = name === undefined ? undefined : jobs.get(name)!;
  const { attempt, serial, spend } = job ?? learning;
  const status = job ? statusOf(job) : learning.script === undefined ? "wanted" : "done";
  return { slug, attempt, serial, spend, status };
}

function statusOf(job: JobState): Standing["status"] {
  const { status, round, error } = job;
  if (round) return round.result ? "done" : round.stop ? "stopped" : "wanted";
  if (status === "skipped") return "skipped";
  if (status === "rejected") return "stopped";
  return isFinished(job) ? "done" : error ? "stopped" : "wanted";
}
