import { Notifier } from "../util/waiting.ts";
import { Stop } from "./errors.ts";
import type { Usage } from "./protocol/outcome.ts";
import type { Caps } from "./settings.ts";
import { addUsage, formatCost, totalTokens } from "./usage.ts";

/** Replaces a reservation with what the request really used. */
export type Settle = (used: Usage) => void | Promise<void>;

export interface Budget {
  /** Whether reservations matter. If not, nobody need look up a price before a request. */
  readonly capped: boolean;
  /** Waits until the request may start. Throws a `Stop` once a cap is reached. */
  reserve(estimate: Usage, signal: AbortSignal): Promise<Settle>;
}

function isCapped(caps: Caps): boolean {
  return caps.maxCost !== undefined || caps.maxTokens !== undefined;
}

export function capReached(caps: Caps, cost: number, tokens: number): Stop | undefined {
  if (cost >= (caps.maxCost ?? Infinity)) {
    return new Stop("limit", "max_cost", `Spent ${formatCost(cost)} of the $${caps.maxCost} that --max-cost allows.`);
  }
  if (tokens >= (caps.maxTokens ?? Infinity)) {
    return new Stop("limit", "max_tokens", `Used ${tokens} tokens of the ${caps.maxTokens} that --max-tokens allows.`);
  }
}

/** Counts the spend of an agent and all below it, holds it to its caps, and passes it on to the budget above. */
export class BudgetMeter implements Budget {
  readonly #reserved = new Set<{ cost: number; tokens: number }>();
  readonly #settled = new Notifier();
  /** Estimates can be wrong, so no reservation is smaller than the dearest request yet. */
  readonly #dearest = { cost: 0, tokens: 0 };

  /** One request with no price makes the total unknown, and must not lift the cap. */
  #knownCost: number;

  constructor(public spent: Usage, private readonly caps: Caps, private readonly above?: Budget) {
    this.#knownCost = spent.costUsd ?? 0;
  }

  get capped(): boolean {
    return isCapped(this.caps) || (this.above?.capped ?? false);
  }

  async reserve(estimate: Usage, signal: AbortSignal): Promise<Settle> {
    signal.throwIfAborted();
    while (this.#mustWait()) await this.#settled.wait(signal);
    const reservation = { cost: estimate.costUsd ?? 0, tokens: totalTokens(estimate) };
    this.#reserved.add(reservation);
    const release = (): void => {
      this.#reserved.delete(reservation);
      this.#settled.notify();
    };
    const settleAbove = await this.above?.reserve(estimate, signal).catch((error) => {
      release();
      throw error;
    });
    return (used) => {
      this.spent = addUsage(this.spent, used);
      this.#knownCost = this.spent.costUsd ?? this.#knownCost + (used.costUsd ?? 0);
      this.#dearest.cost = Math.max(this.#dearest.cost, used.costUsd ?? 0);
      this.#dearest.tokens = Math.max(this.#dearest.tokens, totalTokens(used));
      release();
      return settleAbove?.(used);
    };
  }

  /** True while the requests in flight might use up what is left. */
  #mustWait(): boolean {
    if (!isCapped(this.caps)) return false;
    let cost = this.spent.costUsd ?? this.#knownCost;
    let tokens = totalTokens(this.spent);
    const stop = capReached(this.caps, cost, tokens);
    if (stop) throw stop;
    for (const reservation of this.#reserved) {
      cost += Math.max(reservation.cost, this.#dearest.cost);
      tokens += Math.max(reservation.tokens, this.#dearest.tokens);
    }
    return capReached(this.caps, cost, tokens) !== undefined;
  }
}
