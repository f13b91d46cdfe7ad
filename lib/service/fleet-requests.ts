// Turns a client's requests into commands on fleets, within the server's scope. Each starts in the background.
import { UsageError } from "../core/errors.ts";
import { DEFAULTS, type RunSettings } from "../core/settings.ts";
import { mergeCommand, syncCommand } from "../fleet/commands/pulls.ts";
import { deliverCommand, rejectCommand, reviseCommand } from "../fleet/commands/review.ts";
import { addCommand, type FleetInput, resumeCommand, runCommand } from "../fleet/commands/run.ts";
import type { FleetCommand } from "../fleet/fleet.ts";
import { type FleetFile, optionsOf } from "../fleet/plan/file.ts";
import { readBundle } from "../fleet/plan/files.ts";
import type { JobState } from "../fleet/protocol/job.ts";
import type { FleetPlan, NamedRepo } from "../fleet/protocol/plan.ts";
import type { Report } from "../fleet/protocol/report.ts";
import { hasWorkLeft } from "../fleet/rollout.ts";
import type { FleetState } from "../fleet/state.ts";
import { isUrl } from "../git/clone.ts";
import { findProject } from "../project/registry.ts";
import type { Runtime } from "../runtime/runtime.ts";
import { withCancelDeadline } from "../store/cancel.ts";
import { newId } from "../store/folders.ts";
import { messageOf } from "../util/errors.ts";
import type { FleetService } from "./fleets.ts";
import type {
  AddRequest,
  DeliverRequest,
  FleetChanges,
  FleetMergeRequest,
  FleetRequest,
  RejectRequest,
  ReviseRequest,
  SyncRequest,
} from "./requests.ts";
import type { ServiceOptions } from "./service.ts";

/** What a command may do beyond reading its repositories. */
interface Reach {
  /** Throws if the server's permissions do not cover what the command would do to these jobs. */
  permit?(plan: FleetPlan, jobs: [name: string, job: JobState][]): void;
  /** The jobs that it is limited to. */
  named?: string[];
  /** It runs the fleet's commands and agents. */
  works?: boolean;
  /** The client's changes to the settings. */
  settings?: RunSettings;
}

export class FleetRequests {
  constructor(
    private readonly runtime: Runtime,
    private readonly fleets: FleetService,
    private readonly options: ServiceOptions,
  ) {}

  run({ id = newId(), repos, ...file }: FleetRequest): Promise<string> {
    const { scope } = this.options;
    const input = this.#inputOf(file);
    const asked = runCommand(id, input, this.#named(repos));
    // A fleet that a client starts is the server's, so it keeps the server's settings.
    const plan: FleetCommand["plan"] = async (planner) => {
      const planned = await asked.plan!(planner, undefined);
      const { verify, ...settings } = scope.settingsFor(planned.settings, planned.jobs.map(({ repo }) => repo));
      return { verify, ...planned, settings, concurrency: concurrencyOf(planned, settings) };
    };
    return this.#start(id, { ...asked, plan }, { works: true });
  }

  resume(id: string, { jobs: named, ...file }: FleetChanges): Promise<string> {
    const input = this.#inputOf(file);
    const { settings } = input.options;
    const { changes } = this.options.scope.limitsForResume(settings, []);
    const command = resumeCommand({ ...input, options: { ...input.options, settings: changes } }, named);
    const permit: Reach["permit"] = (plan, jobs) => {
      this.#permitDelivery(plan);
      for (const [, job] of jobs) if (hasWorkLeft(job, Boolean(named?.length))) this.#permitUnfinished(job);
    };
    return this.#start(id, command, { permit, named, settings, works: true });
  }

  add(id: string, { repos, limit }: AddRequest): Promise<string> {
    const permit = (plan: FleetPlan): void => this.#permitDelivery(plan);
    return this.#start(id, addCommand(repos && this.#named(repos), limit), { permit, works: true });
  }

  deliver(id: string, { jobs: named, pr, publish }: DeliverRequest): Promise<string> {
    const options = { pr: pr === true ? {} : pr || undefined };
    this.#permitDelivery({ push: true, publish, ...options });
    const permit = (plan: FleetPlan): void => this.#permitDelivery({ ...plan, push: true });
    return this.#start(id, deliverCommand(named, options), { permit, named });
  }

  revise(id: string, { message, ...choice }: ReviseRequest): Promise<string> {
    const named = chosen(choice);
    const permit: Reach["permit"] = (_, jobs) => {
      const [pushed] = jobs.find(([, job]) => job.pushed && job.status === "changed") ?? [];
      if (pushed) this.options.scope.requirePermission("push", `jobs: ${pushed} is pushed, so its revision would be`);
    };
    return this.#start(id, reviseCommand(named, message), { permit, named, works: true });
  }

  reject(id: string, choice: RejectRequest): Promise<string> {
    const named = chosen(choice);
    const permit: Reach["permit"] = (_, jobs) => {
      const [opened] = jobs.find(([, job]) => job.pr && job.commit) ?? [];
      if (opened) this.options.scope.requirePermission("pr", `jobs: ${opened} has a pull request to close`);
    };
    return this.#start(id, rejectCommand(named), { permit, named });
  }

  sync(id: string, { jobs: named, merge, ...options }: SyncRequest): Promise<string> {
    this.options.scope.requirePermission(merge ? "merge" : "pr", merge ? "merge" : "sync");
    return this.#start(id, syncCommand(named, merge ? options : undefined), { named, works: true });
  }

  merge(id: string, { jobs: named, ...options }: FleetMergeRequest): Promise<string> {
    this.options.scope.requirePermission("merge", "merge");
    return this.#start(id, mergeCommand(named, options), { named });
  }

  async cancel(id: string): Promise<Report> {
    const wasRunning = await withCancelDeadline(id, (signal) => this.fleets.cancel(id, signal));
    if (!wasRunning) throw new UsageError(`${id} is not running.`, "conflict");
    return this.fleets.report(id);
  }

  async #start(id: string, command: FleetCommand, reach: Reach): Promise<string> {
    const admit = (repo: string): void => {
      if (!findProject(this.runtime.host, repo)) this.#admit(repo);
    };
    const limit = (plan: FleetPlan, state: FleetState): Promise<FleetPlan> => this.#limit(plan, state, reach);
    const { done } = await this.fleets.start(id, command, { admit, limit });
    done.catch((error) => this.options.onError(`The fleet ${id} stopped: ${messageOf(error)}`));
    return id;
  }

