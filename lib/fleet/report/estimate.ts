// Estimates what a fleet's remaining jobs will cost, from those that have run.
import { isTemporary } from "../../core/error-codes.ts";
import { type FleetState, usageOf } from "../job/fleet.ts";
import { isInFirstRound, type Job } from "../job/job.ts";
import type { Report } from "../protocol/report.ts";

export function estimateOf({ plan, jobs, learning }: FleetState): Report["estimate"] {
  // What an adopted job cost was paid on another machine.
  const own = [...jobs.values()].filter((job) => !job.summary.adopted && !job.plan.unlisted);
  const { left = [], ended = [] } = Object.groupBy(own, (job) => isStillToRun(job) ? "left" : "ended");
  const worked = ended.filter(({ work }) => work.is !== "skipped");
  if (!left.length || !worked.length) return null;
  const costs = ended.map((job) => usageOf(job).costUsd);
  if (costs.includes(null)) return { jobs: left.length, costUsd: null };

  const perJob = costs.reduce((sum: number, cost) => sum + (cost ?? 0), 0) / ended.length;
  const share = learning.script && plan.learn ? agentShare(worked, plan.learn) : 1;
  return { jobs: left.length, costUsd: left.length * perJob * share };
}

function isStillToRun(job: Job): boolean {
  const { work } = job;
  if (work.is === "stopped") return isInFirstRound(job) && isTemporary(work.stop.error);
  return work.is === "waiting" || isInFirstRound(job);
}

/**
 * Returns how often a job will need an agent from now on, against how often one has so far. The script has passed on
 * its examples, and one miss and one pass are added, since a few tries prove little.
 */
function agentShare(worked: Job[], examples: number): number {
  const withAgent = worked.filter(({ summary }) => summary.run).length;
  const misses = Math.max(0, withAgent - examples);
  return (misses + 1) / (worked.length + 2) / (withAgent / worked.length || 1);
}
