import { Stop } from "../core/errors.ts";
import { ModelError } from "../core/model.ts";
import { sleep } from "../util/waiting.ts";
import type { Agent } from "./agent.ts";

const FIRST_DELAY_MS = 500;
const MAX_DELAY_MS = 30_000;
/** Empty replies are paid for, and asking again seldom helps. */
const MAX_EMPTY_RETRIES = 2;

/** Decides whether one model request gets another attempt, and waits until it is due. */
export class Retries {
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
    if (error.code === "rate_limited") await this.#countRateLimit();
    else this.#failures++;
    if (this.#usedUp) throw error;
    await this.#wait(error.message, error.retryAfterMs);
  }

  /** Waits for the next attempt after an empty reply, or throws if there is to be none. */
  async afterEmptyReply(): Promise<void> {
    this.#failures++;
    this.#successesSeen++;
    if (this.#usedUp || ++this.#empties > MAX_EMPTY_RETRIES) {
      throw new Stop("failed", "empty_reply", "The model's reply was empty.");
    }
    await this.#wait("The reply was empty.");
  }

  get #usedUp(): boolean {
    return this.#failures + this.#rateLimits > this.agent.model.maxRetries;
  }

  /** While other requests get replies, the provider is only busy, and this request's turn will come. */
  async #countRateLimit(): Promise<void> {
    const { model: { gate }, signal } = this.agent;
    this.#rateLimits++;
    // A reply can take minutes, so those still on their way are awaited before giving up.
    if (this.#usedUp && gate.successes === this.#successesSeen) await gate.waitForOpenRequests(signal);
    if (gate.successes > this.#successesSeen) this.#rateLimits = 0;
    this.#successesSeen = gate.successes;
  }

  async #wait(reason: string, askedMs?: number): Promise<void> {
    const backoff = Math.min(MAX_DELAY_MS, FIRST_DELAY_MS * 2 ** Math.max(0, this.#failures + this.#rateLimits - 1));
    const delayMs = Math.round(askedMs === undefined ? backoff * (0.5 + Math.random()) : askedMs + Math.random() * 100);
    this.agent.announce("model.retrying", { attempt: ++this.#attempts, delayMs, reason });
    await sleep(delayMs, this.agent.signal);
  }
}
