import type { Agent, AroundVerify } from "../agent/agent.ts";
import { Children, isUnfinished } from "../agent/children.ts";
import { ConcurrencySlot } from "../agent/concurrency-slot.ts";
import { runLoop } from "../agent/loop.ts";
import { abandonCalls } from "../agent/tool-calls.ts";
import { type Budget, BudgetMeter } from "../core/budget.ts";
import { asStop, UsageError } from "../core/errors.ts";
import { FORMAT } from "../core/format.ts";
import type { Project } from "../core/project.ts";
import type { Listener, LiveEvent, StoredEvents } from "../core/protocol/events.ts";
import type { Outcome } from "../core/protocol/outcome.ts";
import type { RunSpec } from "../core/protocol/spec.ts";
import type { RunState } from "../core/state.ts";
import { withTimeout } from "../core/timeout.ts";
import type { RunLog } from "../store/run-log.ts";
import { treeTotals } from "../store/runs.ts";
import type { Runtime } from "./runtime.ts";
import { createSpawner, createTree, type Parent, type RunOpener, type Tree } from "./spawner.ts";
import { WorkspaceManager } from "./workspace.ts";

export interface RunOptions {
  /** Gets this run's events and its sub-agents'. */
  listener?: Listener;
  /** A budget above the run's own: a fleet's, or a parent's. */
  budget?: Budget;
  /** That budget has a cost cap. */
  needsPrice?: boolean;
  aroundVerify?: AroundVerify;
  family?: Parent;
  /** The last step of a turn, before its outcome is stored. */
  conclude?: (outcome: Outcome, run: Run) => Promise<Outcome>;
}

type Ending = Pick<Outcome, "status" | "text" | "output" | "error">;

/** A run that this process holds. It joins the log, the model and the workspace to the loop. */
export class Run {
  readonly workspaces: WorkspaceManager;
  readonly #meter: BudgetMeter;
  readonly #tree: Tree;
  #children?: Children;
  #ending = false;

  constructor(
    private readonly runtime: Runtime,
    private readonly log: RunLog,
    readonly spec: RunSpec,
    origin: Project,
    private readonly options: RunOptions,
    private isNew: boolean,
    private readonly opener: RunOpener,
  ) {
    this.workspaces = new WorkspaceManager(runtime, log, spec, origin, options.family?.inherited);
    const { usage, agents } = treeTotals(runtime.host, log.state);
    if (spec.maxCost !== undefined && usage.costUsd === null) {
      throw new UsageError("--max-cost cannot apply: the cost of this run so far is unknown. Use --max-tokens.");
    }
    this.#meter = new BudgetMeter(usage, spec, options.budget);
    this.#tree = options.family?.tree ?? createTree(spec, agents);
  }

  get state(): RunState {
    return this.log.state;
  }

  /** Whether the turn has taken its last step. What is sent now waits for another turn. */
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
    return withTimeout(cancelled, this.spec.timeoutMs, (signal) => this.#turn(signal, message));
  }

  /** Ends what the run left running, and lets another process take it. */
  async close(): Promise<void> {
    await this.workspaces.close().finally(() => this.log.close());
  }

  async #turn(cancelled: AbortSignal, message: string | undefined): Promise<Outcome> {
    const { family, conclude } = this.options;
    const halted = new AbortController();
    const signal = AbortSignal.any([cancelled, halted.signal]);
    const seat = family && new ConcurrencySlot(this.#tree.seats, signal);
    const agent = this.#agent(signal, (reason) => halted.abort(reason), seat);
    if (!family) this.#tree.projects.clear();

    let ending: Ending;
    this.#ending = false;
    try {
      if (!this.isNew) this.#record("run.resumed", { spec: this.spec, usage: this.#meter.spent });
      this.isNew = false;
      if (message) {
        this.send(message);
        abandonCalls(agent);
      }
      await seat?.take();
      await this.workspaces.settleIn(agent);
      agent.children.resumeAll();
      ending = { status: "completed", ...await runLoop(agent) };
    } catch (error) {
      const text = this.state.queued.length ? "" : this.state.answer?.text;
      ending = stopped(signal.aborted ? signal.reason : error, text);
    }
    this.#ending = true;
    seat?.leave();
    await agent.children.stopAll(family !== undefined && !isUnfinished(ending));
    const outcome = { run: this.state.run, ...ending, steps: this.state.steps, usage: this.#meter.spent };
    const concluded = conclude?.(outcome, this).catch((error) => ({ ...outcome, ...stopped(error, outcome.text) }));
    return this.#finish(await concluded ?? outcome);
  }

  #finish(outcome: Outcome): Outcome {
    try {
      this.#record("run.finished", outcome);
      return this.state.outcome!;
    } catch (error) {
      // The disk has failed. Readers still get a last event, and it does not claim success.
      const failed = { ...outcome, ...stopped(error, outcome.text) };
      this.options.listener?.(this.log.next("run.finished", failed));
      return failed;
    }
  }

  #record<Type extends keyof StoredEvents>(type: Type, data: StoredEvents[Type]): void {
    const event = this.log.append(type, data);
    this.options.listener?.(event);
  }

  #agent(signal: AbortSignal, halt: Agent["halt"], seat: ConcurrencySlot | undefined): Agent {
    const { runtime, log, options, workspaces, state } = this;
    const budget = this.#meter;
    const tree = this.#tree;
    const agent: Agent = {
      state,
      signal,
      budget,
      model: runtime.models.open(this.spec),
      aroundVerify: options.aroundVerify,
      refusedImages: new Set(),
      get workspace() {
        return workspaces.workspace;
      },
      get children() {
        return children;
      },
      halt,
      record: (type, data) => {
        try {
          this.#record(type, data);
        } catch (error) {
          // Calls and children that run beside this one must not go on unrecorded.
          halt(asStop(error));
          throw error;
        }
      },
      announce: (type, data) =>
        options.listener?.({ v: FORMAT, run: state.run, at: new Date().toISOString(), type, data } as LiveEvent),
      warn: (message) => {
        if (!tree.warned.has(message)) this.#record("warning", { message });
        tree.warned.add(message);
      },
      spill: (text) => log.spill(runtime.secrets.redact(text)),
      moveTo: (project) => workspaces.moveTo(project, agent),
    };
    const needsPrice = options.needsPrice || this.spec.maxCost !== undefined;
    const spawner = createSpawner(runtime, agent, workspaces, tree, {
      listener: options.listener,
      budget,
      needsPrice,
    }, this.opener);
    const children = this.#children = new Children(agent, spawner, seat);
    return agent;
  }
}

function stopped(error: unknown, text = ""): Ending {
  const { status, code, message } = asStop(error);
  return { status, text, output: undefined, error: { code, message } };
}
