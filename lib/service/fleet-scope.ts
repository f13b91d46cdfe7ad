// Holds what clients ask of fleets to the server's scope: its repositories, permissions, commands and limits.
import { UsageError } from "../core/errors.ts";
import { DEFAULTS, type RunSettings } from "../core/settings.ts";
import type { Need } from "../fleet/actions/action.ts";
import type { OpenOptions } from "../fleet/commands/open.ts";
import type { FleetInput } from "../fleet/commands/run.ts";
import type { FleetState } from "../fleet/job/fleet.ts";
import { setupOf, withOptions } from "../fleet/job/planned.ts";
import { type FleetFile, optionsOf } from "../fleet/plan/file.ts";
import { readBundle } from "../fleet/plan/files.ts";
import { entryOf } from "../fleet/plan/repos.ts";
import { CHECK_KEYS, pickKeys, withoutChecks } from "../core/fleet-keys.ts";
import type { FleetOptions, FleetPlan, NamedRepo, Setup, Steps } from "../fleet/protocol/plan.ts";
import { narrowSetup } from "../fleet/work/setup.ts";
import { isUrl } from "../git/clone.ts";
import { findProject, listProjects } from "../project/registry.ts";
import type { Runtime } from "../runtime/runtime.ts";
import { resolveTyped } from "../system/paths.ts";
import type { Scope } from "./scope.ts";

/** What a command may do beyond reading its repositories. */
export interface Reach {
  /** Returns the delivery that it asks for, by a stored fleet's own keys. */
  delivers?(plan: FleetPlan): Pick<FleetOptions, "push" | "pr" | "publish">;
  /** It runs the fleet's commands and agents. */
  works?: boolean;
  /** The client's changes to the settings. */
  settings?: RunSettings;
}

/** The reach of each request on a stored fleet. */
export const REACH = {
  resume: { delivers: (plan) => plan, works: true },
  add: { delivers: (plan) => plan, works: true },
  deliver: { delivers: (plan) => ({ ...plan, push: true }) },
  revise: { works: true },
  reject: {},
  sync: { works: true },
  merge: {},
  revert: { works: true },
} satisfies Record<string, Reach>;

export class FleetScope {
  /** The lists of jobs that have passed, since one request may judge a plan of thousands several times. */
  readonly #admittedJobs = new WeakSet<FleetPlan["jobs"]>();

  constructor(private readonly runtime: Runtime, private readonly scope: Scope) {}

  /** A fleet that a client starts is the server's, so it keeps the server's settings. */
  asOwn(planned: FleetPlan): FleetPlan {
    const allowed = this.scope.settingsFor(planned.settings, planned.jobs.map(({ repo }) => repo));
    const settings = withoutChecks(allowed);
    return { ...pickKeys(allowed, CHECK_KEYS), ...planned, settings, concurrency: concurrencyOf(planned, settings) };
  }

  /** Returns the checks that a command of this reach is held to. */
  limitsFor(reach: Reach): Required<Pick<OpenOptions, "admit" | "permit" | "limit" | "limitSetup">> {
    return {
      admit: this.#admitNamed.bind(this),
      permit: this.#permit.bind(this),
      limit: (state) => this.#limit(state, reach),
      limitSetup: this.#limitSetup.bind(this),
    };
  }

  #permit({ permission, why }: Need): void {
    if (permission === "unconfined") throw unconfinedRefused(why);
    this.scope.requirePermission(permission, `jobs: ${why}`);
  }

  /** A fleet's keys are judged as wishes, whether or not a job has got that far. */
  permitDelivery({ push, pr, publish }: Pick<FleetOptions, "push" | "pr" | "publish">): void {
    if (!push) return;
    this.scope.requirePermission(pr ? "pr" : "push", pr ? "pr" : "push");
    if (publish) throw unconfinedRefused("publish");
  }

  #limitSetup(setup: Setup): Setup {
    return narrowSetup(this.scope.base, setup);
  }

  /** Throws if the server may not do this to the fleet. Returns the plan under the server's limits. */
  async #limit({ plan, learning }: FleetState, { delivers, works, settings = {} }: Reach): Promise<FleetPlan> {
    if (delivers) this.permitDelivery(delivers(plan));
    this.admitJobs(plan);
    if (!works) return plan;

    for (const steps of [plan, ...plan.jobs]) await this.#allowCommands(steps);
    await this.scope.requireAllowed({ learn: plan.learn ? learning.script ?? "true" : undefined });
    const limits = this.scope.limitsForResume(settings, plan.jobs.map(({ repo }) => repo));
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
    if (Object.values(commands).some(Boolean)) await this.scope.requireAllowed(commands);
  }

  admitted(repos: NonNullable<FleetFile["repos"]>): NamedRepo[] {
    const named = repos.map((entry) => ({ entry, from: this.scope.base.place.workdir }));
    for (const repo of named) this.#admitNamed(entryOf(repo).repo);
    return named;
  }

  /** Judges a repository as it was written, before any glob or pattern is expanded. */
  #admitNamed(repo: string, from = this.scope.base.place.workdir): void {
    const { host } = this.runtime;
    if (!findProject(host, repo)) this.#admit(isUrl(repo) ? repo : resolveTyped(repo, from, host.userHome));
  }

  admitJobs({ jobs }: FleetPlan): void {
    if (this.#admittedJobs.has(jobs)) return;
    const registered = new Set(listProjects(this.runtime.host).map(({ path }) => path));
    for (const { repo, checkout } of jobs) if (!checkout && !registered.has(repo)) this.#admit(repo);
    this.#admittedJobs.add(jobs);
  }

  #admit(repo: string): void {
    if (!isUrl(repo)) this.scope.requireInside("repos", repo);
    else if (!this.scope.admitsRepo(repo)) {
      const message = "repos: A URL needs a server with an --allow-repo that matches it, or helix project add.";
      throw new UsageError(message, "forbidden");
    }
  }

  async inputOf({ limit, files, ...file }: FleetFile & { limit?: number }): Promise<FleetInput> {
    const { scope } = this;
    const unconfined = { "publish": file.publish, "notify": file.notify, "merge.health": file.merge?.health };
    for (const [key, command] of Object.entries(unconfined)) if (command) throw unconfinedRefused(key);
    const paths = files?.map((path) => scope.requireInside("files", path));
    await this.#allowCommands(file);
    const options = optionsOf(this.runtime.host, file, scope.base.place.workdir);
    this.permitDelivery(options);
    return { options, limit, files: paths && readBundle(paths) };
  }
}

function unconfinedRefused(key: string): UsageError {
  return new UsageError(`${key}: It runs unconfined, so only the command line can run it.`, "forbidden");
}

function concurrencyOf(plan: FleetPlan, { concurrency = DEFAULTS.concurrency }: RunSettings): number {
  return Math.min(plan.concurrency ?? Infinity, concurrency);
}
