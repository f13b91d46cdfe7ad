// This folder carries out one run: it joins a log, a model, a workspace and sub-agents to the agent's loop.
// start.ts opens a run, and `Run` takes its turns.
import type { Agent } from "../agent/agent.ts";
import { Children, isUnfinished } from "../agent/children.ts";
import { ConcurrencySlot } from "../agent/concurrency-slot.ts";
import { runLoop } from "../agent/loop.ts";
import { abandonCalls } from "../agent/tool-calls.ts";
import { BudgetMeter, costCapOf } from "../core/budget.ts";
import { runDefaultBudget } from "../core/default-budget.ts";
import { asStop, UsageError } from "../core/errors.ts";
import { FORMAT } from "../core/format.ts";
import type { Project } from "../core/project.ts";
import type { LiveEvent, LiveEvents, StoredEvent, StoredEvents } from "../core/protocol/events.ts";
import type { Outcome } from "../core/protocol/outcome.ts";
import type { RunSpec } from "../core/protocol/spec.ts";
import { StreamRedactor } from "../core/secrets.ts";
import type { RunState } from "../core/state.ts";
import { type Deadline, withTimeout } from "../core/timeout.ts";
import type { RunLog } from "../store/run-log.ts";
import { treeTotals } from "../store/runs.ts";
import { attempt } from "../util/errors.ts";
import { AgentTree } from "./agent-tree.ts";
import { examineRun } from "./examine.ts";
import { handoverOf } from "./handover.ts";
import type { OpenedRun, RunOpener, RunOptions } from "./run-options.ts";
import type { Runtime } from "./runtime.ts";
import { RunSpawner, type SpawnerContext } from "./spawner.ts";
import { takeBackAfterKills, UserFolders } from "./user-folders.ts";
import { WorkspaceManager } from "./workspace-manager.ts";

interface RunParts {
  runtime: Runtime;
  opener: RunOpener;
  log: RunLog;
  /** The spec in force. */
  spec: RunSpec;
  /** For a resumed run: the spec without the limits of the process that resumes it. */
  specToStore?: RunSpec;
  project: Project;
  options: RunOptions;
}

const DELTAS = ["reasoning.delta", "text.delta"] as const;

type Delta = typeof DELTAS[number];
type Ending = Pick<Outcome, "status" | "text" | "output" | "error">;

/** A run whose log this process has locked. */
export class Run implements OpenedRun {
  readonly workspaces: WorkspaceManager;
  readonly #meter: BudgetMeter;
  readonly #tree: AgentTree;
  /** Only the top-level run has them. Its sub-agents reach them through the tree. */
  readonly #folders?: UserFolders;
  /** Holds back streamed text that may be the start of a secret. */
  readonly #streamed: Record<Delta, StreamRedactor>;
  readonly #stepsWhenOpened: number;
  #children?: Children;
  #isFirstTurn: boolean;
  #ending = false;

  constructor(private readonly parts: RunParts) {
    const { runtime, log, spec, project, options } = parts;
    const { usage, usages, agents } = treeTotals(runtime.host, log.state);
    if (costCapOf(spec) !== undefined && usage.costUsd === null) {
      throw new UsageError("--max-cost cannot apply: the cost of this run so far is unknown. Use --max-tokens.");
    }
    // A sub-agent spends from the top-level run's default budget.
    const byDefault = options.parent
      ? undefined
      : runDefaultBudget(runtime.starter, { ...spec, id: log.id }, runtime.config.maxCost);
    this.#meter = new BudgetMeter(usages, spec, options.budget, byDefault);
    this.#folders = options.parent || spec.fleet ? undefined : new UserFolders(runtime.host, log.state, spec);
    this.#tree = options.parent?.tree ?? new AgentTree(log.id, spec, agents, this.#folders);
    const shared = { tree: this.#tree, inherited: options.parent?.inherited, clientServers: options.mcpServers };
    this.workspaces = new WorkspaceManager(runtime, log, spec, project, shared);
    this.#stepsWhenOpened = log.state.steps;
    this.#streamed = {
      "reasoning.delta": new StreamRedactor(runtime.secrets),
      "text.delta": new StreamRedactor(runtime.secrets),
    };
    this.#isFirstTurn = !parts.specToStore;
  }

