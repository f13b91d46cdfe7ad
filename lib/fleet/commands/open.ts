// Holds a fleet for the length of one command.
import { asStop } from "../../core/errors.ts";
import type { Host } from "../../core/host.ts";
import { withoutCredentials } from "../../core/secrets.ts";
import { DEFAULTS } from "../../core/settings.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import { takeBackAfterKills } from "../../runtime/user-folders.ts";
import { cancellable } from "../../store/cancel.ts";
import { forEachAtOnce, Semaphore } from "../../util/waiting.ts";
import { budgetReached } from "../actions/budget.ts";
import { adopt } from "../actions/prepare.ts";
import type { Permit } from "../actions/table.ts";
import type { FleetContext, FleetServices } from "../context.ts";
import { endingOf, worstOf } from "../job/ending.ts";
import { type FleetState, initialFleet, withPlan } from "../job/fleet.ts";
import { isInFirstRound, type Job, pullOf, wantedDelivery } from "../job/job.ts";
import { isWatched, paceOf } from "../job/pace.ts";
import { FleetLog, type FleetWatcher } from "../log.ts";
import { type Planner, usesForge } from "../plan/plan.ts";
import type { Ending } from "../protocol/events.ts";
import type { FleetPlan } from "../protocol/plan.ts";
import type { Report } from "../protocol/report.ts";
import { Reconciler } from "../reconcile.ts";
import { reportOf } from "../report/report.ts";
import { ForgeAccess } from "../repos/forges.ts";
import { Remotes } from "../repos/remotes.ts";
import { clonesFolder, Sources } from "../repos/sources.ts";
import { WorkerSupply } from "../workers.ts";
import { type FleetCommand, type Preview, requireFirstPermissions } from "./command.ts";
import { notify } from "./notify.ts";

export interface OpenOptions {
  signal: AbortSignal;
  /** The queue's whole URL, which is never stored. */
  queue?: string;
  watcher?: FleetWatcher;
  admit?: Planner["admit"];
  permit?: Permit;
  /** Throws if the command may not go on with this fleet's plan, or returns it narrowed. The result is not stored. */
  limit?(fleet: FleetState): Promise<FleetPlan>;
  limitSetup?: FleetServices["limitSetup"];
}

/** How a command ended. Its status gives the exit code, and need not be the fleet's. */
export interface CommandOutcome extends Ending {
  report: Report;
  /** The jobs that have failed in this command. */
  failed: string[];
}

/** Takes hold of a fleet and checks a command. Returns a function that runs it to its end, and lets go of the fleet. */
export async function openFleet(
  runtime: Runtime,
  id: string,
  command: FleetCommand,
  options: OpenOptions,
): Promise<() => Promise<CommandOutcome>> {
  await using undo = new AsyncDisposableStack();
  const closeLog = (log: FleetLog): void => log.close();
  const stored = command.create ? undefined : undo.adopt(FleetLog.open(runtime, id), closeLog);
  const stop = new AbortController();
  const signal = AbortSignal.any([options.signal, stop.signal]);
  const { watcher = {}, permit } = options;
  const forges = new ForgeAccess(runtime, signal);
  forges.onWait = watcher.warn;

  const repoIds = stored && repoIdsIn(stored.state);
  const preview = await previewOf(
    id,
    command,
    stored?.state,
    {
      runtime,
      forges,
      signal,
      repoIds,
      admit: options.admit,
      isQueued: Boolean(options.queue ?? stored?.state.plan.queue),
    },
    options,
  );
  const { plan } = preview.after;
  if (permit) requireFirstPermissions(command, preview, permit);
  const inForce = await options.limit?.(preview.after) ?? plan;
  const services = servicesFor(runtime, preview.after, inForce, forges, { ...options, signal }, command.usesForge);
  undo.defer(() => services.workers.close());
  const chosen = await command.check(services, command.choose(preview), preview);
  const wishes = chosen.flatMap((job) => command.wishesFor?.(job, preview) ?? []);

  const { ending: before } = preview.before;
  const log = stored ?? undo.adopt(FleetLog.create(runtime, id, plan), closeLog);
  if (stored && command.revise) log.record("fleet.resumed", { plan });
  else if (stored) log.record("fleet.opened", { command: command.name });
  watcher.opened?.(log.state);
  log.watcher = watcher;
  forges.onWait = (message) => log.announceWait("rate_limit", message);
  for (const { type, data } of wishes) log.record(type, data);

  const context = contextFor(services, log);
  const held = undo.move();
  return async () => {
    await using _ = held;
    const stopped = await cancellable(log.folder, options.signal, (cancelled) => {
      cancelled.addEventListener("abort", () => stop.abort(cancelled.reason));
      return stopOf(reconcile(context, command, chosen, preview, permit), signal).finally(() =>
        services.workers.close()
      );
    });
    const ending = endingOf(log.state, stopped, command.isWhole ? undefined : { before });
    const own = command.isWhole && ending || worstOf([...context.failures.values()], stopped);
    await notify(context, own);
    if (ending) log.record("fleet.finished", ending);
    return {
      ...own,
      failed: [...context.failures.keys()],
      report: reportOf({ state: log.state, unfinished: "interrupted" }),
    };
  };
}

