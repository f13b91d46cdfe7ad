// Starts, steers, resumes, cancels and follows runs. Every front end takes its turns through this class.
import { UsageError } from "../core/errors.ts";
import type { McpServer } from "../core/project.ts";
import type { Listener, RunEvent } from "../core/protocol/events.ts";
import type { AgentRow, Outcome, RunStatus, RunSummary, RunView } from "../core/protocol/outcome.ts";
import type { RunSpec } from "../core/protocol/spec.ts";
import type { RunSettings } from "../core/settings.ts";
import type { Run } from "../runtime/run.ts";
import type { StartOptions } from "../runtime/run-options.ts";
import type { Runtime } from "../runtime/runtime.ts";
import { resumeRun, startRun } from "../runtime/start.ts";
import { agentsOf } from "../store/agent-tree.ts";
import { cancellable, cancelled, requestCancel, withCancelDeadline } from "../store/cancel.ts";
import { folderOf, logPathOf, notFound } from "../store/folders.ts";
import { RunIndex } from "../store/run-index.ts";
import { readHead, sortKey, withSpendSoFar } from "../store/run-list.ts";
import { viewRun } from "../store/runs.ts";
import { KeyedMutex, Semaphore } from "../util/waiting.ts";
import type { RunFilter } from "./requests.ts";
import type { Scope } from "./scope.ts";
import { Feed, subscribe, type Subscription } from "./subscriptions.ts";

export interface RunLimits {
  /** How many runs work at once. */
  maxRuns?: number;
  /** How many more may wait for their turn. */
  maxQueued?: number;
}

export interface RunServiceOptions extends RunLimits {
  /** Stops every run. */
  stopping: AbortSignal;
  /** A server's limits. The command line has none, since its user owns the process. */
  scope?: Scope;
}

export interface TurnOptions {
  /** Gets the events of the run and of its sub-agents. */
  listener?: Listener;
  /** Stops this turn, with the signal's reason. */
  signal?: AbortSignal;
  /** Keeps the run, with its commands and MCP servers, between turns and until `close`. */
  keepOpen?: boolean;
  /** Replaces the service's scope, for a client that has a directory of its own. */
  scope?: Scope;
  /** MCP servers that the client brings. They count when the run is opened. */
  mcpServers?: McpServer[];
}

/** A turn that has been accepted. */
export interface Turn {
  run: string;
  spec: RunSpec;
  done: Promise<Outcome>;
  /** Set if the run was complete and nothing more was asked, so that `done` is its stored outcome. */
  wasComplete?: true;
}

/** A run that this process has open. */
interface OpenRun {
  run: Run;
  options: TurnOptions;
  feed: Feed;
  turn?: Turn & { queued: boolean; stop: AbortController };
}

export class RunService {
  readonly #open = new Map<string, OpenRun>();
  readonly #slots: Semaphore;
  readonly #index: RunIndex;
  readonly #requests = new KeyedMutex<string>();
  /** The turns that are being opened, are waiting or are at work. */
  #accepted = 0;

