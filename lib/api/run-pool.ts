import { UsageError } from "../core/errors.ts";
import type { Listener, LiveEvent } from "../core/protocol/events.ts";
import type { Outcome } from "../core/protocol/outcome.ts";
import type { Run } from "../runtime/run.ts";
import { Notifier, Semaphore } from "../util/waiting.ts";

/** A run that this server holds. */
export interface HeldRun {
  run: Run;
  queued: boolean;
  done: Promise<Outcome>;
  stop: AbortController;
  feed: Feed;
}

/** What event streams follow. All readers share it, so a slow one costs nothing. */
export interface Feed {
  changed: Notifier;
  /** The live events since the last stored one. */
  live: LiveEvent[];
}

/** The server's runs: so many at work, so many more waiting, and no others kept in memory. */
export class RunPool {
  readonly #held = new Map<string, HeldRun>();
  readonly #slots: Semaphore;
  #admitted = 0;

  constructor(maxRuns: number, private readonly maxQueued: number, private readonly stopping: AbortSignal) {
    this.#slots = new Semaphore(maxRuns);
  }

  get(id: string): HeldRun | undefined {
    return this.#held.get(id);
  }

  /** Queues a turn of the run that `open` gives. */
  async admit(open: (listener: Listener) => Promise<Run>, message?: string): Promise<HeldRun> {
    if (this.stopping.aborted) throw new UsageError("The server is stopping.", "busy");
    if (this.#admitted >= this.#slots.limit + this.maxQueued) {
      throw new UsageError("The queue of runs is full. Try again later.", "busy");
    }
    this.#admitted++;
    const feed: Feed = { changed: new Notifier(), live: [] };
    const run = await open((event) => {
      if (this.#held.get(event.run)?.feed !== feed) return;
      if (event.seq === undefined) feed.live.push(event);
      else feed.live = [];
      feed.changed.notify();
    }).catch((error) => {
      this.#admitted--;
      throw error;
    });

    const stop = new AbortController();
    if (this.stopping.aborted) stop.abort(this.stopping.reason);
    const { promise: done, resolve } = Promise.withResolvers<Outcome>();
    const held = { run, queued: true, done, feed, stop };
    this.#held.set(run.state.run, held);
    resolve(this.#work(held, message));
    // Not every caller waits for it.
    done.catch(() => {});
    return held;
  }

  /** Each run stores that it was stopped, and can be resumed. */
  async stopAll(): Promise<void> {
    while (this.#held.size) {
      for (const held of this.#held.values()) held.stop.abort(this.stopping.reason);
      await Promise.allSettled(this.#held.values().map((held) => held.done));
    }
  }

  async #work(held: HeldRun, message: string | undefined): Promise<Outcome> {
    const { run, stop: { signal } } = held;
    let seated = false;
    try {
      // A message that must wait is stored now, where a crash cannot lose it and a later one cannot pass it.
      // Only the turn can do so for one that also drops the calls that were left open.
      if (message && this.#slots.active >= this.#slots.limit && !run.state.calls.length) {
        run.send(message);
        message = undefined;
      }
      // A run that is cancelled while it waits still takes its turn, which stores that and ends.
      seated = await this.#slots.acquire(signal).then(() => true, () => false);
      held.queued = false;
      let outcome = await run.turn(signal, message);
      // A message came just as the turn was ending.
      while (outcome.status === "completed" && run.state.queued.length) outcome = await run.turn(signal);
      return outcome;
    } finally {
      await run.close().finally(() => {
        if (seated) this.#slots.release();
        this.#admitted--;
        this.#held.delete(run.state.run);
        held.feed.changed.notify();
      });
    }
  }
}
