// Runs commands on fleets, and reads, follows, cancels and cleans them. Every front end goes through this class.
import { UsageError } from "../core/errors.ts";
import { cancelFleet } from "../fleet/commands/cancel.ts";
import { cleanFleet } from "../fleet/commands/clean.ts";
import { refreshFleet } from "../fleet/commands/pulls.ts";
import { diffOf } from "../fleet/report/diff.ts";
import type { FleetCommand } from "../fleet/commands/command.ts";
import { eventExpander } from "../fleet/report/updates.ts";
import { type CommandOutcome, openFleet, type OpenOptions } from "../fleet/commands/open.ts";
import { readFleet } from "../fleet/log.ts";
import type { Cleaned } from "../fleet/protocol/cleaned.ts";
import type { JobDiff } from "../fleet/protocol/diff-group.ts";
import { headOf } from "../fleet/job/review.ts";
import type { FleetEvent, JobUpdate } from "../fleet/protocol/events.ts";
import type { FleetSummary, Report } from "../fleet/protocol/report.ts";
import { listFleets, reportOf } from "../fleet/report/report.ts";
import { showPatch } from "../git/patch.ts";
import type { Runtime } from "../runtime/runtime.ts";
import { logPathOf } from "../store/folders.ts";
import { unknownName } from "../util/suggest.ts";
import { subscribe, type Subscription } from "./subscriptions.ts";

const MAX_FLEETS = 16;

/** A command that has passed its checks, and is at work. */
export interface StartedCommand {
  done: Promise<CommandOutcome>;
}

export class FleetService {
  readonly #running = new Set<Promise<unknown>>();

  /** `stopping` cancels every command. */
  constructor(private readonly runtime: Runtime, private readonly stopping: AbortSignal) {}

  /** Resolves once the command holds the fleet. Throws a `UsageError` if it may not start. */
  start(id: string, command: FleetCommand, options: Partial<OpenOptions> = {}): Promise<StartedCommand> {
    if (this.stopping.aborted) throw new UsageError("helix is stopping.", "busy");
    if (this.#running.size >= MAX_FLEETS) {
      throw new UsageError(`${MAX_FLEETS} fleets are running. Try again later.`, "busy");
    }
    const started = openFleet(this.runtime, id, command, { signal: this.stopping, ...options })
      .then((run) => ({ done: run() }));
    const ended: Promise<unknown> = started.then(({ done }) => done).catch(() => {})
      .finally(() => this.#running.delete(ended));
    this.#running.add(ended);
    return started;
  }

  /** Waits until the fleet has stopped. Returns false if it was not running. */
  cancel(id: string, signal: AbortSignal, queue?: string): Promise<boolean> {
    return cancelFleet(this.runtime, id, signal, queue);
  }

  clean(id: string, force = false, queue?: string): Promise<Cleaned> {
    return cleanFleet(this.runtime, id, force, this.stopping, queue);
  }

  list(): FleetSummary[] {
    return listFleets(this.runtime.host);
  }

  report(id: string): Report {
    return reportOf(readFleet(this.runtime.host, id));
  }

  /** Returns the report with each pull request as the forge has it now. */
  refresh(id: string, options: Partial<OpenOptions> = {}): Promise<Report> {
    return refreshFleet(this.runtime, id, { signal: this.stopping, ...options });
  }

  /** Returns a job's patch, without its largest files if it is very long. */
  async diff(id: string, name: string): Promise<JobDiff> {
    const { state } = readFleet(this.runtime.host, id);
    const job = state.jobs.get(name);
    if (!job) throw new UsageError(unknownName("job", name, [...state.jobs.keys()]), "not_found");
    const diff = await diffOf(this.runtime, state, job, this.stopping);
    const shown = showPatch(diff ?? "");
    return { ...shown, diff: diff === undefined ? null : shown.diff, commit: headOf(job) ?? null };
  }

  /** The log is read from its start, since a `job.updated` is worked out from all that came before. */
  events(id: string, after: number): Subscription<FleetEvent | JobUpdate> {
    const { host } = this.runtime;
    const stored = subscribe<FleetEvent>(logPathOf(host, "fleet", readFleet(host, id).state.fleet), 0);
    return async function* (signal) {
      const expand = eventExpander();
      for await (const batch of stored(signal)) {
        const events = batch.flatMap(expand).filter(({ seq }) => seq > after);
        if (events.length || !batch.length) yield events;
      }
    };
  }

  /** Resolves once every command has ended. */
  async stopped(): Promise<void> {
    await Promise.all(this.#running);
  }
}
