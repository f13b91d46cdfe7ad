import { Stop } from "../core/errors.ts";
import { ModelError } from "../core/model.ts";
import { sleep } from "../util/waiting.ts";
import type { Agent } from "./agent.ts";

const FIRST_DELAY_MS = 500;
const MAX_DELAY_MS = 30_000;
const FAILURE_GROWTH = 2;
/** With this growth, the default number of retries outlasts a limit that is counted by the minute. */
const RATE_LIMIT_GROWTH = 3;
/** A request that is still refused after this long, while others get replies, has met a limit of its own. */
const MAX_BUSY_MS = 60 * 60_000;
/** Empty replies are paid for, and asking again seldom helps. */
const MAX_EMPTY_RETRIES = 2;

/** Decides whether one model request gets another attempt, and waits until it is due. */
export class Retries {
  readonly #startedAt = Date.now();
  #attempts = 0;
  /** Failures that count against `maxRetries`, other than rate limits. */
  #failures = 0;
  #empties = 0;
  /** Rate limits since the provider last replied to any request. */
  #rateLimits = 0;
  #successesSeen: number;

  constructor(private readonly agent: Agent) {
    this.#successesSeen = agent.model.gate.successes;
  }

  /** Waits for the next attempt after an error, or throws the error if there is to be none. */
  async afterError(error: unknown): Promise<void> {
    if (!(error instanceof ModelError && error.retryable)) throw error;
    const isRateLimit = error.code === "rate_limited";
    if (isRateLimit) await this.#countRateLimit();
    else this.#failures++;
    if (this.#usedUp) throw error;
    const ownMs = isRateLimit
      ? backoffMs(RATE_LIMIT_GROWTH, this.#rateLimits)
      : backoffMs(FAILURE_GROWTH, this.#failures);
    const askedMs = error.retryAfterMs;
    await this.#wait(error.message, askedMs === undefined ? ownMs : askedMs + Math.random() * 100);
  }

  /** Waits for the next attempt after an empty reply, or throws if there is to be none. */
  async afterEmptyReply(): Promise<void> {
    this.#failures++;
    // The gate counted the empty reply as a success, but it was not another request's.
    this.#successesSeen++;
    if (this.#usedUp || ++this.#empties > MAX_EMPTY_RETRIES) {
      throw new Stop("failed", "empty_reply", "The model's reply was empty.");
    }
    await this.#wait("The reply was empty.", backoffMs(FAILURE_GROWTH, this.#failures));
  }

  get #usedUp(): boolean {
    return this.#failures + this.#rateLimits > this.agent.model.maxRetries;
  }

  /** Counts a rate limit, unless other requests get replies. Then the provider is only busy, and waiting will do. */
  async #countRateLimit(): Promise<void> {
    const { model: { gate }, signal } = this.agent;
    this.#rateLimits++;
    if (Date.now() - this.#startedAt > MAX_BUSY_MS) return;
    // A reply can take minutes, so those still on their way are awaited before giving up.
    if (this.#usedUp && gate.successes === this.#successesSeen) await gate.waitForOpenRequests(signal);
    if (gate.successes > this.#successesSeen) this.#rateLimits = 0;
    this.#successesSeen = gate.successes;
  }

  async #wait(reason: string, delayMs: number): Promise<void> {
    this.agent.announce("model.retrying", { attempt: ++this.#attempts, delayMs: Math.round(delayMs), reason });
    await sleep(delayMs, this.agent.signal);
  }
}

/** Returns the delay after this many failures. Jitter keeps agents that failed together from retrying together. */
function backoffMs(growth: number, failures: number): number {
  return Math.min(MAX_DELAY_MS, FIRST_DELAY_MS * growth ** Math.max(0, failures - 1)) * (0.75 + Math.random() / 2);
}
