// Carries out orders in this process, on one budget.
import { join } from "node:path";
import { BudgetMeter } from "../../core/budget.ts";
import { fleetDefaultBudget } from "../../core/default-budget.ts";
import type { Host } from "../../core/host.ts";
import { totalTokens } from "../../core/usage.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import { folderOf } from "../../store/folders.ts";
import { readState, treeTotals } from "../../store/runs.ts";
import { removeFolder } from "../../system/files.ts";
import type { FleetLog } from "../log.ts";
import { filesPath } from "../plan/files.ts";
import type { FleetPlan } from "../protocol/plan.ts";
import type { Remotes } from "../repos/remotes.ts";
import { fleetUsages } from "../job/fleet.ts";
import { roundOf } from "../job/job.ts";
import { carryOut } from "./learner.ts";
import type { Workers } from "./order.ts";
import { verdictsIn } from "./verdicts.ts";

export function jobPath(host: Host, fleet: string, slug: string): string {
  return join(folderOf(host, "fleet", fleet), "jobs", slug);
}

/** `host` has the home that holds the jobs' folders, which a dry run keeps apart. */
export function localWorkers(
  runtime: Runtime,
  remotes: Remotes,
  log: FleetLog,
  plan: FleetPlan,
  host = runtime.host,
): Workers {
  const { fleet } = log.state;
  catchUpSpend(host, log);
  const byDefault = fleetDefaultBudget(runtime.starter, fleet, plan.settings);
  const budget = new BudgetMeter(fleetUsages(log.state), plan.settings, undefined, byDefault);
  const verdicts = verdictsIn(join(folderOf(host, "fleet", fleet), "verdicts"));
  return {
    run: (order, watcher, signal) =>
      carryOut(order, {
        runtime,
        remotes,
        budget,
        verdicts,
        watcher,
        folder: jobPath(host, fleet, order.slug),
        sourceFor: ({ checkout }) => Promise.resolve(checkout!),
        filesFor: (digest) => Promise.resolve(filesPath(host, fleet, digest)),
      }, signal),
    forget: (slug) => removeFolder(jobPath(host, fleet, slug)).catch(() => {}),
    close: () => Promise.resolve(),
  };
}

/** After a crash, a run's own log may know of a reply that the fleet's does not. */
function catchUpSpend(host: Host, log: FleetLog): void {
  const { jobs, learning } = log.state;
  const usageOfRun = (run: string) => treeTotals(host, readState(host, run)).usage;
  for (const { name, spend } of [...jobs.values()].filter(roundOf)) {
    for (const [run, known] of Object.entries(spend)) {
      const usage = usageOfRun(run);
      if (totalTokens(usage) > totalTokens(known)) log.record("job.spent", { name, run, usage });
    }
  }
  for (const [run, known] of Object.entries(learning.script === undefined ? learning.spend : {})) {
    const usage = usageOfRun(run);
    if (totalTokens(usage) > totalTokens(known)) log.record("learning.spent", { run, usage });
  }
}
