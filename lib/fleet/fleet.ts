import { dirname } from "node:path";
import { asStop, UsageError } from "../core/errors.ts";
import { withoutCredentials } from "../core/secrets.ts";
import { type RunSettings, SETTING_ROWS } from "../core/settings.ts";
import { checkModel, checkSettings, withModel } from "../runtime/preflight.ts";
import type { Runtime } from "../runtime/runtime.ts";
import { projectAt } from "../runtime/workspace-plan.ts";
import { cancellable, cancelled, requestCancel } from "../store/cancel.ts";
import { folderOf } from "../store/folders.ts";
import { placeHeldTo } from "../system/place.ts";
import { localWorkers } from "./local.ts";
import { FleetLog, readFleet } from "./log.ts";
import { type FleetOptions, type FleetPlan, requireJobs, revisePlan } from "./plan.ts";
import type { Report } from "./protocol/report.ts";
import { QueueClient } from "./queue/client.ts";
import { reportOf } from "./report.ts";
import { FleetRunner, type FleetWatcher } from "./runner.ts";
import { type FleetEvents, type FleetState, isFinished } from "./state.ts";

/** A fleet that this process holds, ready to run. */
export interface Fleet {
  log: FleetLog;
  /** Runs it to its end, and lets go of it. */
  run(signal: AbortSignal, watcher?: FleetWatcher): Promise<Report>;
}

/** `queue` is the queue's whole URL, which is never stored. */
export async function startFleet(runtime: Runtime, id: string, plan: FleetPlan, queue?: string): Promise<Fleet> {
  const client = await checkPlan(runtime, plan, queue);
  try {
    const log = FleetLog.create(runtime, id, { ...plan, queue: queue && withoutCredentials(queue) });
    return { log, run: (signal, watcher = {}) => run(runtime, log, [], client, watcher, signal) };
  } catch (error) {
    await client?.close();
    throw error;
  }
}

export async function resumeFleet(
  runtime: Runtime,
  id: string,
  changes: FleetOptions,
  named: string[] = [],
  queue?: string,
): Promise<Fleet> {
  const log = FleetLog.open(runtime, id);
  try {
    const { jobs, plan: stored } = log.state;
    requireJobs(stored, named);
    const plan = revisePlan(stored, { ...changes, queue: queue && withoutCredentials(queue) }, named);
    const reopened = skippedByOldWhen(log.state, plan).filter((name) => !named.length || named.includes(name));
    // Delivering what is finished needs neither a model nor the queue.
    const client = jobs.values().every(isFinished) && !reopened.length
      ? undefined
      : await checkPlan(runtime, plan, queue ?? plan.queue);
    for (const name of reopened) log.update(name, { status: "queued", base: null });
    log.record("fleet.resumed", { plan });
    return { log, run: (signal, watcher = {}) => run(runtime, log, named, client, watcher, signal) };
  } catch (error) {
    log.close();
    throw error;
  }
}

function skippedByOldWhen({ jobs, plan: old }: FleetState, plan: FleetPlan): string[] {
  return plan.jobs.filter(({ name, when = plan.when }, at) =>
    jobs.get(name)!.status === "skipped" && when !== (old.jobs[at]!.when ?? old.when)
  ).map(({ name }) => name);
}

/** Stops a fleet, whichever process holds it, and waits until it has stopped. False if it was not running. */
export async function cancelFleet(runtime: Runtime, id: string, signal: AbortSignal, queue?: string): Promise<boolean> {
  const { host } = runtime;
  const { state, unfinished } = readFleet(host, id);
  if (unfinished === "running") {
    await requestCancel(folderOf(host, "fleet", id), signal);
    return true;
  }
  if (!state.plan.queue || state.ending) return false;
  // Its submitter has died, and workers are going on without it.
  const client = await connectQueue(runtime, queue ?? state.plan.queue);
  await client.cancelAll(state).finally(() => client.close());
  const log = FleetLog.open(runtime, id);
  try {
    const { code, message } = cancelled();
    const error = { code, message };
    for (const [name, job] of log.state.jobs) {
      if (!isFinished(job) && !job.error) log.update(name, { status: "cancelled", error });
    }
    log.record("fleet.finished", { status: "cancelled", error });
  } finally {
    log.close();
  }
  return true;
}

/** Loads the queue's code, which a fleet on one machine never does. */
export async function connectQueue(runtime: Runtime, url: string): Promise<QueueClient> {
  const { QueueClient } = await import("./queue/client.ts");
  return QueueClient.connect(runtime, url);
}

/** What can be checked with no model and no clone. */
export async function checkJobSettings(runtime: Runtime, settings: RunSettings): Promise<void> {
  await checkSettings(runtime, settings);
  // Only the loader knows whether the file is usable, and with one named it makes no difference where it loads.
  if (settings.contextFile) await projectAt(runtime, placeHeldTo(dirname(settings.contextFile)), settings);
}

/** Finds what would fail every job, before any starts. Returns the connection to the queue, if there is one. */
async function checkPlan(
  runtime: Runtime,
  { settings }: FleetPlan,
  queue: string | undefined,
): Promise<QueueClient | undefined> {
  if (!queue) {
    await checkJobSettings(runtime, settings);
    await checkModel(runtime, withModel(runtime, settings));
    return undefined;
  }
  const [, row] = SETTING_ROWS.find(([key, { setBy }]) => setBy === "operator" && isSet(settings[key])) ?? [];
  const own = settings.sandbox === "off" ? "sandbox off" : row?.flag.name;
  if (own) throw new UsageError(`--${own} is each worker's own choice. Give it to helix worker.`);
  await checkSettings(runtime, { ...settings, sandbox: undefined, noNetwork: undefined });
  return connectQueue(runtime, queue);
}

function isSet(value: unknown): boolean {
  return Array.isArray(value) ? value.length > 0 : Boolean(value);
}

async function run(
  runtime: Runtime,
  log: FleetLog,
  named: string[],
  queue: QueueClient | undefined,
  watcher: FleetWatcher,
  outer: AbortSignal,
): Promise<Report> {
  try {
    const stop = await cancellable(folderOf(runtime.host, "fleet", log.state.fleet), outer, async (signal) => {
      try {
        const workers = queue ? queue.workersFor(log.state, watcher) : localWorkers(runtime, log);
        await new FleetRunner(runtime, log, workers, watcher, signal).run(named).finally(() => workers.close());
        signal.throwIfAborted();
      } catch (error) {
        return asStop(signal.aborted ? signal.reason : error);
      }
    });
    const stopped = stop && { status: stop.status, error: { code: stop.code, message: stop.message } };
    log.record("fleet.finished", stopped ?? endingOf(log.state));
    return reportOf({ state: log.state, unfinished: "interrupted" });
  } finally {
    await queue?.close();
    log.close();
  }
}

/** Success needs every job finished, and delivered if that was asked for. */
function endingOf({ jobs }: FleetState): FleetEvents["fleet.finished"] {
  const all = [...jobs.values()];
  if (all.some((job) => job.status === "failed" || job.status === "changed" && job.error)) return { status: "failed" };
  if (all.some((job) => job.status === "limit")) return { status: "limit" };
  return all.every(isFinished)
    ? { status: "completed" }
    : { status: "failed", error: { code: "unfinished", message: "Some jobs have not run yet." } };
}
