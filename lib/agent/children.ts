// Starts, waits for, steers and cancels one agent's sub-agents.
import { asStop, Stop } from "../core/errors.ts";
import { describeOutcome } from "../core/outcome.ts";
import type { ChildPlan } from "../core/protocol/events.ts";
import type { Outcome } from "../core/protocol/outcome.ts";
import { DEFAULTS } from "../core/settings.ts";
import type { Child } from "../core/state.ts";
import type { SpawnRequest } from "../core/tool.ts";
import { NO_USAGE } from "../core/usage.ts";
import { unknownAmong } from "../util/suggest.ts";
import { orAbort } from "../util/waiting.ts";
import type { Agent, Delegation } from "./agent.ts";
import type { ConcurrencySlot } from "./concurrency-slot.ts";
import { truncate } from "./truncate.ts";

/** Creates the runs of sub-agents. The runtime implements it. */
export interface Spawner {
  /** How many sub-agents the whole tree has had. */
  readonly tree: { agents: number };
  /** Checks a request and turns it into a plan. What it throws goes to the model. */
  plan(request: SpawnRequest, run: string): Promise<ChildPlan>;
  /** Starts a child, or resumes it from its log. */
  launch(child: Child, signal: AbortSignal): Launched;
}

export interface Launched {
  outcome: Promise<Outcome>;
  /** Sends the child a message. Returns false if it will take no more steps. */
  steer(text: string, call?: string): Promise<boolean>;
}

interface Live extends Pick<Launched, "steer"> {
  done: Promise<void>;
  cancel(reason: Stop): void;
}

const BY_PARENT = "cancelled_by_parent";
const PARENT_ENDED = "parent_ended";

/** Manages an agent's sub-agents during one turn. */
export class Children implements Delegation {
  readonly #live = new Map<string, Live>();
  readonly #spawning = new Set<Promise<string>>();
  #woken?: PromiseWithResolvers<void>;
  /** A shared limit or a storage failure that stopped a child. It stops the parent too, and a resume continues both. */
  #sharedStop?: Stop;
  readonly #onAbort = (): void => this.#cancelAll(asStop(this.agent.signal.reason));