  get spec(): RunSpec {
    return this.parts.spec;
  }

  get state(): RunState {
    return this.parts.log.state;
  }

  get lastEvent(): StoredEvent {
    return this.parts.log.last;
  }

  /** Whether the turn has taken its last step. A message that is sent now waits for another turn. */
  get ending(): boolean {
    return this.#ending;
  }

  /** Stores a message, which the model reads before its next step. `call` is the parent's call that sends it. */
  send(text: string, call?: string): void {
    if (call && this.state.steeredBy.has(call)) return;
    this.#record("message.queued", { text, call });
    this.#children?.wake();
  }

  /** Runs until the model's answer is accepted or something stops it. Never throws: the outcome says how it went. */
  turn(cancelled: AbortSignal, message?: string): Promise<Outcome> {
    return withTimeout(
      cancelled,
      this.spec.timeoutMs,
      (signal, deadline) => this.#turn(signal, message, this.parts.options.deadline ?? deadline),
    );
  }

  /** Ends what the run left running, and lets another process take it. */
  async close(): Promise<void> {
    const { log, options } = this.parts;
    try {
      await this.workspaces.close();
      // The log must end with the turn's outcome, so these are only shown.
      for (const message of await this.#folders?.close() ?? []) options.listener?.(log.next("warning", { message }));
    } finally {
      log.close();
    }
  }

  async #turn(cancelled: AbortSignal, message: string | undefined, deadline?: Deadline): Promise<Outcome> {
    const { options: { parent, conclude }, specToStore = this.spec } = this.parts;
    const halted = new AbortController();
    const signal = AbortSignal.any([cancelled, halted.signal]);
    const slot = parent && new ConcurrencySlot(this.#tree.slots, signal);
    const { agent, children } = this.#createAgent(signal, (reason) => halted.abort(reason), slot, deadline);
    if (!parent) this.#tree.startTurn();

    let ending: Ending;
    this.#ending = false;
    try {
      if (!this.#isFirstTurn) this.#record("run.resumed", { spec: specToStore, usage: this.#meter.spent });
      this.#isFirstTurn = false;
      if (message) {
        this.send(message);
        abandonCalls(agent);
      }
      if (!parent) { for (const notice of await takeBackAfterKills(this.parts.runtime.host)) agent.warn(notice); }
      await slot?.take();
      await this.workspaces.refresh(agent);
      children.resumeAll();
      ending = { status: "completed", ...await runLoop(agent) };
    } catch (error) {
      const text = this.state.queued.length ? "" : this.state.answer?.text;
      ending = stopped(signal.aborted ? signal.reason : error, text);
    }
    this.#ending = true;
    slot?.release();
    await children.stopAll(parent !== undefined && !isUnfinished(ending));
    const changed = await this.#endWriting(ending.status === "completed", cancelled);
    const { state } = this;
    const handover = parent && ending.status !== "completed" ? handoverOf(this.parts.runtime.host, state) : undefined;
    const outcome = { run: state.run, ...ending, steps: state.steps, usage: this.#meter.spent, handover, ...changed };
    const concluded = conclude?.(outcome, this).catch((error) => ({ ...outcome, ...stopped(error, outcome.text) }));
    return this.#finish(await concluded ?? outcome);
  }

  /** Ends the turn's work in the user's folders, and returns the files that the run has changed. */
  async #endWriting(accepted: boolean, cancelled: AbortSignal): Promise<Pick<Outcome, "changed" | "changedCount">> {
    const folders = this.#folders;
    if (!folders) return {};
    const { keepOpen = false } = this.parts.options;
    if (folders.isInUse && !keepOpen) await this.workspaces.close().catch(() => {});
    const isBusy = keepOpen && Boolean(this.workspaces.current?.shell.busy);
    const { notices, ...changed } = await folders.endTurn({ accepted, isBusy }, cancelled);
    // If the log cannot be written, the outcome says so.
    for (const message of notices) attempt(() => this.#record("warning", { message }));
    return changed;
  }

  #finish(outcome: Outcome): Outcome {
    try {
      this.#record("run.finished", outcome);
      return this.state.outcome!;
    } catch (error) {
      // The log cannot be written. Listeners still get a last event, which reports that failure.
      const event = this.parts.log.next("run.finished", { ...outcome, ...stopped(error, outcome.text) });
      this.parts.options.listener?.(event);
      return event.data as Outcome;
    }
  }

  #record<Type extends keyof StoredEvents>(type: Type, data: StoredEvents[Type]): void {
    if (type === "model.replied") { for (const delta of DELTAS) this.#showText(delta, this.#streamed[delta].flush()); }
    const event = this.parts.log.append(type, data);
    this.parts.options.listener?.(event);
  }

  #announce<Type extends keyof LiveEvents>(type: Type, data: LiveEvents[Type]): void {
    if ("text" in data) return this.#showText(type as Delta, this.#streamed[type as Delta].push(data.text));
    // The text that was held back belongs to an attempt that has failed.
    for (const delta of DELTAS) this.#streamed[delta].flush();
    this.#show(type, this.parts.runtime.secrets.redactAll(data));
  }

  #showText(type: Delta, text: string): void {
    if (text) this.#show(type, { text });
  }