function repoIdsIn({ jobs }: FleetState): Map<string, string> {
  const ids = new Map<string, string>();
  for (const job of jobs.values()) {
    const id = pullOf(job)?.repoId;
    if (id) ids.set(job.name, id);
  }
  return ids;
}

export async function previewOf(
  id: string,
  command: FleetCommand,
  stored: FleetState | undefined,
  planner: Planner,
  { queue }: OpenOptions,
): Promise<Preview> {
  const planned = stored ? await command.revise?.(stored.plan, planner) ?? stored.plan : await command.create!(planner);
  const plan = { ...planned, queue: queue ? withoutCredentials(queue) : planned.queue };
  const before = stored ?? initialFleet(id, { ...plan, jobs: [] }, "");
  return { before, after: withPlan(before, plan) };
}

export function servicesFor(
  userRuntime: Runtime,
  { fleet, jobs }: FleetState,
  plan: FleetPlan,
  forges: ForgeAccess,
  { signal, queue, watcher = {}, limitSetup = (setup) => setup, host = userRuntime.host }: OpenOptions & {
    host?: Host;
  },
  asksForForge = false,
): FleetServices {
  const hasForge = asksForForge || usesForge(plan) ||
    jobs.values().some((job) => pullOf(job) ?? wantedDelivery(job).pr);
  const runtime = hasForge ? userRuntime.withSecrets(forges.tokens) : userRuntime;
  const remotes = new Remotes(hasForge ? forges.sites : [], plan.settings.timeoutMs);
  const folder = clonesFolder(host, fleet);
  return {
    runtime,
    userRuntime,
    plan,
    limitSetup,
    usesForge: hasForge,
    forges,
    remotes,
    sources: new Sources({ runtime, remotes, folder, depth: plan.depth, signal }),
    workers: new WorkerSupply(runtime, remotes, plan, queue),
    watcher,
    signal,
  };
}

export function contextFor(services: FleetServices, log: FleetLog): FleetContext {
  const gitSlots = new Semaphore(DEFAULTS.concurrency);
  return { ...services, log, failures: new Map(), withoutPull: new Set(), pace: paceOf(log.state), gitSlots };
}

async function reconcile(
  context: FleetContext,
  command: FleetCommand,
  chosen: Job[],
  preview: Preview,
  permit?: Permit,
): Promise<void> {
  const { log } = context;
  // A server or a watch may outlive a killed run that changed a checkout in which this command will fetch.
  for (const notice of await takeBackAfterKills(context.runtime.host)) context.watcher.warn?.(notice);
  context.overBudget = budgetReached(context);
  await adoptAll(context, command, chosen, preview);
  const rules = command.rules?.(context) ?? [];
  const names = new Set(chosen.map(({ name }) => name));
  // Jobs that earlier commands have finished count as canaries and examples too.
  const finished = log.state.jobs.values().filter((job) => !names.has(job.name) && job.work.is === "done");
  for (const job of finished) if (!job.delivery.error) rules.forEach((rule) => rule.count(job, false));
  const onWait = command.onWait?.bind(command, context);
  const { actions, readsFully } = command.goal;
  const readsQuickly = (job: Job): boolean =>
    pullOf(job)?.state === "merged"
      ? actions.includes("checkMerge") && isWatched(job, context.pace)
      : actions.includes("observe") && !readsFully;
  await context.forges.prefetch(chosen.filter(readsQuickly).flatMap((job) => pullOf(job) ?? []));
  await new Reconciler(context, { goal: command.goal, rules, permit, onWait }).run(
    [...names].map((name) => log.job(name)),
  );
  command.conclude?.(context);
}

/**
 * Finds what other machines have opened. No limit or canary holds this back, since a halt, the waves and `maxOpen`
 * all rest on it. A job whose look-up fails makes it again when its work begins, and stores the failure then.
 */
async function adoptAll(context: FleetContext, command: FleetCommand, chosen: Job[], preview: Preview): Promise<void> {
  const { log, usesForge, signal } = context;
  if (!usesForge || !command.goal.actions.includes("work")) return;
  const unstarted = chosen.map(({ name }) => log.job(name)).filter(isInFirstRound);
  await forEachAtOnce(unstarted, DEFAULTS.concurrency, signal, async (job) => {
    if (!await adopt(context, job).catch(() => false) || !command.wishesForAdopted) return;
    for (const { type, data } of command.wishesFor?.(log.job(job.name), preview) ?? []) log.record(type, data);
  });
  context.pace = paceOf(log.state);
}

/** Waits for a command's work, and returns what stopped it early, if anything did. */
async function stopOf(work: Promise<void>, signal: AbortSignal): Promise<Ending | undefined> {
  try {
    await work;
    signal.throwIfAborted();
  } catch (error) {
    const { status, code, message } = asStop(signal.aborted ? signal.reason : error);
    return { status, error: { code, message } };
  }
}
