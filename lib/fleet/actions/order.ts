// Writes the orders that workers carry out, from a fleet's plan and its jobs' state.
import { costCapOf } from "../../core/budget.ts";
import { fleetDefaultBudget } from "../../core/default-budget.ts";
import { withoutCredentials } from "../../core/secrets.ts";
import type { FleetContext } from "../context.ts";
import { heldTo } from "../job/evidence.ts";
import { type Effort, isPushed, type Job, type Request, type Start } from "../job/job.ts";
import { planFor, setupOf } from "../job/planned.ts";
import type { Source } from "../repos/sources.ts";
import type { JobOrder, OrderHead } from "../work/order.ts";

const OTHERS_COMMITS = "People have pushed commits of their own to this branch. Keep those, even beyond the task.";

export function orderHead(context: FleetContext, slug: string, { roundNumber, tries }: Effort): OrderHead {
  const { runtime, log, plan, usesForge } = context;
  // The fleet's one budget enforces these two.
  const { maxCost: _cost, maxTokens: _tokens, ...settings } = plan.settings;
  // A job has a default budget only where its fleet has one.
  const hasDefault = fleetDefaultBudget(runtime.starter, log.id, plan.settings) !== undefined;
  return {
    fleet: log.id,
    uid: plan.uid,
    slug,
    roundNumber,
    tries,
    needsPrice: costCapOf(plan.settings) !== undefined,
    usesForge,
    files: plan.files,
    settings: { ...settings, maxCost: hasDefault ? undefined : "none" },
  };
}

export function jobOrder(context: FleetContext, job: Job, source: Source, start: Start, request: Request): JobOrder {
  const { slug, repo, dir, steps, steps: { task, when, script, test, verify, accept, judge } } = job.plan;
  const head = orderHead({ ...context, plan: planFor(context.plan, job.plan) }, slug, job);
  const setup = setupOf(steps);
  const order: JobOrder = {
    ...head,
    settings: { ...head.settings, test: test || undefined, verify, accept, judge },
    heldTo: heldTo(steps),
    name: job.name,
    repo: withoutCredentials(repo),
    checkout: source.git.dir,
    remote: source.remote,
    depth: source.depth,
    base: start.branch.base,
    branch: start.branch.name,
    dir,
    task,
    when,
    setup: setup && context.limitSetup(setup),
    script,
    revert: job.plan.revert?.commit,
  };
  if (request.cause === "first" || request.cause === "redo") {
    // Where the tests are waived, nothing would hold a learnt script.
    const learnt = context.plan.learn && (test || verify) && task === context.plan.task &&
      context.log.state.learning.script;
    const first = learnt
      ? { ...order, script: learnt, learnt: true, taught: context.log.state.learning.taught }
      : order;
    const base = start.merge ?? order.base;
    return request.cause === "first" ? first : { ...first, base, round: { start: base, redo: true } };
  }
  const { message, withoutModel } = request;
  const isUnpushed = job.delivery.is === "local";
  const { run, asked = [] } = job.summary;
  const round = {
    start: start.commit,
    merge: start.merge,
    message,
    withoutModel,
    prove: request.cause === "prove" || undefined,
    run,
    isUnpushed,
    asked: isShared(job, start) ? [...asked, OTHERS_COMMITS] : asked,
  };
  return { ...order, round };
}

/** Tells whether a round builds on commits that helix did not make. */
export function isShared({ delivery }: Job, start: Start): boolean {
  return isPushed(delivery) && (delivery.hasOthersCommits || start.commit !== delivery.commit);
}
