// Tells when the fleet's budget leaves a job nothing to do. The workers enforce the budget itself.
import { capReached } from "../../core/budget.ts";
import { defaultBudgetReached, fleetDefaultBudget } from "../../core/default-budget.ts";
import type { Stop } from "../../core/errors.ts";
import { spendOf } from "../../core/usage.ts";
import type { FleetContext } from "../context.ts";
import { fleetUsages } from "../job/fleet.ts";
import { type Job, roundOf } from "../job/job.ts";

export function budgetReached({ runtime, log, plan: { settings } }: FleetContext): Stop | undefined {
  const spend = spendOf(fleetUsages(log.state));
  return capReached(settings, spend.cost, spend.tokens) ??
    defaultBudgetReached(fleetDefaultBudget(runtime.starter, log.id, settings), spend);
}

/** Tells whether the budget is spent, and the job has neither a script nor earlier work that could end without a model. */
export function lacksBudget({ overBudget, log, plan }: FleetContext, job: Job): boolean {
  const round = overBudget && roundOf(job);
  if (!round) return false;
  if (round.request.cause !== "first") return Boolean(round.request.message) && round.phase === "new";
  return !job.summary.run && !job.plan.steps.script && !(plan.learn && log.state.learning.script);
}
