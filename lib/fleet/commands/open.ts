// This folder runs one task across many repositories, from a plan to commits, and on to merged pull requests.
// This file holds a fleet for the length of one command. The commands are in commands/, and a job's steps in runner.ts.
import { asStop } from "../../core/errors.ts";
import { withoutCredentials } from "../../core/secrets.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import { cancellable } from "../../store/cancel.ts";
import { announceWait, type FleetContext, type FleetServices, type FleetWatcher } from "../context.ts";
import { endingOf, worstOf } from "../job/ending.ts";
import { FleetLog } from "../log.ts";
import { branchesOf } from "../plan/names.ts";
import { type Planner, usesForge } from "../plan/plan.ts";
import type { Ending } from "../protocol/events.ts";
import type { FleetPlan } from "../protocol/plan.ts";
import type { Report } from "../protocol/report.ts";
import { ForgeAccess } from "../repos/forges.ts";
import { Remotes } from "../repos/remotes.ts";
import { reportOf } from "../report/report.ts";
import { clonesFolder, Sources } from "../repos/sources.ts";
import { type FleetState, initialFleet } from "../job/fleet.ts";
import { WorkerSupply } from "../workers.ts";

/** One thing that a user can do to a fleet. */
export interface FleetCommand {
  name: string;
  /** Returns the plan to store, for a command that makes or changes one. `run` alone has no stored state. */
  plan?(planner: Planner, stored: FleetState | undefined): Promise<FleetPlan> | FleetPlan;
  /** The command asks for a forge, whatever the plan says. */
  usesForge?: boolean;
  /** Throws a `UsageError` if the command must not start. Returns the work to do. Nothing has been stored yet. */
  check(services: FleetServices, state: FleetState): Promise<CommandWork> | CommandWork;
}

export interface CommandWork {
  /** Stores what was asked for, so that a resume finishes it if helix is killed. */
  begin?(context: FleetContext): void;
  run(context: FleetContext): Promise<void>;
}

export interface OpenOptions {
  signal: AbortSignal;
  /** The queue's whole URL, which is never stored. */
  queue?: string;
  watcher?: FleetWatcher;
  admit?: Planner["admit"];
  /** Throws if the command may not go on with this plan, or returns it narrowed. The result is not stored. */
  limit?(plan: FleetPlan, state: FleetState): Promise<FleetPlan>;
}

/** How a command ended. Its status gives the exit code, and need not be the fleet's. */
export interface CommandOutcome extends Ending {
  report: Report;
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
  const stored = command.name === "run" ? undefined : undo.adopt(FleetLog.open(runtime, id), closeLog);
  const stop = new AbortController();
  const signal = AbortSignal.any([options.signal, stop.signal]);
  const forges = new ForgeAccess(runtime, signal);
  forges.onWait = options.watcher?.warn;

  const planned = await command.plan?.({ runtime, forges, signal, admit: options.admit }, stored?.state);
  const queue = options.queue ? withoutCredentials(options.queue) : (planned ?? stored!.state.plan).queue;
  const plan = { ...planned ?? stored!.state.plan, queue };
  const state = stored?.state ?? initialFleet(id, plan, "");
  const inForce = await options.limit?.(plan, state) ?? plan;
  const services = servicesFor(runtime, state, inForce, forges, { ...options, signal }, command.usesForge);
  undo.defer(() => services.workers.close());
  const work = await command.check(services, state);

  const { ending: before } = state;
  const log = stored ?? undo.adopt(FleetLog.create(runtime, id, plan), closeLog);
  if (stored && planned) log.record("fleet.resumed", { plan });
  else if (stored) log.record("fleet.opened", { command: command.name });
  options.watcher?.opened?.(log.state);
  log.onEvent = options.watcher?.event;
  const context = { ...services, log, problems: new Map() };
  forges.onWait = (message) => announceWait(context, "rate_limit", message);
  work.begin?.(context);

  const held = undo.move();
  return async () => {
    await using _ = held;
    const stopped = await cancellable(log.folder, options.signal, (cancelled) => {
      cancelled.addEventListener("abort", () => stop.abort(cancelled.reason));
      return stopOf(work.run(context), signal).finally(() => services.workers.close());
    });
    return finish(context, command, before, stopped);
  };
}

export function servicesFor(
  userRuntime: Runtime,
  { fleet, jobs }: FleetState,
  plan: FleetPlan,
  forges: ForgeAccess,
  { signal, queue, watcher = {} }: OpenOptions,
  asksForForge = false,
): FleetServices {
  const hasForge = asksForForge || usesForge(plan) || jobs.values().some((job) => job.pr);
  const runtime = hasForge ? userRuntime.withSecrets(forges.tokens) : userRuntime;
  const remotes = new Remotes(hasForge ? forges.sites : [], plan.settings.timeoutMs);
  const folder = clonesFolder(runtime.host, fleet);
  return {
    ...{
      runtime,
      userRuntime,
      plan,
      branches: branchesOf(plan),
      usesForge: hasForge,
      forges,
      remotes,
      watcher,
      signal,
    },
    sources: new Sources({ runtime, remotes, folder, depth: plan.depth, signal }),
    workers: new WorkerSupply(runtime, plan, queue),
  };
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

function finish(
  { log, problems }: FleetContext,
  { name }: FleetCommand,
  before: Ending | undefined,
  stopped: Ending | undefined,
): CommandOutcome {
  const isWhole = name === "run" || name === "resume";
  const ending = endingOf(log.state, stopped, isWhole ? undefined : { before });
  if (ending) log.record("fleet.finished", ending);
  const report = reportOf({ state: log.state, unfinished: "interrupted" });
  return { ...isWhole ? ending! : worstOf([...problems.values()], stopped), report };
}
