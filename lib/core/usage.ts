import type { Usage } from "./protocol/outcome.ts";

export const NO_USAGE: Usage = { inputTokens: 0, outputTokens: 0, cachedTokens: 0, costUsd: 0 };

export function addUsage(a: Usage, b: Usage): Usage {
  return {
    inputTokens: a.inputTokens + b.inputTokens,
    outputTokens: a.outputTokens + b.outputTokens,
    cachedTokens: a.cachedTokens + b.cachedTokens,
    costUsd: a.costUsd === null || b.costUsd === null ? null : addCost(a.costUsd, b.costUsd),
  };
}

export function totalTokens(usage: Usage): number {
  return usage.inputTokens + usage.outputTokens;
}

/** What a budget counts. Unlike a sum of usages, it keeps the cost that is known when a part of it is not. */
export interface Spend {
  cost: number;
  tokens: number;
  /** Those of `tokens` whose price is unknown. */
  unpricedTokens: number;
}

export function spendOf(usages: Usage[], before: Spend = { cost: 0, tokens: 0, unpricedTokens: 0 }): Spend {
  return usages.reduce((sum, usage) => ({
    cost: addCost(sum.cost, usage.costUsd ?? 0),
    tokens: sum.tokens + totalTokens(usage),
    unpricedTokens: sum.unpricedTokens + (usage.costUsd === null ? totalTokens(usage) : 0),
  }), before);
}

/** The sum is rounded, so that it prints as 0.0003 and not 0.00030000000000000003. */
function addCost(a: number, b: number): number {
  return Math.round((a + b) * 1e12) / 1e12;
}

export function formatCost(costUsd: number | null): string {
  return costUsd === null ? "cost unknown" : `$${costUsd.toFixed(costUsd < 1 ? 4 : 2)}`;
}