  constructor(private readonly runtime: Runtime, private readonly options: RunServiceOptions) {
    const { stopping, maxRuns = Infinity } = options;
    this.#slots = new Semaphore(maxRuns);
    this.#index = new RunIndex(runtime.host);
    stopping.addEventListener("abort", () => this.#open.forEach(({ turn }) => turn?.stop.abort(stopping.reason)));
  }

  start(task: string, spec: RunSpec, options: TurnOptions & Pick<StartOptions, "id" | "project"> = {}): Promise<Turn> {
    const { id, project, mcpServers, keepOpen } = options;
    return this.#accept(async () => {
      const open = await this.#openWith(
        options,
        (listener) => startRun(this.runtime, task, spec, { id, project, mcpServers, keepOpen, listener }),
      );
      return this.#beginTurn(open);
    });
  }

  /** Gives a message to the turn under way. With none under way, it starts one. */
  send(id: string, message: string, options: TurnOptions = {}): Promise<Turn> {
    return this.resume(id, {}, { ...options, message });
  }

  /** Goes on with a stored run, with `changes` to its settings. */
  resume(id: string, changes: RunSettings, options: TurnOptions & { message?: string } = {}): Promise<Turn> {
    const { message } = options;
    // Of two messages at once, the first starts the turn and the second steers it.
    return this.#requests.run(id, async () => {
      const { run, turn } = this.#open.get(id) ?? {};
      if (turn && (turn.stop.signal.aborted || !turn.queued && run!.ending)) await turn.done;
      else if (turn && message) {
        run!.send(message);
        return turn;
      }
      return await this.#accept(async () => {
        const kept = this.#open.get(id);
        if (kept && !kept.turn) return this.#beginTurn(Object.assign(kept, { options }), message);
        const open = await this.#openWith(options, (listener) => this.#reopen(id, changes, { ...options, listener }));
        const { outcome, queued } = open.run.state;
        const hasWork = outcome?.status !== "completed" || message || queued.length || changes.test || changes.verify ||
          changes.outputSchema;
        return hasWork ? this.#beginTurn(open, message) : await this.#repeatOutcome(open);
      });
    });
  }

  /** Stops a run's turn, whichever process has it, and returns how the run then stands. */
  async cancel(id: string): Promise<RunView> {
    const { host } = this.runtime;
    const turn = this.#open.get(id)?.turn;
    turn?.stop.abort(cancelled());
    if (turn) return await turn.done;

    if (viewRun(host, id).status !== "running") throw new UsageError(`${id} is not running.`, "conflict");
    const { parent, fleet } = readHead(host, id)!;
    if (parent ?? fleet) {
      throw new UsageError(`${id} is part of ${parent ?? `the fleet ${fleet}`}. Cancel that.`, "conflict");
    }
    await withCancelDeadline(id, (signal) => requestCancel(folderOf(host, "run", id), signal));
    return viewRun(host, id);
  }

  /** Does work that takes a run's lock, so that a message which comes meanwhile waits and is not refused. */
  betweenRequests<T>(id: string, work: () => Promise<T>): Promise<T> {
    return this.#requests.run(id, work);
  }

  /** Returns a run that this process has open. */
  openRun(id: string): Run | undefined {
    return this.#open.get(id)?.run;
  }

  view(id: string): RunView {
    return this.#withQueueStatus(viewRun(this.runtime.host, id));
  }

  agents(id: string): AgentRow[] {
    return agentsOf(this.runtime.host, id).map((row) => this.#withQueueStatus(row));
  }

  /** Returns one page of top-level runs, newest first. `next` is the cursor of the page after it. */
  list({ q, status, workdir, limit = Infinity, cursor }: RunFilter): { runs: RunSummary[]; next: string | null } {
    const { host } = this.runtime;
    const found = this.#index.list().values()
      .filter(({ head }) => !head.parent && (!cursor || sortKey(head) < cursor))
      .filter((run) => (!workdir || run.head.workdir === workdir) && (!q || run.mentions(q)))
      .map((run) => this.#withQueueStatus(run.summary()))
      .filter((summary) => !status || summary.status === status)
      .take(limit + 1).toArray();
    const page = found.slice(0, limit);
    return {
      runs: page.map((summary) => withSpendSoFar(host, summary)),
      next: found.length > limit ? sortKey(page.at(-1)!) : null,
    };
  }

  /** Follows a run's events from the one after `after`. */
  events(id: string, after: number): Subscription<RunEvent> {
    const { host } = this.runtime;
    if (!readHead(host, id)) throw notFound("run", id);
    return subscribe(logPathOf(host, "run", id), after, () => {
      const open = this.#open.get(id);
      return open?.turn && open.feed;
    });
  }

  /** Closes a run that was kept open, stopping any turn that it has. */
  async close(id: string): Promise<void> {
    const turn = this.#open.get(id)?.turn;
    turn?.stop.abort(cancelled());
    await turn?.done.catch(() => {});
    const open = this.#open.get(id);
    if (open) await this.#release(open);
  }

  async closeAll(): Promise<void> {
    while (this.#open.size) await Promise.allSettled(this.#open.keys().map((id) => this.close(id)));
  }

  /** Counts a turn against the limits from before it is opened until it has ended. */
  async #accept(begin: () => Promise<Turn>): Promise<Turn> {
    const { stopping, scope, maxQueued = 0 } = this.options;
    if (scope && stopping.aborted) throw new UsageError("The server is stopping.", "busy");
    if (this.#accepted >= this.#slots.limit + maxQueued) {
      throw new UsageError("The queue of runs is full. Try again later.", "busy");
    }
    this.#accepted++;
    const turn = begin();
    turn.then(({ done }) => done).catch(() => {}).finally(() => this.#accepted--);
    return await turn;
  }

  async #reopen(id: string, changes: RunSettings, options: TurnOptions): Promise<Run> {
    const { scope = this.options.scope, listener, mcpServers, keepOpen } = options;
    const limits = await scope?.limitsForRun(id, changes);
    return await resumeRun(this.runtime, id, limits?.changes ?? changes, {
      listener,
      mcpServers,
      keepOpen,
      limit: limits?.limit,
    });
  }

  async #openWith(options: TurnOptions, opener: (listener: Listener) => Promise<Run>): Promise<OpenRun> {
    const open: Partial<OpenRun> = { options, feed: new Feed() };
    open.run = await opener((event) => {
      open.options!.listener?.(event);
      if (event.run === open.run?.state.run) open.feed!.add(event);
    });
    this.#open.set(open.run.state.run, open as OpenRun);
    return open as OpenRun;
  }

  async #repeatOutcome(open: OpenRun): Promise<Turn> {
    const { spec, state, lastEvent } = open.run;
    open.options.listener?.(lastEvent);
    if (!open.options.keepOpen) await this.#release(open);
    return { run: state.run, spec, done: Promise.resolve(state.outcome!), wasComplete: true };
  }

  #beginTurn(open: OpenRun, message?: string): Turn {
    const { run, options: { signal } } = open;
    const { stopping } = this.options;
    const stop = new AbortController();
    if (stopping.aborted) stop.abort(stopping.reason);
    const { promise: done, resolve } = Promise.withResolvers<Outcome>();
    const turn = open.turn = { run: run.state.run, spec: run.spec, done, queued: true, stop };
    const stopped = signal ? AbortSignal.any([stop.signal, signal]) : stop.signal;
    const folder = folderOf(this.runtime.host, "run", turn.run);
    resolve(cancellable(folder, stopped, (signal) => this.#takeTurn(open, message, signal)));
    return turn;
  }

  async #takeTurn(open: OpenRun, message: string | undefined, signal: AbortSignal): Promise<Outcome> {
    const { run } = open;
    let hasSlot = false;
    try {
      // A message that must wait is stored now, where a crash cannot lose it and a later one cannot pass it.
      // If calls were left open, the turn itself must store it, since it also closes them.
      if (message && this.#slots.active >= this.#slots.limit && !run.state.calls.length) {
        run.send(message);
        message = undefined;
      }
      // A run that is cancelled while it waits still takes its turn, which stores that and ends.
      hasSlot = await this.#slots.acquire(signal).then(() => true, () => false);
      open.turn!.queued = false;
      let outcome = await run.turn(signal, message);
      // A message came just as the turn was ending.
      while (outcome.status === "completed" && run.state.queued.length) outcome = await run.turn(signal);
      return outcome;
    } finally {
      await (open.options.keepOpen ? Promise.resolve() : this.#release(open)).finally(() => {
        if (hasSlot) this.#slots.release();
        open.turn = undefined;
        open.feed.changed.notify();
      });
    }
  }

  async #release({ run }: OpenRun): Promise<void> {
    await run.close().finally(() => this.#open.delete(run.state.run));
  }

  /** The log cannot tell a run that waits in this process from one that is at work. */
  #withQueueStatus<View extends { run: string; status: RunStatus }>(view: View): View {
    return this.#open.get(view.run)?.turn?.queued ? { ...view, status: "queued", error: undefined } : view;
  }
}
