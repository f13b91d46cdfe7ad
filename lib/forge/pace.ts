// Keeps the requests to one forge within its limits.
import { formatDuration } from "../util/duration.ts";
import { Gate, parseRetryAfter } from "../util/gate.ts";
import { Semaphore, sleep } from "../util/waiting.ts";
import { ForgeError } from "./error.ts";
import type { ConnectOptions } from "./forge.ts";

const MAX_CONCURRENT = 8;
/** GitHub asks for at least this pause after a refusal that names none. */
const DEFAULT_PAUSE_MS = 60_000;
const MIN_PAUSE_MS = 1000;
/** Published limits renew within an hour, so a longer pause is reported as a failure. */
const MAX_PAUSE_MS = 2 * 3_600_000;
/** A request fails once it has been refused this many times while no other request succeeded. */
const MAX_REFUSALS = 10;
/** A shorter wait is not worth a message. */
const QUIET_WAIT_MS = 500;

/** A published limit on the requests within any span of time. */
export interface Quota {
  limit: number;
  perMs: number;
  /** What it counts, in the plural, for messages. */
  unit: string;
  /** Picks the requests that count, by `METHOD path`. */
  counts: RegExp;
  /** They also go one at a time, in order, and their short waits are not announced. */
  isSerial?: boolean;
}

export class RateLimitError extends ForgeError {
  readonly pauseMs: number;

  constructor(message: string, status: number, pauseMs = DEFAULT_PAUSE_MS) {
    super(message, status);
    this.pauseMs = Math.max(pauseMs, MIN_PAUSE_MS);
  }
}

/** Returns how long a response asks for no more requests, if it does. */
export function pauseOf(headers: Headers): number | undefined {
  const retryAfter = parseRetryAfter(headers.get("retry-after"));
  if (retryAfter !== undefined) return retryAfter;
  const header = (name: string): string | null =>
    headers.get(`x-ratelimit-${name}`) ?? headers.get(`ratelimit-${name}`);
  const reset = Number(header("reset"));
  if (header("remaining") !== "0" || !reset) return undefined;
  return Math.max(0, reset * 1000 - serverTime(headers)) + MIN_PAUSE_MS;
}

/** Returns the forge's own time, since this machine's clock may differ from it. */
export function serverTime(headers: Headers): number {
  return Date.parse(headers.get("date") ?? "") || Date.now();
}

/** One is shared by all connections to a forge. */
export class Pace {
  readonly #gate = new Gate(MAX_CONCURRENT, (error) => ({ rateLimited: error instanceof RateLimitError }));
  /** For each quota, the times of the requests that still count towards it. */
  readonly #sent: Map<Quota, number[]>;
  /** When the last wait that each listener was told of will end. */
  readonly #announced = new WeakMap<object, number>();
  readonly #serial = new Semaphore(1);
  /** How many requests are open, or wait at the gate. */
  #inGate = 0;

  constructor(private readonly host: string, quotas: Quota[]) {
    this.#sent = new Map(quotas.map((quota) => [quota, []]));
  }

  /** Holds back every request to this forge. */
  pause(ms: number): void {
    if (ms <= MAX_PAUSE_MS) this.#gate.pause(ms);
  }

  /**
   * Runs `send` when the limits allow it, and again after each `RateLimitError`. `request` is `METHOD path`.
   * `confirm` runs after the waits, which can be long. It may send reads, and throws to call the request off.
   */
  async run<T>(
    request: string,
    options: ConnectOptions,
    send: () => Promise<T>,
    confirm?: () => Promise<void>,
  ): Promise<T> {
    const quotas = [...this.#sent].filter(([quota]) => quota.counts.test(request));
    const sendInTime = async (): Promise<T> => {
      await this.#takeQuotas(quotas, options);
      if (confirm) await this.#waitOutPause(options).then(confirm);
      return await this.#passGate(options, send);
    };
    const isSerial = quotas.some(([quota]) => quota.isSerial);
    for (let refusals = 1, successes = this.#gate.successes;; refusals++) {
      try {
        return await (isSerial ? this.#serial.use(options.signal, sendInTime) : sendInTime());
      } catch (error) {
        if (!(error instanceof RateLimitError)) throw error;
        if (successes !== this.#gate.successes) [refusals, successes] = [1, this.#gate.successes];
        if (refusals < MAX_REFUSALS && error.pauseMs <= MAX_PAUSE_MS) continue;
        throw new ForgeError(`${error.message} (it asks for a wait of ${formatDuration(error.pauseMs)})`, error.status);
      }
    }
  }

  #waitOutPause(options: ConnectOptions): Promise<void> {
    this.#announcePause(options);
    return this.#gate.waitOutPause(options.signal);
  }

  #announcePause(options: ConnectOptions): void {
    this.#announce(options, this.#gate.pauseLeftMs, "has asked helix to slow down");
  }

  async #passGate<T>(options: ConnectOptions, send: () => Promise<T>): Promise<T> {
    this.#announcePause(options);
    this.#inGate++;
    try {
      return await this.#gate.run(options.signal, send);
    } finally {
      // This answer may have begun a pause for requests that were already waiting.
      if (--this.#inGate && !options.signal.aborted) this.#announcePause(options);
    }
  }

  /** Waits outside the gate, so that requests which no full quota counts go on meanwhile. */
  async #takeQuotas(counting: [Quota, number[]][], options: ConnectOptions): Promise<void> {
    for (;;) {
      const now = performance.now();
      const [latest] = counting
        .map(([quota, times]) => ({ quota, freeAt: (times.at(-quota.limit) ?? -Infinity) + quota.perMs }))
        .sort((a, b) => b.freeAt - a.freeAt || 0);
      if (!latest || latest.freeAt <= now) break;
      const { quota: { limit, unit, perMs, isSerial }, freeAt } = latest;
      if (!isSerial) this.#announce(options, freeAt - now, `allows ${limit} ${unit} in ${formatDuration(perMs)}`);
      await sleep(Math.ceil(freeAt - now), options.signal);
    }
    for (const [{ limit }, times] of counting) {
      if (times.push(performance.now() + this.#gate.pauseLeftMs) > limit) times.shift();
    }
  }

  /** Tells of a wait once, however many requests share it. */
  #announce({ onWait }: ConnectOptions, ms: number, why: string): void {
    const until = performance.now() + ms;
    if (!onWait || ms < QUIET_WAIT_MS || until - (this.#announced.get(onWait) ?? -Infinity) < QUIET_WAIT_MS) return;
    this.#announced.set(onWait, until);
    onWait(`${this.host} ${why}. Waiting ${formatDuration(Math.ceil(ms / 1000) * 1000)}.`);
  }
}
