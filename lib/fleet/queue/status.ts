// Says, from a fleet's log, what the queue should know of each of its jobs and of its learner.
import { type FleetState, jobNamed } from "../job/fleet.ts";
import { type Effort, isRejected, type Job } from "../job/job.ts";
import { LEARNER_SLUG } from "../work/order.ts";

export interface QueueStatus extends Effort {
  slug: string;
  /** Whether the latest try is still wanted of a worker and, if not, how it ended. */
  status: "wanted" | "stopped" | "done" | "skipped";
}

/** Maps each slug to its job's name. The learner has none. */
export function namesBySlug({ plan }: FleetState): Map<string, string | undefined> {
  const names = new Map<string, string | undefined>(plan.jobs.map(({ slug, name }) => [slug, name]));
  return plan.learn ? names.set(LEARNER_SLUG, undefined) : names;
}

export function queueStatusOf(state: FleetState, slug: string, name: string | undefined): QueueStatus {
  const job = name === undefined ? undefined : jobNamed(state, name);
  const { roundNumber, tries, spend } = job ?? state.learning;
  const learning = state.learning.script === undefined ? "wanted" : "done";
  return { slug, roundNumber, tries, spend, status: job ? statusOfJob(job) : learning };
}

function statusOfJob(job: Job): QueueStatus["status"] {
  const { work } = job;
  if (isRejected(job)) return "stopped";
  // Like a skip, "not yet" leaves no result that a later try could be taken for.
  if (work.is === "waiting") return "skipped";
  if (work.is === "done" || work.is === "skipped") return work.is;
  if (work.round.phase === "committed") return "done";
  return work.is === "open" ? "wanted" : "stopped";
}
