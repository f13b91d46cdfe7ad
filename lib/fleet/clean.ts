import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { UsageError } from "../core/errors.ts";
import type { Runtime } from "../runtime/runtime.ts";
import { folderOf } from "../store/folders.ts";
import { listFolder } from "../system/files.ts";
import { isInside } from "../system/paths.ts";
import { cancelFleet, connectQueue } from "./fleet.ts";
import { jobPath } from "./local.ts";
import { FleetLog, readFleet } from "./log.ts";
import { sourcePath } from "./sources.ts";
import { isFinished } from "./state.ts";

export interface Cleaned {
  fleet: string;
  /** Nothing of the fleet is left. */
  gone: boolean;
  removed: string[];
  kept: { path: string; reason: string }[];
}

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
    const { plan, jobs } = log.state;
    const folder = folderOf(host, "fleet", fleet);
    // Starting from what is there takes in the half-made clones that a crash left.
    const reasons = new Map<string, string | undefined>(
      listFolder(join(folder, "repos")).map(({ name }) => [join(folder, "repos", name), undefined]),
    );
    for (const job of plan.jobs) {
      const state = jobs.get(job.name)!;
      const hasWork = !isFinished(state) && state.run;
      reasons.set(jobPath(host, fleet, job.slug), hasWork ? `the unfinished work of ${job.name}` : undefined);
      const source = sourcePath(host, fleet, job);
      const undelivered = state.status === "changed" && (!state.pushed || state.error) &&
        `the undelivered commit of ${job.name}`;
      const needed = undelivered || !isFinished(state) && state.base && `the history that ${job.name} starts from`;
      if (isInside(source, folder)) reasons.set(source, reasons.get(source) ?? (needed || undefined));
    }
    const present = [...reasons].filter(([path]) => existsSync(path));
    const kept = force ? [] : present.flatMap(([path, reason]) => reason ? { path, reason } : []);
    const removed = present.filter(([, reason]) => force || !reason).map(([path]) => path);

    if (plan.queue && (force || log.state.ending)) {
      // A queue that is gone for good must not make its fleets impossible to delete.
      const client = await connectQueue(runtime, queue ?? plan.queue).catch((error) => {
        if (!force) throw error;
        kept.push({ path: plan.queue!, reason: "whatever is left there, since it cannot be reached" });
      });
      await client?.erase(log.state).finally(() => client.close());
    } else if (plan.queue) kept.push({ path: plan.queue, reason: "jobs and results that only a resume can collect" });
    for (const path of force ? [folder] : [...removed, join(folder, "publish")]) {
      rmSync(path, { recursive: true, force: true });
    }
    return { fleet, gone: force, removed, kept };
  } finally {
    log.close();
  }
}
