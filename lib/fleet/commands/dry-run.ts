// Says what `apply` would do to each job. It works in a temporary folder, and only reads from forges.
import { asStop } from "../../core/errors.ts";
import { DEFAULTS } from "../../core/settings.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import { removeFolder } from "../../system/files.ts";
import { makeOwnedTempDir } from "../../system/liveness.ts";
import { forEachAtOnce } from "../../util/waiting.ts";
import { jobOrder } from "../actions/order.ts";
import type { FleetContext } from "../context.ts";
import { differenceOf, type News } from "../job/differences.ts";
import { type Job, pullOf } from "../job/job.ts";
import { blockerOf } from "../job/pace.ts";
import { FleetLog, readFleet } from "../log.ts";
import { digestOf, filesPath, storeBundle } from "../plan/files.ts";
import type { PlannedChange } from "../protocol/changes.ts";
import { adoptPull } from "../pulls/adopt.ts";
import { JobPull } from "../pulls/job-pull.ts";
import { ForgeAccess } from "../repos/forges.ts";
import { localWorkers } from "../work/local.ts";
import type { JobResult, Workers } from "../work/order.ts";
import { checkJobSettings } from "../workers.ts";
import { newsOf, skippedThatMoved } from "./apply.ts";
import type { FleetCommand } from "./command.ts";
import { contextFor, type OpenOptions, previewOf, servicesFor } from "./open.ts";
import type { FleetInput } from "./run.ts";

const QUIET = { doing() {}, spent() {}, warn() {} };
const BY_RESULT: Partial<Record<JobResult["status"], PlannedChange["action"]>> = { skipped: "skip", waiting: "wait" };

export async function planChanges(
  runtime: Runtime,
  id: string,
  command: FleetCommand,
  { files = [] }: FleetInput,
  options: OpenOptions,
): Promise<PlannedChange[]> {
  const { signal } = options;
  const forges = new ForgeAccess(runtime, signal);
  forges.onWait = options.watcher?.warn;
  const stored = command.create ? undefined : readFleet(runtime.host, id).state;
  const preview = await previewOf(id, command, stored, { runtime, forges, signal, admit: options.admit }, options);
  const plan = await options.limit?.(preview.after) ?? preview.after.plan;
  await checkJobSettings(runtime, plan.settings);

  await using undo = new AsyncDisposableStack();
  const home = undo.adopt(makeOwnedTempDir(runtime.host), removeFolder);
  const scratch = { ...runtime.host, home };
  const log = undo.adopt(FleetLog.create({ host: scratch, secrets: runtime.secrets }, id, plan), (log) => log.close());
  Object.assign(log.state, preview.after);
  if (files.length) storeBundle(filesPath(scratch, id, digestOf(files)), files);
  const context = contextFor(servicesFor(runtime, preview.after, plan, forges, { ...options, host: scratch }), log);

  const workers = localWorkers(context.runtime, context.remotes, log, plan, scratch);

  const jobs = [...log.state.jobs.values()];
  const moved = await skippedThatMoved(context, jobs);
  const changes = new Map<string, Partial<PlannedChange>>();
  const concurrency = plan.concurrency ?? DEFAULTS.concurrency;
  await forEachAtOnce(jobs, concurrency, signal, async (job) => {
    const change = await changeFor(context, workers, job, newsOf(job, preview, moved)).catch((error) => {
      const { code, message } = asStop(error);
      return { action: "fail", error: { code, message } } as const;
    });
    changes.set(job.name, change);
  });
  signal.throwIfAborted();
  // This comes last, since the jobs that one comes after may only now have been found merged.
  return context.runtime.secrets.redactAll(jobs.map(({ name }) => {
    const { action = "none", setup = null, test = null, error = null } = changes.get(name) ?? {};
    const waits = (action === "add" || action === "skip") && blockerOf(log.job(name), context.pace);
    return { name, action: waits ? "wait" : action, setup, test, error };
  }));
}

async function changeFor(
  context: FleetContext,
  workers: Workers,
  stored: Job,
  news: News,
): Promise<Partial<PlannedChange>> {
  const difference = differenceOf(stored, news);
  const pull = pullOf(stored);
  if (difference === "none" || pull && (await new JobPull(context, stored, pull).fetch()).pull.state !== "open") {
    return {};
  }
  if (difference === "add") await adoptPull(context, stored);
  const job = context.log.job(stored.name);
  const action = differenceOf(job, news);
  if (action !== "add" && action !== "redo" && action !== "prove") return { action };

  const { status, setup, test, error } = await probe(context, workers, job, action);
  if (error) return { action: "fail", error };
  return { action: action === "add" && BY_RESULT[status] || action, setup, test };
}

/** Clones the job's newest base and runs its `when`. */
async function probe(
  context: FleetContext,
  workers: Workers,
  job: Job,
  action: "add" | "redo" | "prove",
): Promise<JobResult> {
  const { sources, signal } = context;
  const source = await sources.open(job.plan);
  if (action === "add") await sources.requireFree(source, job.plan.branch);
  const { base, baseBranch } = await sources.baseOf(source, job.plan.ref);
  const start = { branch: { name: job.plan.branch, base, baseBranch }, commit: base };
  const order = { ...jobOrder(context, job, source, start, { cause: "first" }), probe: true };
  return await workers.run(order, QUIET, signal).finally(() => workers.forget(job.plan.slug));
}
