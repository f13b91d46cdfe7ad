import type { Semaphore } from "../util/waiting.ts";

/** A sub-agent's share of `--concurrency`. */
export class ConcurrencySlot {
  #held = false;
  #lent = 0;
  #taking?: Promise<void>;

  constructor(private readonly seats: Semaphore, private readonly signal: AbortSignal) {}

  async take(): Promise<void> {
    if (this.#held) return;
    await (this.#taking ??= this.seats.acquire(this.signal).then(() => {
      this.#held = true;
      this.#taking = undefined;
      // Another wait began while this was queued.
      if (this.#lent) this.leave();
    }));
  }

  leave(): void {
    if (this.#held) this.seats.release();
    this.#held = false;
  }

  async lendDuring(waiting: Promise<unknown>): Promise<void> {
    this.#lent++;
    this.leave();
    await waiting.finally(() => this.#lent--);
    if (!this.#lent) await this.take();
  }
}
