// Turns a client's requests into commands on fleets, within the server's scope. Each starts in the background.
import { UsageError } from "../core/errors.ts";
import { resumeSettings } from "../core/narrow-settings.ts";
import { applyCommand } from "../fleet/commands/apply.ts";
import { type FleetCommand, requireFirstPermissions } from "../fleet/commands/command.ts";
import { planChanges } from "../fleet/commands/dry-run.ts";
import { mergeCommand, syncCommand } from "../fleet/commands/pulls.ts";
import { startRevert } from "../fleet/commands/revert.ts";
import { deliverCommand, rejectCommand, reviseCommand } from "../fleet/commands/review.ts";
import { addCommand, resumeCommand, runCommand } from "../fleet/commands/run.ts";
import { readFleet } from "../fleet/log.ts";
import type { PlannedChange } from "../fleet/protocol/changes.ts";
import type { Report } from "../fleet/protocol/report.ts";
import type { Runtime } from "../runtime/runtime.ts";
import { withCancelDeadline } from "../store/cancel.ts";
import { newId } from "../store/folders.ts";
import { messageOf } from "../util/errors.ts";
import { type CommandResult, NoteTaker } from "./command-result.ts";
import { FleetScope, REACH, type Reach } from "./fleet-scope.ts";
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

export class FleetRequests {
  readonly fleetScope: FleetScope;
  readonly #scope: Scope;

  constructor(
    private readonly runtime: Runtime,
    private readonly fleets: FleetService,
    private readonly options: RequestOptions,
  ) {
    this.#scope = options.scope;
    this.fleetScope = new FleetScope(runtime, options.scope);
  }

  async run({ id = newId(), repos, ...file }: FleetRequest): Promise<AcceptedRequest> {
    const named = this.fleetScope.admitted(repos);
    const asked = runCommand(id, await this.fleetScope.inputOf(file), named);
    const create: FleetCommand["create"] = async (planner) => this.fleetScope.asOwn(await asked.create(planner));
    return await this.#start(id, { ...asked, create }, { works: true });
  }

  async apply(id: string, request: ApplyRequest): Promise<AcceptedRequest | { jobs: PlannedChange[] }> {
    const { repos, dryRun, redo, prune, ...file } = request;
    const { runtime, options: { stopping: signal } } = this;
    const input = await this.fleetScope.inputOf(file);
    const { settings } = input.options;
    const { create, revise, ...asked } = applyCommand(runtime.host, id, input, this.fleetScope.admitted(repos), {
      redo,
      prune,
    });
    const command: FleetCommand = {
      ...asked,
      create: create && (async (planner) => this.fleetScope.asOwn(await create(planner))),
      revise: async (stored, planner) => {
        const planned = this.fleetScope.asOwn(await revise(stored, planner));
        // As in a resume, a client can loosen no limit, and cannot remove a command that it could not have set.
        const { publish, notify, folder, merge: { health } = {} } = stored;
        const { changes } = this.#scope.limitsForResume(settings, []);
        const merge = health ? { ...planned.merge, health } : planned.merge;
        return { ...planned, publish, notify, folder, merge, settings: resumeSettings(stored.settings, changes) };
      },
    };
    const reach = { ...REACH.resume, settings };
    if (!dryRun) return await this.#start(id, command, reach);
    return { jobs: await planChanges(runtime, id, command, input, { ...this.fleetScope.limitsFor(reach), signal }) };
  }

  revert(id: string, choice: RevertRequest): Promise<AcceptedRequest> {
    this.#scope.requirePermission("pr", "revert");
    const start = (fleet: string, command: FleetCommand): Promise<AcceptedRequest> =>
      this.#start(fleet, command, REACH.revert);
    return startRevert(this.runtime.host, id, chosen(choice), start);
  }

