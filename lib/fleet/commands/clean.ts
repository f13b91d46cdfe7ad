// Deletes what a fleet keeps on disk and on its queue.
import { isFailedCheck } from "../../core/proof.ts";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { UsageError } from "../../core/errors.ts";
import type { Host } from "../../core/host.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import { listFolder, removeFolder } from "../../system/files.ts";
import { isInside } from "../../system/paths.ts";
import { FleetLog, readFleet } from "../log.ts";
import type { Cleaned } from "../protocol/cleaned.ts";
import { repliesOf } from "../work/provider-health.ts";
import { clonesFolder, sourcePath } from "../repos/sources.ts";
import type { FleetState } from "../job/fleet.ts";
import { changeOf, isInFirstRound, type Job, roundOf } from "../job/job.ts";
import { jobPath } from "../work/local.ts";
import { LEARNER_SLUG } from "../work/order.ts";
import { connectQueue } from "../workers.ts";
import { cancelFleet } from "./cancel.ts";

/**
 * Deletes a fleet's clones and what it has on a queue, but nothing that holds the only copy of some work.
 * With `force` it stops the fleet and deletes all, its record too. Branches always stay.
 */
export async function cleanFleet(
  runtime: Runtime,
  fleet: string,
  force: boolean,
  signal: AbortSignal,
  queue?: string,
): Promise<Cleaned> {
  const { host } = runtime;
  if (readFleet(host, fleet).unfinished === "running") {
    if (!force) throw new UsageError(`The fleet "${fleet}" is running. Cancel it first, or use --force.`, "conflict");
    await cancelFleet(runtime, fleet, signal);
  }
  const log = FleetLog.open(runtime, fleet);
  try {
    const { plan, ending } = log.state;
    const present = [...foldersOf(host, log.state)].filter(([path]) => existsSync(path));
    const kept = force ? [] : present.flatMap(([path, reason]) => reason ? { path, reason } : []);
    const removed = present.filter(([, reason]) => force || !reason).map(([path]) => path);

    if (plan.queue && (force || ending)) {
      // A queue that is gone for good must not make its fleets impossible to delete.
      const client = await connectQueue(runtime, queue ?? plan.queue).catch((error) => {
        if (!force) throw error;
        kept.push({ path: plan.queue!, reason: "whatever is left there, since it cannot be reached" });
      });
      await client?.erase(log.state).finally(() => client.close());
    } else if (plan.queue) kept.push({ path: plan.queue, reason: "jobs and results that only a resume can collect" });
    for (const path of force ? [log.folder] : [...removed, join(log.folder, "publish")]) await removeFolder(path);
    return { fleet, gone: force, removed, kept };
  } finally {
    log.close();
  }
}

/** Maps each folder that a fleet may have to what it holds that is nowhere else, if it holds any such thing. */
function foldersOf(host: Host, { fleet, jobs }: FleetState): Map<string, string | undefined> {
  const clones = clonesFolder(host, fleet);
  // Starting from what is there takes in the half-made clones that a crash left.
  const folders = new Map<string, string | undefined>(
    listFolder(clones).map(({ name }) => [join(clones, name), undefined]),
  );
  folders.set(jobPath(host, fleet, LEARNER_SLUG), undefined);
  for (const job of jobs.values()) {
    const path = jobPath(host, fleet, job.plan.slug);
    const hasWork = holdsWork(host, job) && existsSync(path);
    folders.set(path, hasWork ? `the unfinished work of ${job.name}` : undefined);
    const source = sourcePath(host, fleet, job.plan);
    if (isInside(source, clones)) folders.set(source, folders.get(source) ?? whyNeeded(host, job));
  }
  return folders;
}

/** A clone for which no model has replied, and in which no script has passed, can be made again for nothing. */
function holdsWork(host: Host, job: Job): boolean {
  const { work, summary } = job;
  if (!isInFirstRound(job)) return roundOf(job) !== undefined;
  return work.is === "stopped" && isFailedCheck(work.stop.error) || repliesOf(host, summary.run) > 0;
}

function whyNeeded(host: Host, job: Job): string | undefined {
  const change = changeOf(job);
  if (change?.is === "local" || change?.error || roundOf(job)?.result) return `the undelivered commit of ${job.name}`;
  return holdsWork(host, job) ? `the history that ${job.name} starts from` : undefined;
}
