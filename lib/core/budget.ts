import { Notifier } from "../util/waiting.ts";
import { type Caps, type DefaultBudget, defaultBudgetReached } from "./default-budget.ts";
import { Stop } from "./errors.ts";
import type { Usage } from "./protocol/outcome.ts";
import { addUsage, formatCost, NO_USAGE, type Spend, spendOf, totalTokens } from "./usage.ts";

/** Replaces a reservation with what the request really used. */
export type Settle = (used: Usage) => void | Promise<void>;

/** How much of one limit remains. */
export interface Allowance {
  unit: "steps" | "usd" | "tokens" | "ms";
  left: number;
  total: number;
  /** Set for the default budget, which the model hears of only when that is the limit which is near. */
  isDefault?: boolean;
}

export interface Budget {
  /** Returns what remains of each cap, where that is known without waiting. */
  allowances?(): Allowance[];
  /** Whether a cap applies, besides a default budget. Without one, a request needs no estimate and no limit on its reply. */
  isCapped(signal: AbortSignal): Promise<boolean>;
  /**
   * Reserves the most that a request can use, once the spend and the other reservations are below every cap.
   * A cap is therefore passed by one request at most. Throws a `Stop` if the spend has reached a cap
   * or a default budget.
   */
  reserve(estimate: Usage, signal: AbortSignal): Promise<Settle>;
}

/** Returns the cap in US dollars, if there is one. */
export function costCapOf({ maxCost }: Caps): number | undefined {
  return maxCost === "none" ? undefined : maxCost;
}

function hasCap(caps: Caps): boolean {
  return costCapOf(caps) !== undefined || caps.maxTokens !== undefined;
}

/** Returns the `Stop` for the first cap that this spend has reached, if it has reached any. */
export function capReached(caps: Caps, cost: number, tokens: number): Stop | undefined {
  if (cost >= (costCapOf(caps) ?? Infinity)) {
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
  /** The most that one request has used. A server may count more than it was sent, so no reservation counts for less than this. */
  readonly #largest = { cost: 0, tokens: 0 };

  #spend: Spend;
  spent: Usage;

  /** `before` is what was spent earlier. Given run by run, one whose cost is unknown does not hide the others' cost. */
  constructor(
    before: Usage | Usage[],
    private readonly caps: Caps,
    private readonly parent?: Budget,
    private readonly byDefault?: DefaultBudget,
  ) {
    const usages = [before].flat();
    this.spent = usages.reduce(addUsage, NO_USAGE);
    this.#spend = spendOf(usages);
  }

  async isCapped(signal: AbortSignal): Promise<boolean> {
    return hasCap(this.caps) || (await this.parent?.isCapped(signal) ?? false);
  }

  allowances(): Allowance[] {
    const { cost, tokens, unpricedTokens } = this.#spend;
    const own: Allowance[] = [];
    const add = (unit: Allowance["unit"], total: number | undefined, used: number, isDefault?: boolean): void => {
      if (total) own.push({ unit, left: total - used, total, isDefault });
    };
    add("usd", costCapOf(this.caps), cost);
    add("tokens", this.caps.maxTokens, tokens);
    add("usd", this.byDefault?.usd, cost, true);
    add("tokens", this.byDefault?.unpricedTokens, unpricedTokens, true);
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
      this.#spend = spendOf([used], this.#spend);
      this.#largest.cost = Math.max(this.#largest.cost, used.costUsd ?? 0);
      this.#largest.tokens = Math.max(this.#largest.tokens, totalTokens(used));
      release();
      return settleParent?.(used);
    };
  }

  /** Returns true while the requests in flight might use up what is left of a cap. Throws if nothing is left. */
  #mustWait(): boolean {
    let { cost, tokens } = this.#spend;
    const stop = capReached(this.caps, cost, tokens) ?? defaultBudgetReached(this.byDefault, this.#spend);
    if (stop) throw stop;
    if (!hasCap(this.caps)) return false;
    for (const reservation of this.#reserved) {
      cost += Math.max(reservation.cost, this.#largest.cost);
      tokens += Math.max(reservation.tokens, this.#largest.tokens);
    }
    return capReached(this.caps, cost, tokens) !== undefined;
  }
}