  async resume(id: string, { jobs: named, ...file }: FleetChanges): Promise<AcceptedRequest> {
    const input = await this.fleetScope.inputOf(file);
    const { settings } = input.options;
    const { changes } = this.#scope.limitsForResume(settings, []);
    const command = resumeCommand({ ...input, options: { ...input.options, settings: changes } }, named);
    return await this.#start(id, command, { ...REACH.resume, settings });
  }

  add(id: string, { repos, limit }: AddRequest): Promise<AcceptedRequest> {
    return this.#start(id, addCommand(repos && this.fleetScope.admitted(repos), limit), REACH.add);
  }

  deliver(id: string, { jobs: named, reviewed, pr, publish }: DeliverRequest): Promise<AcceptedRequest> {
    const options = { pr: pr === true ? {} : pr || undefined };
    this.fleetScope.permitDelivery({ push: true, publish, ...options });
    return this.#start(id, deliverCommand(named, options, reviewed), REACH.deliver);
  }

  revise(id: string, { message, ...choice }: ReviseRequest): Promise<AcceptedRequest> {
    return this.#start(id, reviseCommand(chosen(choice), message), REACH.revise);
  }

  reject(id: string, { reason, ...choice }: RejectRequest): Promise<AcceptedRequest> {
    return this.#start(id, rejectCommand(chosen(choice), reason), REACH.reject);
  }

  sync(id: string, { jobs: named, merge, ...options }: SyncRequest): Promise<AcceptedRequest> {
    this.#scope.requirePermission(merge ? "merge" : "pr", merge ? "merge" : "sync");
    const [idle] = Object.entries(options).find(([, value]) => value && !merge) ?? [];
    if (idle) throw new UsageError(`${idle}: It needs merge: true.`);
    return this.#start(id, syncCommand(named, merge ? options : undefined), REACH.sync);
  }

  merge(
    id: string,
    { jobs: named, dryRun, continue: goesOn, ...options }: FleetMergeRequest,
  ): Promise<AcceptedRequest> {
    if (dryRun && goesOn) throw new UsageError("continue: It cannot go with dryRun.");
    this.#scope.requirePermission("merge", "merge");
    return this.#start(id, mergeCommand(named, options, { dryRun, goesOn }), REACH.merge);
  }

  /** It changes nothing on the forge, so it needs no permission. It may fetch, so its repositories must be admitted. */
  refresh(id: string, signal: AbortSignal): Promise<Report> {
    this.fleetScope.admitJobs(readFleet(this.runtime.host, id).state.plan);
    return this.fleets.refresh(id, { signal: AbortSignal.any([this.options.stopping, signal]) });
  }

  async cancel(id: string): Promise<Report> {
    const wasRunning = await withCancelDeadline(id, (signal) => this.fleets.cancel(id, signal));
    if (!wasRunning) throw new UsageError(`${id} is not running.`, "conflict");
    return this.fleets.report(id);
  }

  async #start(fleet: string, command: FleetCommand, reach: Reach): Promise<AcceptedRequest> {
    const { runtime: { host, secrets }, options: { onError } } = this;
    const limits = this.fleetScope.limitsFor(reach);
    // This is judged again once the fleet is held. Doing it first tells a client "forbidden" and not "try later".
    if (!command.create && !command.revise) {
      const { state } = readFleet(host, fleet);
      requireFirstPermissions(command, { before: state, after: state }, limits.permit);
      await limits.limit(state);
    }
    const watcher = new NoteTaker(secrets, (message) => onError(`warning: ${fleet}: ${message}`));
    const started = await this.fleets.start(fleet, command, { ...limits, watcher });
    const done = started.done.then(({ failed: _, ...outcome }) => ({ fleet, ...outcome, notes: watcher.notes }));
    done.catch((error) => onError(`The fleet ${fleet} stopped: ${messageOf(error)}`));
    return { fleet, done };
  }
}

/** Returns the jobs that were named, or nothing for all. An empty request must not mean all. */
function chosen({ jobs, all }: RejectRequest): string[] | undefined {
  if (Boolean(jobs) === Boolean(all)) throw new UsageError("jobs: Name some jobs, or give all: true.");
  return jobs;
}
