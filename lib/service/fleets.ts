// Starts, resumes, cancels and follows fleets for a server's clients.
import { UsageError } from "../core/errors.ts";
import { diffOf } from "../fleet/diff.ts";
import { cancelFleet, type Fleet, resumeFleet, startFleet } from "../fleet/fleet.ts";
import { readFleet } from "../fleet/log.ts";
import { type FleetPlan, optionsOf, planFleet } from "../fleet/plan.ts";
import type { FleetSummary, Report } from "../fleet/protocol/report.ts";
import { listFleets, reportOf } from "../fleet/report.ts";
import type { FleetEvent } from "../fleet/state.ts";
import { isUrl } from "../git/clone.ts";
import { findProject } from "../project/registry.ts";
import type { Runtime } from "../runtime/runtime.ts";
import { withCancelDeadline } from "../store/cancel.ts";
import { logPathOf, newId } from "../store/folders.ts";
import { messageOf } from "../util/errors.ts";
import { unknownName } from "../util/suggest.ts";
import { clip } from "../util/text.ts";
import type { FleetChanges, FleetRequest } from "./requests.ts";
import type { ServiceOptions } from "./service.ts";
import { subscribe, type Subscription } from "./subscriptions.ts";

const MAX_FLEETS = 16;
const MAX_DIFF_CHARS = 2_000_000;
const DIFF_CUT = "\n[Cut here. helix fleet diff has the whole.]\n";

export class FleetService {
  readonly #running = new Set<Promise<unknown>>();

  constructor(private readonly runtime: Runtime, private readonly options: ServiceOptions) {}

  /** Starts a fleet in the background, and returns its id. */
  async startRequest({ id = newId(), ...file }: FleetRequest): Promise<string> {
    const { runtime, options: { scope } } = this;
    // This comes before any glob is expanded, so that none searches outside.
    for (const repo of file.repos.map((entry) => typeof entry === "string" ? entry : entry.repo)) {
      if (!isUrl(repo) && !findProject(runtime.host, repo)) scope.requireInside("repos", repo);
    }
    const repos = file.repos.map((entry) => ({ entry, from: scope.base.place.workdir }));
    const asked = planFleet(runtime.host, id, optionsOf(file), repos);
    const { verify, ...settings } = scope.settingsFor(asked.settings, asked.jobs.map((job) => job.repo));
    const plan = { ...asked, settings, concurrency: Math.min(asked.concurrency ?? Infinity, settings.concurrency!) };
    await this.#requireAllowed(plan);
    return await this.#accept(() => startFleet(runtime, id, { verify, ...plan }));
  }

  async resumeRequest(id: string, { jobs: named, ...file }: FleetChanges): Promise<string> {
    const { runtime, options: { scope } } = this;
    const { plan } = readFleet(runtime.host, id).state;
    const asked = optionsOf(file);
    const { limit } = scope.limitsForResume(asked.settings, plan.jobs.map((job) => job.repo));
    const { verify: _, ...settings } = limit({ ...plan.settings, ...asked.settings });
    const changes = {
      ...asked,
      settings: { ...settings, sandbox: settings.sandbox ?? "auto", trust: settings.trust ?? false },
      concurrency: Math.min(asked.concurrency ?? plan.concurrency ?? Infinity, settings.concurrency!),
    };
    await this.#requireAllowed({ ...plan, ...changes });
    return await this.#accept(() => resumeFleet(runtime, id, changes, named));
  }

  async cancel(id: string): Promise<Report> {
    const wasRunning = await withCancelDeadline(id, (signal) => cancelFleet(this.runtime, id, signal));
    if (!wasRunning) throw new UsageError(`${id} is not running.`, "conflict");
    return this.report(id);
  }

  list(): FleetSummary[] {
    return listFleets(this.runtime.host);
  }

  report(id: string): Report {
    return reportOf(readFleet(this.runtime.host, id));
  }

  /** Returns a job's patch, cut if it is very long, or null if the job has no commit. */
  async diff(id: string, name: string): Promise<string | null> {
    const { state } = readFleet(this.runtime.host, id);
    const job = state.plan.jobs.find((job) => job.name === name);
    if (!job) throw new UsageError(unknownName("job", name, [...state.jobs.keys()]), "not_found");
    const diff = await diffOf(this.runtime, state, job, this.options.stopping);
    return diff === undefined ? null : clip(diff, MAX_DIFF_CHARS, DIFF_CUT);
  }

  events(id: string, after: number): Subscription<FleetEvent> {
    const { host } = this.runtime;
    return subscribe(logPathOf(host, "fleet", readFleet(host, id).state.fleet), after);
  }

  async stopped(): Promise<void> {
    await Promise.all(this.#running);
  }

  async #requireAllowed(plan: FleetPlan): Promise<void> {
    const { scope } = this.options;
    if (plan.push) scope.requirePermission("push", "push");
    if (plan.push && plan.publish) {
      throw new UsageError("publish: It runs unconfined, so resume this fleet from the command line.", "forbidden");
    }
    // The fleet's own tools and rules are for its agents: a read-only survey may still have a `when`.
    for (const { when, setup, verify } of [plan, ...plan.jobs]) await scope.requireAllowed({ when, setup, verify });
    for (const { repo, checkout } of plan.jobs) {
      if (!isUrl(repo)) scope.requireInside("repos", repo, true);
      else if (!checkout && !scope.admitsRepo(repo)) {
        throw new UsageError("repos: Admit the URL with --allow-repo, or register it as a project.", "forbidden");
      }
    }
  }

  async #accept(open: () => Promise<Fleet>): Promise<string> {
    const { stopping, onError } = this.options;
    if (stopping.aborted) throw new UsageError("The server is stopping.", "busy");
    if (this.#running.size >= MAX_FLEETS) {
      throw new UsageError(`${MAX_FLEETS} fleets are running. Try again later.`, "busy");
    }
    const opened = open();
    const ended: Promise<unknown> = opened.then(
      (fleet) =>
        fleet.run(stopping).catch((error) => onError(`The fleet ${fleet.log.id} stopped: ${messageOf(error)}`)),
      () => {},
    ).finally(() => this.#running.delete(ended));
    this.#running.add(ended);
    return (await opened).log.id;
  }
}