  /** Throws if the server may not do this to the fleet. Returns the plan under the server's limits. */
  async #limit(plan: FleetPlan, state: FleetState, { permit, named, works, settings = {} }: Reach): Promise<FleetPlan> {
    const { scope } = this.options;
    permit?.(plan, [...state.jobs].filter(([name]) => !named?.length || named.includes(name)));
    for (const { repo, checkout } of plan.jobs) if (!checkout) this.#admit(repo, true);
    if (!works) return plan;

    // The fleet's own tools and rules are for its agents: a read-only survey may still have a `when`.
    for (const { when, setup, script, verify } of [plan, ...plan.jobs]) {
      if (when || setup || script || verify) await scope.requireAllowed({ when, setup, script, verify });
    }
    await scope.requireAllowed({ learn: plan.learn ? state.learning.script ?? "true" : undefined });
    const limits = scope.limitsForResume(settings, plan.jobs.map(({ repo }) => repo));
    const { verify: _, ...limited } = limits.limit(plan.settings);
    return { ...plan, settings: limited, concurrency: plan.queue ? plan.concurrency : concurrencyOf(plan, limited) };
  }

  #admit(repo: string, orRegistered = false): void {
    const { scope } = this.options;
    if (!isUrl(repo)) scope.requireInside("repos", repo, orRegistered);
    else if (!scope.admitsRepo(repo)) {
      const message = "repos: A URL needs a server with an --allow-repo that matches it, or helix project add.";
      throw new UsageError(message, "forbidden");
    }
  }

  #permitDelivery({ push, pr, publish }: Pick<FleetPlan, "push" | "pr" | "publish">): void {
    const { scope } = this.options;
    if (push) scope.requirePermission(pr ? "pr" : "push", pr ? "pr" : "push");
    if (push && publish) throw publishRefusal();
  }

  /** A resume finishes what `revise`, `sync` or `reject` began, so it needs what they did. */
  #permitUnfinished({ round, pushed, status, pr, commit }: JobState): void {
    const { scope } = this.options;
    if (round && pushed) scope.requirePermission(round.cause === "sync" ? "pr" : "push", "jobs");
    if (status === "rejected" && pr && commit) scope.requirePermission("pr", "jobs");
  }

  #inputOf({ limit, files, ...file }: FleetFile & { limit?: number }): FleetInput {
    const { scope } = this.options;
    if (file.publish) throw publishRefusal();
    const options = optionsOf(this.runtime.host, file, scope.base.place.workdir);
    this.#permitDelivery(options);
    return { options, limit, files: files && readBundle(files.map((path) => scope.requireInside("files", path))) };
  }

  #named(repos: NonNullable<FleetFile["repos"]>): NamedRepo[] {
    return repos.map((entry) => ({ entry, from: this.options.scope.base.place.workdir }));
  }
}

function concurrencyOf(plan: FleetPlan, { concurrency = DEFAULTS.concurrency }: RunSettings): number {
  return Math.min(plan.concurrency ?? Infinity, concurrency);
}

/** Returns the jobs that were named, or nothing for all. An empty request must not mean all. */
function chosen({ jobs, all }: RejectRequest): string[] | undefined {
  if (Boolean(jobs?.length) === Boolean(all)) throw new UsageError("jobs: Name some jobs, or give all: true.");
  return all ? undefined : jobs;
}

function publishRefusal(): UsageError {
  return new UsageError("publish: It runs unconfined, so it works only from the command line.", "forbidden");
}
