// Writes the orders that workers carry out, from a fleet's plan and its jobs' state.
import { costCapOf } from "../../core/budget.ts";
import { withoutCredentials } from "../../core/secrets.ts";
import type { FleetContext } from "../context.ts";
import { stepsOf } from "../plan/plan.ts";
import type { JobPlan } from "../protocol/plan.ts";
import type { Source } from "../repos/sources.ts";
import type { JobOrder, OrderHead } from "../work/order.ts";

export function orderHead({ log, plan, usesForge }: FleetContext): Omit<OrderHead, "slug" | "attempt" | "serial"> {
  // The fleet's one budget enforces these two.
  const { maxCost: _cost, maxTokens: _tokens, ...settings } = plan.settings;
  const { uid, files } = plan;
  const needsPrice = costCapOf(plan.settings) !== undefined;
  return { fleet: log.id, uid, needsPrice, usesForge: usesForge || undefined, files, settings };
}

export function jobOrder(context: FleetContext, job: JobPlan, { git, remote, depth }: Source): JobOrder {
  const { attempt, serial, base, branch, round, run, pushed, commit } = context.log.job(job);
  const { task, when, setup, script, verify } = stepsOf(context.plan, job);
  const head = orderHead(context);
  const order = {
    ...{ ...head, slug: job.slug, attempt, serial, settings: { ...head.settings, verify } },
    ...{ name: job.name, repo: withoutCredentials(job.repo), checkout: git.dir, remote, depth },
    ...{ base: base!, branch: branch!, dir: job.dir, task, when, setup, script },
  };
  if (!round) return { ...order, ...learntScriptFor(context, job) };
  const { start, merge, message, withoutModel } = round;
  const isUnpushed = Boolean(commit && !pushed);
  return { ...order, round: { start: start!, merge, message, withoutModel, run: run ?? undefined, isUnpushed } };
}

/** Tells whether a job does the fleet's own task, and so can teach a script, or use one. */
export function sharesTask({ plan }: FleetContext, job: JobPlan): boolean {
  return stepsOf(plan, job).task === plan.task;
}

function learntScriptFor(context: FleetContext, job: JobPlan): Pick<JobOrder, "script" | "learnt"> | undefined {
  const { script } = context.log.state.learning;
  return context.plan.learn && script && sharesTask(context, job) ? { script, learnt: true } : undefined;
}
