// Turns a client's requests into commands on fleets, within the server's scope. Each starts in the background.
import { UsageError } from "../core/errors.ts";
import { resumeSettings } from "../core/narrow-settings.ts";
import { DEFAULTS, type RunSettings } from "../core/settings.ts";
import type { Need } from "../fleet/actions/action.ts";
import { applyCommand } from "../fleet/commands/apply.ts";
import { type FleetCommand, requireFirstPermissions } from "../fleet/commands/command.ts";
import { planChanges } from "../fleet/commands/dry-run.ts";
import type { OpenOptions } from "../fleet/commands/open.ts";
import { mergeCommand, syncCommand } from "../fleet/commands/pulls.ts";
import { startRevert } from "../fleet/commands/revert.ts";
import { deliverCommand, rejectCommand, reviseCommand } from "../fleet/commands/review.ts";
import { addCommand, type FleetInput, resumeCommand, runCommand } from "../fleet/commands/run.ts";
import type { FleetState } from "../fleet/job/fleet.ts";
import { setupOf, withOptions } from "../fleet/job/planned.ts";
import { readFleet } from "../fleet/log.ts";
import { type FleetFile, optionsOf } from "../fleet/plan/file.ts";
import { readBundle } from "../fleet/plan/files.ts";
import { entryOf } from "../fleet/plan/repos.ts";
import type { PlannedChange } from "../fleet/protocol/changes.ts";
import { CHECK_KEYS, pickKeys, withoutChecks } from "../fleet/protocol/keys.ts";
import type { FleetOptions, FleetPlan, NamedRepo, Setup, Steps } from "../fleet/protocol/plan.ts";
import type { Report } from "../fleet/protocol/report.ts";
import { narrowSetup } from "../fleet/work/setup.ts";
import { isUrl } from "../git/clone.ts";
import { findProject, listProjects } from "../project/registry.ts";
import type { Runtime } from "../runtime/runtime.ts";
import { withCancelDeadline } from "../store/cancel.ts";
import { newId } from "../store/folders.ts";
import { resolveTyped } from "../system/paths.ts";
import { messageOf } from "../util/errors.ts";
import { type CommandResult, NoteTaker } from "./command-result.ts";
import type { FleetService } from "./fleets.ts";
import type {
  AddRequest,
  ApplyRequest,
  DeliverRequest,
  FleetChanges,
  FleetMergeRequest,
  FleetRequest,
  RejectRequest,
  RevertRequest,
  ReviseRequest,
  SyncRequest,
} from "./requests.ts";
import type { Scope } from "./scope.ts";

/** A request that has passed its checks, and is at work. */
export interface AcceptedRequest {
  fleet: string;
  done: Promise<CommandResult>;
}

export interface RequestOptions {
  scope: Scope;
  stopping: AbortSignal;
  /** Gets the failures and warnings of background work, which no client may be waiting to hear of. */
  onError(message: string): void;
}

/** What a command may do beyond reading its repositories. */
interface Reach {
  /** Returns the delivery that it asks for, by a stored fleet's own keys. */
  delivers?(plan: FleetPlan): Pick<FleetOptions, "push" | "pr" | "publish">;
  /** It runs the fleet's commands and agents. */
  works?: boolean;
  /** The client's changes to the settings. */
  settings?: RunSettings;
}

export class FleetRequests {
  readonly #scope: Scope;

  constructor(
    private readonly runtime: Runtime,
    private readonly fleets: FleetService,
    private readonly options: RequestOptions,
  ) {
    this.#scope = options.scope;
  }

  async run({ id = newId(), repos, ...file }: FleetRequest): Promise<AcceptedRequest> {
    const named = this.#admitted(repos);
    const asked = runCommand(id, await this.#inputOf(file), named);
    const create: FleetCommand["create"] = async (planner) => this.#asOwn(await asked.create(planner));
    return await this.#start(id, { ...asked, create }, { works: true });
  }

  /** A fleet that a client starts is the server's, so it keeps the server's settings. */
  #asOwn(planned: FleetPlan): FleetPlan {
    const allowed = this.#scope.settingsFor(planned.settings, planned.jobs.map(({ repo }) => repo));
    const settings = withoutChecks(allowed);
    return { ...pickKeys(allowed, CHECK_KEYS), ...planned, settings, concurrency: concurrencyOf(planned, settings) };
  }