  constructor(
    private readonly agent: Agent,
    private readonly spawner: Spawner,
    private readonly slot?: ConcurrencySlot,
  ) {
    agent.signal.addEventListener("abort", this.#onAbort);
  }

  get running(): boolean {
    return this.#live.size > 0;
  }

  resumeAll(): void {
    this.agent.signal.throwIfAborted();
    for (const child of this.agent.state.children.values()) if (!child.outcome) this.#launch(child);
  }

  spawn(request: SpawnRequest, call: string): Promise<string> {
    const spawning = this.#spawn(request, call).finally(() => this.#spawning.delete(spawning));
    this.#spawning.add(spawning);
    return spawning;
  }

  async waitForSpawns(): Promise<void> {
    await Promise.allSettled(this.#spawning);
    // Release the concurrency slot for a moment, or an agent that only polls would starve its queued children.
    if (this.running) await this.#wait(Promise.resolve());
  }

  async outcomeOf(run: string): Promise<Outcome> {
    const live = this.#live.get(run);
    if (live) await this.#wait(live.done);
    const { outcome } = this.agent.state.children.get(run)!;
    if (!outcome) throw this.#sharedStop ?? this.agent.signal.reason;
    return outcome;
  }

  /** Waits until every child has ended, or until `wake` is called. */
  async waitForAll(): Promise<void> {
    const all = Promise.all(this.#live.values().map((live) => live.done));
    this.#woken = Promise.withResolvers();
    if (this.running) await this.#wait(Promise.race([all, this.#woken.promise]));
    if (this.#sharedStop) throw this.#sharedStop;
  }

  /** Ends `waitForAll` early, since a message has come that may be about the children. */
  wake(): void {
    this.#woken?.resolve();
  }

  async steer(run: string, message: string, call?: string): Promise<void> {
    if (await this.#find(run)?.steer(message, call)) return;
    throw new Error(`${run} has ended, so it will not read this. Spawn another.`);
  }

  cancel(run: string): void {
    this.#find(run)?.cancel(new Stop("cancelled", BY_PARENT, "Its parent cancelled it."));
  }

  deliverResults(): void {
    for (const { run, outcome, reported } of this.agent.state.children.values()) {
      if (!outcome || reported) continue;
      this.agent.record("user.message", {
        text: truncate(this.agent, { text: describeOutcome(outcome) }),
        source: "agents",
        reported: [run],
      });
    }
  }

  /** Cancels the children that still run. A resume continues them, unless they are stopped `permanently`. */
  async stopAll(permanently: boolean): Promise<void> {
    // A combined signal with a listener is never collected, and would keep the whole run in a server's memory.
    this.agent.signal.removeEventListener("abort", this.#onAbort);
    this.#cancelAll(new Stop("cancelled", permanently ? BY_PARENT : PARENT_ENDED, "Its parent's turn ended."));
    await Promise.all(this.#live.values().map((child) => child.done));
  }

  #cancelAll(reason: Stop): void {
    // When the parent fails, its children are marked as cancelled, since a resume never continues a failed child.
    const theirs = reason.status === "failed" ? new Stop("cancelled", PARENT_ENDED, reason.message) : reason;
    for (const child of this.#live.values()) child.cancel(theirs);
  }

  async #spawn(request: SpawnRequest, call: string): Promise<string> {
    const { state, settings, signal } = this.agent;
    const earlier = state.children.values().find((child) => child.call === call);
    if (earlier) return earlier.run;

    const { tree } = this.spawner;
    const most = settings.maxAgents ?? DEFAULTS.maxAgents;
    if (tree.agents >= most) {
      throw new Error(`The run has had the ${most} sub-agents that --max-agents allows. Do this yourself.`);
    }
    const run = `${state.run.slice(0, 150)}.${++tree.agents}-${crypto.randomUUID().slice(0, 4)}`;
    try {
      this.agent.record("agent.spawned", { run, call, task: request.task, ...await this.spawner.plan(request, run) });
    } catch (error) {
      tree.agents--;
      throw error;
    }
    signal.throwIfAborted();
    this.#launch(state.children.get(run)!);
    return run;
  }

  /** Returns the running child with this id, or undefined if it has ended. Throws if there never was one. */
  #find(run: string): Live | undefined {
    const { children } = this.agent.state;
    if (!children.has(run)) throw new Error(unknownAmong("sub-agent", run, [...children.keys()]));
    return this.#live.get(run);
  }

  /** Releases the concurrency slot while waiting, to avoid deadlock. */
  async #wait(event: Promise<unknown>): Promise<void> {
    const waiting = orAbort(event, this.agent.signal);
    await (this.slot?.releaseDuring(waiting) ?? waiting);
  }

  #launch(child: Child): void {
    const own = new AbortController();
    const { outcome, steer } = this.spawner.launch(child, own.signal);
    const done = outcome
      .catch((error): Outcome => {
        const { status, code, message } = asStop(error);
        return { run: child.run, status, text: "", error: { code, message }, steps: 0, usage: NO_USAGE };
      })
      .then((ended) => this.#settle(ended))
      .catch((error) => {
        this.#sharedStop = asStop(error);
        // At a limit the other children may finish their requests, since those are paid for already.
        if (this.#sharedStop.status === "failed") this.agent.halt(this.#sharedStop);
      })
      .finally(() => this.#live.delete(child.run));
    this.#live.set(child.run, { done, steer, cancel: (reason) => own.abort(reason) });
  }

  #settle(outcome: Outcome): void {
    if (!isUnfinished(outcome)) return this.agent.record("agent.settled", outcome);
    const { status, error } = outcome;
    if (status !== "cancelled") throw new Stop(status as "failed" | "limit", error!.code, error!.message);
  }
}

/** Tells whether a child was stopped along with its whole tree, in which case a resume continues it. */
export function isUnfinished({ status, error }: Pick<Outcome, "status" | "error">): boolean {
  if (status === "cancelled") return error?.code !== BY_PARENT;
  return status === "limit" ? error?.code !== "max_steps" : error?.code === "storage";
}
