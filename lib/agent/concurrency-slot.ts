import type { Semaphore } from "../util/waiting.ts";

/** Holds one sub-agent's place among those that `--concurrency` lets work at once. */
export class ConcurrencySlot {
  #held = false;
  /** How many waits are under way. The slot is free for others while there are any. */
  #waits = 0;
  #taking?: Promise<void>;

  constructor(private readonly slots: Semaphore, private readonly signal: AbortSignal) {}

  async take(): Promise<void> {
    if (this.#held) return;
    await (this.#taking ??= this.slots.acquire(this.signal).then(() => {
      this.#held = true;
      this.#taking = undefined;
      // The agent began to wait for a child while it was queued, so it does not need the slot yet.
      if (this.#waits) this.release();
    }));
  }

  release(): void {
    if (this.#held) this.slots.release();
    this.#held = false;
  }

  /** Releases the slot until `waiting` settles, and then takes one again. */
  async releaseDuring(waiting: Promise<unknown>): Promise<void> {
    this.#waits++;
    this.release();
    await waiting.finally(() => this.#waits--);
    if (!this.#waits) await this.take();
  }
}