  async apply(id: string, request: ApplyRequest): Promise<AcceptedRequest | { jobs: PlannedChange[] }> {
    const { repos, dryRun, redo, prune, ...file } = request;
    const { runtime, options: { stopping: signal } } = this;
    const input = await this.#inputOf(file);
    const { settings } = input.options;
    const { create, revise, ...asked } = applyCommand(runtime.host, id, input, this.#admitted(repos), { redo, prune });
    const command: FleetCommand = {
      ...asked,
      create: create && (async (planner) => this.#asOwn(await create(planner))),
      revise: async (stored, planner) => {
        const planned = this.#asOwn(await revise(stored, planner));
        // As in a resume, a client can loosen no limit, and cannot remove a command that it could not have set.
        const { publish, notify, folder, merge: { health } = {} } = stored;
        const { changes } = this.#scope.limitsForResume(settings, []);
        const merge = health ? { ...planned.merge, health } : planned.merge;
        return { ...planned, publish, notify, folder, merge, settings: resumeSettings(stored.settings, changes) };
      },
    };
    const reach = { delivers: (plan: FleetPlan) => plan, settings, works: true };
    if (!dryRun) return await this.#start(id, command, reach);
    return { jobs: await planChanges(runtime, id, command, input, { ...this.#limits(reach), signal }) };
  }

  revert(id: string, choice: RevertRequest): Promise<AcceptedRequest> {
    this.#scope.requirePermission("pr", "revert");
    const start = (fleet: string, command: FleetCommand): Promise<AcceptedRequest> =>
      this.#start(fleet, command, { works: true });
    return startRevert(this.runtime.host, id, chosen(choice), start);
  }

  async resume(id: string, { jobs: named, ...file }: FleetChanges): Promise<AcceptedRequest> {
    const input = await this.#inputOf(file);
    const { settings } = input.options;
    const { changes } = this.#scope.limitsForResume(settings, []);
    const command = resumeCommand({ ...input, options: { ...input.options, settings: changes } }, named);
    return await this.#start(id, command, { delivers: (plan) => plan, settings, works: true });
  }

  add(id: string, { repos, limit }: AddRequest): Promise<AcceptedRequest> {
    return this.#start(id, addCommand(repos && this.#admitted(repos), limit), {
      delivers: (plan) => plan,
      works: true,
    });
  }

  deliver(id: string, { jobs: named, pr, publish }: DeliverRequest): Promise<AcceptedRequest> {
    const options = { pr: pr === true ? {} : pr || undefined };
    this.#permitDelivery({ push: true, publish, ...options });
    return this.#start(id, deliverCommand(named, options), { delivers: (plan) => ({ ...plan, push: true }) });
  }

  revise(id: string, { message, ...choice }: ReviseRequest): Promise<AcceptedRequest> {
    return this.#start(id, reviseCommand(chosen(choice), message), { works: true });
  }

  reject(id: string, { reason, ...choice }: RejectRequest): Promise<AcceptedRequest> {
    return this.#start(id, rejectCommand(chosen(choice), reason), {});
  }

  sync(id: string, { jobs: named, merge, ...options }: SyncRequest): Promise<AcceptedRequest> {
    this.#scope.requirePermission(merge ? "merge" : "pr", merge ? "merge" : "sync");
    const [idle] = Object.entries(options).find(([, value]) => value && !merge) ?? [];
    if (idle) throw new UsageError(`${idle}: It needs merge: true.`);
    return this.#start(id, syncCommand(named, merge ? options : undefined), { works: true });
  }

  merge(
    id: string,
    { jobs: named, dryRun, continue: goesOn, ...options }: FleetMergeRequest,
  ): Promise<AcceptedRequest> {
    if (dryRun && goesOn) throw new UsageError("continue: It cannot go with dryRun.");
    this.#scope.requirePermission("merge", "merge");
    return this.#start(id, mergeCommand(named, options, { dryRun, goesOn }), {});
  }

  /** It changes nothing on the forge, so it needs no permission. It may fetch, so its repositories must be admitted. */
  refresh(id: string, signal: AbortSignal): Promise<Report> {
    this.#admitJobs(readFleet(this.runtime.host, id).state.plan);
    return this.fleets.refresh(id, { signal: AbortSignal.any([this.options.stopping, signal]) });
  }

  async cancel(id: string): Promise<Report> {
    const wasRunning = await withCancelDeadline(id, (signal) => this.fleets.cancel(id, signal));
    if (!wasRunning) throw new UsageError(`${id} is not running.`, "conflict");
    return this.fleets.report(id);
  }

  async #start(fleet: string, command: FleetCommand, reach: Reach): Promise<AcceptedRequest> {
    const { runtime: { host, secrets }, options: { onError } } = this;
    const limits = this.#limits(reach);
    // This is judged again once the fleet is held. Doing it first tells a client "forbidden" and not "try later".
    if (!command.create && !command.revise) {
      const { state } = readFleet(host, fleet);
      requireFirstPermissions(command, { before: state, after: state }, limits.permit);
      await limits.limit(state);
    }
    const watcher = new NoteTaker(secrets, (message) => onError(`warning: ${fleet}: ${message}`));
    const started = await this.fleets.start(fleet, command, { ...limits, watcher });
    const done = started.done.then((outcome) => ({ fleet, ...outcome, notes: watcher.notes }));
    done.catch((error) => onError(`The fleet ${fleet} stopped: ${messageOf(error)}`));
    return { fleet, done };
  }

  #limits(reach: Reach): Required<Pick<OpenOptions, "admit" | "permit" | "limit" | "limitSetup">> {
    return {
      admit: this.#admitNamed.bind(this),
      permit: this.#permit.bind(this),
      limit: (state) => this.#limit(state, reach),
      limitSetup: this.#limitSetup.bind(this),
    };
  }

  #permit({ permission, why }: Need): void {
    if (permission === "unconfined") throw unconfinedRefused(why);
    this.#scope.requirePermission(permission, `jobs: ${why}`);
  }