  #show<Type extends keyof LiveEvents>(type: Type, data: LiveEvents[Type]): void {
    const event = { v: FORMAT, run: this.state.run, at: new Date().toISOString(), type, data };
    this.parts.options.listener?.(event as LiveEvent);
  }

  #createAgent(
    signal: AbortSignal,
    halt: Agent["halt"],
    slot?: ConcurrencySlot,
    deadline?: Deadline,
  ): { agent: Agent; children: Children } {
    const { runtime, opener, log, spec, options } = this.parts;
    const { workspaces } = this;
    const budget = this.#meter;
    const tree = this.#tree;
    const agent: Agent = {
      state: this.state,
      rootRun: tree.root,
      startsSession: !options.parent && this.state.steps === this.#stepsWhenOpened,
      settings: spec,
      signal,
      budget,
      deadline,
      model: runtime.models.open(spec),
      secrets: runtime.secrets,
      aroundVerify: options.aroundVerify,
      checks: options.checks ?? { first: [], last: [] },
      beforeWrite: async (place) => await tree.folders?.beforeWrite(place, spec.addDirs, signal),
      examine: () => options.examine?.(workspaces.mayStillWrite) ?? examineRun(context),
      refusedImages: new Set(),
      get workspace() {
        return workspaces.current;
      },
      get children() {
        return children;
      },
      halt,
      record: (type, data) => {
        try {
          this.#record(type, data);
        } catch (error) {
          // Stop the calls and children that run in parallel too, since nothing that they do could be recorded.
          halt(asStop(error));
          throw error;
        }
      },
      announce: (type, data) => this.#announce(type, data),
      warn: (message) => {
        if (!tree.warned.has(message)) this.#record("warning", { message });
        tree.warned.add(message);
      },
      spill: (text) => log.spill(text, workspaces.outputDir),
      moveTo: (project) => workspaces.moveTo(project, agent),
    };
    const needsPrice = options.needsPrice || costCapOf(spec) !== undefined;
    const childOptions = { listener: options.listener, budget, needsPrice, deadline };
    const context: SpawnerContext = { runtime, opener, parent: agent, workspaces, tree, options: childOptions };
    const spawner = new RunSpawner(context);
    const children = this.#children = new Children(agent, spawner, slot);
    return { agent, children };
  }
}

function stopped(error: unknown, text = ""): Ending {
  const { status, code, message } = asStop(error);
  return { status, text, output: undefined, error: { code, message } };
}
