// Works out how a fleet, and a command on it, have ended.
import type { Ending } from "../protocol/events.ts";
import type { JobStop } from "../protocol/job.ts";
import type { FleetState } from "./fleet.ts";
import { changeOf, isInFirstRound, type Job } from "./job.ts";

/** A failure outranks a limit, even one that stopped the command. Whatever else stopped it outranks both. */
export function worstOf(stops: Pick<JobStop, "status">[], stopped?: Ending): Ending {
  if (stopped && stopped.status !== "limit") return stopped;
  if (stops.some(({ status }) => status === "failed")) return { status: "failed" };
  return stopped ?? { status: stops.some(({ status }) => status === "limit") ? "limit" : "completed" };
}

/**
 * Success needs every job finished, and delivered if that was asked for. `partial` is for a command that works on some
 * jobs only: if it leaves others unfinished, the fleet keeps the ending that it had, or stays without one.
 */
export function endingOf(
  { jobs }: FleetState,
  stopped: Ending | undefined,
  partial?: { before?: Ending },
): Ending | undefined {
  const ending = worstOf(jobs.values().flatMap(stopsOf).toArray(), stopped);
  if (stopped || jobs.values().every(hasEnded)) return ending;
  if (partial && (!partial.before || ending.status === "completed" && partial.before.error)) return partial.before;
  if (ending.status !== "completed") return ending;
  return { status: "failed", error: { code: "unfinished", message: "Some jobs have not run yet." } };
}

function hasEnded(job: Job): boolean {
  const { work } = job;
  return work.is === "stopped" ? work.stop.status === "failed" && !isInFirstRound(job) : work.is !== "open";
}

function stopsOf(job: Job): Pick<JobStop, "status">[] {
  if (changeOf(job)?.error) return [{ status: "failed" }];
  return job.work.is === "stopped" ? [job.work.stop] : [];
}
