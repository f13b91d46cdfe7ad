import { ModelError } from "../core/model.ts";
import { Semaphore } from "../util/waiting.ts";

/** After this long without a 429, the limit widens quickly again. */
const CALM_MS = 10_000;

/** Bounds the requests open at one provider. It narrows on 429 and widens again with each success. */
export class Limiter {
  readonly #slots: Semaphore;
  #refusedAt = -Infinity;
  #successes = 0;

  constructor(private readonly widest: number) {
    this.#slots = new Semaphore(widest);
  }

  run<T>(signal: AbortSignal, request: () => Promise<T>): Promise<T> {
    return this.#slots.use(signal, async () => {
      try {
        const result = await request();
        this.#widen();
        return result;
      } catch (error) {
        if (error instanceof ModelError && error.code === "rate_limited") this.#narrow();
        throw error;
      }
    });
  }

  /** The provider is coping with the other open requests, and no more. */
  #narrow(): void {
    this.#slots.limit = Math.max(1, Math.min(this.#slots.limit, this.#slots.active - 1));
    this.#refusedAt = performance.now();
    this.#successes = 0;
  }

  #widen(): void {
    const calm = performance.now() - this.#refusedAt > CALM_MS;
    if (!calm && ++this.#successes < 2 * this.#slots.limit) return;
    this.#successes = 0;
    this.#slots.limit = Math.min(this.widest, this.#slots.limit + 1);
  }
}
