// The budget of work that was given no cap. It is only a backstop: it stops new requests once it is spent, and unlike a
// cap it shortens no reply and holds no request back.
import { Stop } from "./errors.ts";
import type { Starter } from "./starter.ts";
import { formatCost, type Spend } from "./usage.ts";

/** A number of US dollars, or `none`, which also lifts the default budget. */
export type CostCap = number | "none";

export interface Caps {
  maxCost?: CostCap;
  maxTokens?: number;
}

const RUN_BUDGET = { usd: 20, unpricedTokens: 50_000_000 };
const FLEET_BUDGET = { usd: 100, unpricedTokens: 250_000_000 };

/** It is plain data, so that a queue can carry it. */
export interface DefaultBudget {
  of: "run" | "job" | "fleet";
  /** The run or the fleet that a user resumes to go on. */
  id: string;
  usd: number;
  /** Only the tokens of models without a price count towards this. */
  unpricedTokens: number;
  /** Whether a server holds its client to it. */
  isServers: boolean;
}

/** Returns the default budget of a top-level run or a job, if one applies. `configured` is `maxCost` in `config.json`. */
export function runDefaultBudget(
  starter: Starter,
  run: Caps & { id: string; fleet?: string },
  configured: CostCap = RUN_BUDGET.usd,
): DefaultBudget | undefined {
  if (configured === "none" || !defaultApplies(starter, run)) return undefined;
  return {
    of: run.fleet ? "job" : "run",
    id: run.fleet ?? run.id,
    usd: configured,
    unpricedTokens: RUN_BUDGET.unpricedTokens,
    isServers: starter.role === "server",
  };
}

/** Returns the default budget of a fleet, if one applies. If none does, its jobs are given `maxCost: "none"`. */
export function fleetDefaultBudget(starter: Starter, id: string, caps: Caps): DefaultBudget | undefined {
  if (!defaultApplies(starter, caps)) return undefined;
  return { of: "fleet", id, ...FLEET_BUDGET, isServers: starter.role === "server" };
}

function defaultApplies({ role, namesCap }: Starter, { maxCost, maxTokens }: Caps): boolean {
  if (role === "interactive") return false;
  // A client's cap holds beside the default and not in its place, or a high one would lift it.
  if (role === "server") return !namesCap;
  return maxCost === undefined && maxTokens === undefined;
}

/** Returns the `Stop` for this spend, if it has reached the budget. */
export function defaultBudgetReached(budget: DefaultBudget | undefined, spend: Spend): Stop | undefined {
  if (!budget) return undefined;
  const byDefault = `that a ${budget.of} gets by default`;
  if (spend.cost >= budget.usd) {
    const spent = `Spent ${formatCost(spend.cost)} of the $${budget.usd} ${byDefault}.`;
    return new Stop("limit", "max_cost", `${spent} ${howToRaise(budget, spend)}`);
  }
  if (spend.unpricedTokens >= budget.unpricedTokens) {
    const used = `Used ${spend.unpricedTokens} tokens of the ${budget.unpricedTokens} ${byDefault}`;
    return new Stop("limit", "max_tokens", `${used} where the price is unknown. ${howToRaise(budget, spend)}`);
  }
}

function howToRaise({ of, id, usd, isServers }: DefaultBudget, spend: Spend): string {
  // A job is resumed through its fleet, whose cap must cover the other jobs too.
  const whole = of === "run" ? { ...RUN_BUDGET, usd } : FLEET_BUDGET;
  // A cost cap cannot apply once a part of the cost is unknown.
  const flag = spend.unpricedTokens
    ? `--max-tokens ${2 * Math.max(whole.unpricedTokens, spend.tokens)}`
    : `--max-cost ${Math.max(1, 2 * Math.floor(Math.max(whole.usd, spend.cost)))}`;
  const command = `helix ${of === "run" ? "resume" : "fleet resume"} ${id} ${flag}`;
  return isServers
    ? `A client cannot raise it. Start the server with --max-cost, or run there: ${command}`
    : `--max-cost none lifts it. To raise it, run: ${command}`;
}
