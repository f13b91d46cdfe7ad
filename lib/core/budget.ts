import { Notifier } from "../util/waiting.ts";
import { Stop } from "./errors.ts";
import type { Usage } from "./protocol/outcome.ts";
import type { Caps } from "./settings.ts";
import { addUsage, formatCost, totalTokens } from "./usage.ts";

/** Replaces a reservation with what the request really used. */
export type Settle = (used: Usage) => void | Promise<void>;

/** How much of one limit remains. */
export interface Allowance {
  unit: "steps" | "usd" | "tokens" | "ms";
  left: number;
  total: number;
}

export interface Budget {
  /** Returns what remains of each cap, where that is known without waiting. */
  allowances?(): Allowance[];
  /** Whether any cap applies. Without one, a request needs no estimate and no limit on its reply. */
  readonly capped: boolean;
  /**
   * Reserves the most that a request can use, once the spend and the other reservations are below every cap.
   * A cap is therefore passed by one request at most. Throws a `Stop` if the spend has reached a cap.
   */
  reserve(estimate: Usage, signal: AbortSignal): Promise<Settle>;
}

function isCapped(caps: Caps): boolean {
  return caps.maxCost !== undefined || caps.maxTokens !== undefined;
}

/** Returns the `Stop` for the first cap that this spend has reached, if it has reached any. */
export function capReached(caps: Caps, cost: number, tokens: number): Stop | undefined {
  if (cost >= (caps.maxCost ?? Infinity)) {
    return new Stop("limit", "max_cost", `Spent ${formatCost(cost)} of the $${caps.maxCost} that --max-cost allows.`);
  }
  if (tokens >= (caps.maxTokens ?? Infinity)) {
    return new Stop("limit", "max_tokens", `Used ${tokens} tokens of the ${caps.maxTokens} that --max-tokens allows.`);
  }
}

/** Counts the spend of an agent and its sub-agents, enforces its caps, and passes the spend on to the parent budget. */
export class BudgetMeter implements Budget {
  readonly #reserved = new Set<{ cost: number; tokens: number }>();
  readonly #settled = new Notifier();
  /** The most that one request has used. Estimates can be too low, so no reservation counts for less than this. */
  readonly #largest = { cost: 0, tokens: 0 };

  /** The cost of the requests that had a price. One without makes the total unknown, which must not lift the cap. */
  #knownCost: number;

  constructor(public spent: Usage, private readonly caps: Caps, private readonly parent?: Budget) {
    this.#knownCost = spent.costUsd ?? 0;
  }

  get capped(): boolean {
    return isCapped(this.caps) || (this.parent?.capped ?? false);
  }

  allowances(): Allowance[] {
    const { maxCost, maxTokens } = this.caps;
    const own: Allowance[] = [];
    if (maxCost) own.push({ unit: "usd", left: maxCost - this.#knownCost, total: maxCost });
    if (maxTokens) own.push({ unit: "tokens", left: maxTokens - totalTokens(this.spent), total: maxTokens });
    return [...own, ...this.parent?.allowances?.() ?? []];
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
    const settleParent = await this.parent?.reserve(estimate, signal).catch((error) => {
      release();
      throw error;
    });
    return (used) => {
      this.spent = addUsage(this.spent, used);
      this.#knownCost = this.spent.costUsd ?? this.#knownCost + (used.costUsd ?? 0);
      this.#largest.cost = Math.max(this.#largest.cost, used.costUsd ?? 0);
      this.#largest.tokens = Math.max(this.#largest.tokens, totalTokens(used));
      release();
      return settleParent?.(used);
    };
  }

  /** Returns true while the requests in flight might use up what is left. */
  #mustWait(): boolean {
    if (!isCapped(this.caps)) return false;
    let cost = this.spent.costUsd ?? this.#knownCost;
    let tokens = totalTokens(this.spent);
    const stop = capReached(this.caps, cost, tokens);
    if (stop) throw stop;
    for (const reservation of this.#reserved) {
      cost += Math.max(reservation.cost, this.#largest.cost);
      tokens += Math.max(reservation.tokens, this.#largest.tokens);
    }
    return capReached(this.caps, cost, tokens) !== undefined;
  }
}
