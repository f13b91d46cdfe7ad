import { rm } from "node:fs/promises";
import { join } from "node:path";
import { BudgetMeter } from "../core/budget.ts";
import type { Host } from "../core/host.ts";
import { DEFAULTS } from "../core/settings.ts";
import type { Runtime } from "../runtime/runtime.ts";
import { folderOf } from "../store/folders.ts";
import { readState, treeTotals } from "../store/runs.ts";
import { workJob } from "./job.ts";
import type { FleetLog } from "./log.ts";
import type { Workers } from "./order.ts";
import { fleetUsage } from "./report.ts";
import { isFinished } from "./state.ts";

export function jobPath(host: Host, fleet: string, slug: string): string {
  return join(folderOf(host, "fleet", fleet), "jobs", slug);
}

/** Carries out orders in this process, on one budget. */
export function localWorkers(runtime: Runtime, log: FleetLog): Workers {
  const { host } = runtime;
  const { fleet, plan, jobs } = log.state;
  // After a crash a run's own log may know of a reply that the fleet's does not.
  for (const [name, job] of jobs) {
    const state = job.run && !isFinished(job) ? readState(host, job.run) : undefined;
    if (state) log.update(name, { spend: { [state.run]: treeTotals(host, state).usage } });
  }
  const budget = new BudgetMeter(fleetUsage(log.state), plan.settings);
  return {
    capacity: plan.concurrency ?? DEFAULTS.concurrency,
    run(order, watcher, signal) {
      const folder = jobPath(host, fleet, order.slug);
      const source = (): Promise<string> => Promise.resolve(order.checkout!);
      return workJob(order, { runtime, folder, budget, watcher, source }, signal);
    },
    forget: (slug) => rm(jobPath(host, fleet, slug), { recursive: true, force: true }).catch(() => {}),
    close: () => Promise.resolve(),
  };
}