  /** A fleet's keys are judged as wishes, whether or not a job has got that far. */
  #permitDelivery({ push, pr, publish }: Pick<FleetOptions, "push" | "pr" | "publish">): void {
    if (!push) return;
    this.#scope.requirePermission(pr ? "pr" : "push", pr ? "pr" : "push");
    if (publish) throw unconfinedRefused("publish");
  }

  #limitSetup(setup: Setup): Setup {
    return narrowSetup(this.#scope.base, setup);
  }

  /** Throws if the server may not do this to the fleet. Returns the plan under the server's limits. */
  async #limit({ plan, learning }: FleetState, { delivers, works, settings = {} }: Reach): Promise<FleetPlan> {
    if (delivers) this.#permitDelivery(delivers(plan));
    this.#admitJobs(plan);
    if (!works) return plan;

    for (const steps of [plan, ...plan.jobs]) await this.#allowCommands(steps);
    await this.#scope.requireAllowed({ learn: plan.learn ? learning.script ?? "true" : undefined });
    const limits = this.#scope.limitsForResume(settings, plan.jobs.map(({ repo }) => repo));
    const limited = withoutChecks(limits.limit(plan.settings));
    const jobs = plan.jobs.map(({ own, ...job }) => {
      const settings = own && withoutChecks(limits.limit(withOptions(plan, own).settings));
      return settings ? { ...job, own: { ...own, settings } } : job;
    });
    return {
      ...plan,
      jobs,
      settings: limited,
      concurrency: plan.queue ? plan.concurrency : concurrencyOf(plan, limited),
    };
  }

  /** Only the server's tools and rules count. The fleet's are for its agents: a read-only survey may have a `when`. */
  async #allowCommands(steps: Steps): Promise<void> {
    const { when, script, verify } = steps;
    const setup = setupOf(steps)?.run;
    const commands = { when, setup, script, test: steps.test || undefined, verify };
    if (Object.values(commands).some(Boolean)) await this.#scope.requireAllowed(commands);
  }

  #admitted(repos: NonNullable<FleetFile["repos"]>): NamedRepo[] {
    const named = repos.map((entry) => ({ entry, from: this.#scope.base.place.workdir }));
    for (const repo of named) this.#admitNamed(entryOf(repo).repo);
    return named;
  }

  /** Judges a repository as it was written, before any glob or pattern is expanded. */
  #admitNamed(repo: string, from = this.#scope.base.place.workdir): void {
    const { host } = this.runtime;
    if (!findProject(host, repo)) this.#admit(isUrl(repo) ? repo : resolveTyped(repo, from, host.userHome));
  }

  #admitJobs({ jobs }: FleetPlan): void {
    const registered = new Set(listProjects(this.runtime.host).map(({ path }) => path));
    for (const { repo, checkout } of jobs) if (!checkout && !registered.has(repo)) this.#admit(repo);
  }

  #admit(repo: string): void {
    if (!isUrl(repo)) this.#scope.requireInside("repos", repo);
    else if (!this.#scope.admitsRepo(repo)) {
      const message = "repos: A URL needs a server with an --allow-repo that matches it, or helix project add.";
      throw new UsageError(message, "forbidden");
    }
  }

  async #inputOf({ limit, files, ...file }: FleetFile & { limit?: number }): Promise<FleetInput> {
    const scope = this.#scope;
    const unconfined = { "publish": file.publish, "notify": file.notify, "merge.health": file.merge?.health };
    for (const [key, command] of Object.entries(unconfined)) if (command) throw unconfinedRefused(key);
    const paths = files?.map((path) => scope.requireInside("files", path));
    await this.#allowCommands(file);
    const options = optionsOf(this.runtime.host, file, scope.base.place.workdir);
    this.#permitDelivery(options);
    return { options, limit, files: paths && readBundle(paths) };
  }
}

function unconfinedRefused(key: string): UsageError {
  return new UsageError(`${key}: It runs unconfined, so only the command line can run it.`, "forbidden");
}

function concurrencyOf(plan: FleetPlan, { concurrency = DEFAULTS.concurrency }: RunSettings): number {
  return Math.min(plan.concurrency ?? Infinity, concurrency);
}

/** Returns the jobs that were named, or nothing for all. An empty request must not mean all. */
function chosen({ jobs, all }: RejectRequest): string[] | undefined {
  if (Boolean(jobs) === Boolean(all)) throw new UsageError("jobs: Name some jobs, or give all: true.");
  return jobs;
}
