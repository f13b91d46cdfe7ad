// Paces the requests that one process sends to one host.
import { Notifier, orAbort, Semaphore, sleep } from "./waiting.ts";

/** After this long without a rate limit, every success raises the concurrency limit. */
const CALM_MS = 10_000;
/** The gap between the first two requests after a pause. Each later gap is shorter by `GAP_DECAY`. */
const FIRST_GAP_MS = 100;
const GAP_DECAY = 0.9;
const MIN_GAP_MS = 5;

/** What a failed request says about the load on its host. */
export interface Backpressure {
  /** The host refused the request for being one too many, so fewer should be open at once. */
  rateLimited?: boolean;
  /** The host asked for no requests for this long. */
  pauseMs?: number;
}

/**
 * Limits the requests open at one host, and makes all of them wait when the host asks one to.
 * The limit falls on a rate limit and rises again with successes. Retrying is left to the caller.
 */
export class Gate {
  readonly #slots: Semaphore;
  /** Lets requests start one at a time, in order of arrival. */
  readonly #starts = new Semaphore(1);
  /** One promise for each request that holds a slot, which resolves to whether it succeeded. */
  readonly #open = new Set<Promise<boolean>>();
  readonly #succeeded = new Notifier();
  #pausedUntil = 0;
  #nextStart = 0;
  #gapMs = 0;
  #limitedAt = -Infinity;
  #successes = 0;
  #successesAtThisLimit = 0;

  /** `backpressureOf` reads the errors that requests throw. */
  constructor(
    private readonly maxConcurrent: number,
    private readonly backpressureOf: (error: unknown) => Backpressure | undefined,
  ) {
    this.#slots = new Semaphore(maxConcurrent);
  }

  /** How many requests have succeeded so far. */
  get successes(): number {
    return this.#successes;
  }

  /** How long the current pause has left to run, or 0. */
  get pauseLeftMs(): number {
    return Math.max(0, this.#pausedUntil - performance.now());
  }

  /** Runs `request` once there is a free slot and no pause. */
  run<T>(signal: AbortSignal, request: () => Promise<T>): Promise<T> {
    return this.#slots.use(signal, async () => {
      const succeeded = Promise.withResolvers<boolean>();
      this.#open.add(succeeded.promise);
      try {
        await this.#starts.use(signal, () => this.#waitToStart(signal));
        const result = await request();
        this.#noteSuccess();
        succeeded.resolve(true);
        return result;
      } catch (error) {
        const { rateLimited, pauseMs } = this.backpressureOf(error) ?? {};
        if (rateLimited) this.#lowerLimit();
        if (pauseMs) this.pause(pauseMs);
        succeeded.resolve(false);
        throw error;
      } finally {
        this.#open.delete(succeeded.promise);
      }
    });
  }

  /** Starts no request for `ms`, and then starts them gradually. Requests that have started go on. */
  pause(ms: number): void {
    this.#pausedUntil = Math.max(this.#pausedUntil, performance.now() + ms);
    this.#gapMs = FIRST_GAP_MS;
  }

  /** Waits out a pause that began after `run` let a request in, for one that has waited for something else since. */
  async waitOutPause(signal: AbortSignal): Promise<void> {
    if (this.pauseLeftMs) await this.#starts.use(signal, () => this.#waitToStart(signal));
  }

  /** Waits until one of the requests now open succeeds, or all of them have failed. */
  async waitForOpenRequests(signal: AbortSignal): Promise<void> {
    const open = [...this.#open];
    const firstSuccess = new Promise((resolve) => open.forEach(async (succeeded) => await succeeded && resolve(true)));
    await orAbort(Promise.race([firstSuccess, Promise.all(open)]), signal);
  }

  /** Waits until the next request succeeds. */
  waitForSuccess(signal: AbortSignal): Promise<void> {
    return this.#succeeded.wait(signal);
  }

  async #waitToStart(signal: AbortSignal): Promise<void> {
    const remaining = (): number => Math.max(this.#pausedUntil, this.#nextStart) - performance.now();
    while (remaining() > 0) await sleep(Math.ceil(remaining()), signal);
    this.#nextStart = performance.now() + this.#gapMs;
    this.#gapMs = this.#gapMs > MIN_GAP_MS ? this.#gapMs * GAP_DECAY : 0;
  }

  /** The host is coping with the other open requests, so their number becomes the limit. */
  #lowerLimit(): void {
    this.#slots.limit = Math.max(1, Math.min(this.#slots.limit, this.#slots.active - 1));
    this.#limitedAt = performance.now();
    this.#successesAtThisLimit = 0;
  }

  #noteSuccess(): void {
    this.#successes++;
    this.#succeeded.notify();
    const calm = performance.now() - this.#limitedAt > CALM_MS;
    if (!calm && ++this.#successesAtThisLimit < 2 * this.#slots.limit) return;
    this.#successesAtThisLimit = 0;
    this.#slots.limit = Math.min(this.maxConcurrent, this.#slots.limit + 1);
  }
}

/** Reads a `Retry-After` value, which is a number of seconds or a date, as milliseconds from now. */
export function parseRetryAfter(value: string | null | undefined): number | undefined {
  const ms = [parseFloat(value ?? "") * 1000, Date.parse(value ?? "") - Date.now()].find(Number.isFinite);
  return ms === undefined ? undefined : Math.max(0, ms);
}
