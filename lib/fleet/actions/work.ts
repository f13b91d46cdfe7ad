// Does a round's work: has it prepared, has a worker carry it out, and has its commit made.
import type { FleetContext } from "../context.ts";
import { isInFirstRound, pullOf, roundOf, statusOf } from "../job/job.ts";
import { startOfMerge } from "../repos/landed.ts";
import type { JobWatcher } from "../work/order.ts";
import type { ActionDefinition } from "./action.ts";
import { lacksBudget } from "./budget.ts";
import { commit } from "./commit.ts";
import { stopRound } from "./failures.ts";
import { jobOrder } from "./order.ts";
import { forkPointOf, prepare } from "./prepare.ts";
import { needOfRound } from "./round.ts";

export const work: ActionDefinition<"work"> = {
  lane: "work",
  part: "round",
  needs: needOfRound,
  async run(context, job, { round }, visit) {
    const { log, sources, gitSlots, signal } = context;
    const { name } = job;
    // With nothing left to spend, fetching and setting up would only waste time.
    if (lacksBudget(context, job)) throw context.overBudget;
    const workers = await context.workers.get(log);
    await gitSlots.use(signal, () => prepare(context, job, round));
    visit.isAdopted = isInFirstRound(job) && pullOf(log.job(name)) !== undefined;
    const prepared = roundOf(log.job(name));
    if (prepared?.phase !== "prepared") return;

    const source = await sources.open(job.plan);
    const order = jobOrder(context, log.job(name), source, prepared.start, prepared.request);
    if (order.round && !order.round.redo) {
      order.base = await forkPointOf(context, log.job(name), source, prepared.start);
    }
    order.settings.timeoutMs = visit.timeoutMs ?? order.settings.timeoutMs;
    if (job.plan.revert) order.revertTo = await startOfMerge(sources, job.plan, job.plan.revert);
    const result = await workers.run(order, watcherFor(context, name), signal);
    const isRedo = prepared.request.cause === "redo";
    // A redo that is skipped leaves nothing of the change.
    if (result.status === "done" || isRedo && result.status === "skipped") {
      await commit(context, name, source, prepared, result);
    } else if (isRedo && result.status === "waiting") {
      context.watcher.note?.(name, "Its when has said not yet, so the next apply does it again.");
      log.record("round.dropped", { name });
    } else if (result.status === "skipped") log.record("job.skipped", { name });
    else if (result.status === "waiting") log.record("job.postponed", { name, until: "when" });
    else {
      const { status, error, run, text, clone } = result;
      return stopRound(context, { name, status, error, run, text, clone }, visit);
    }
    if (!roundOf(log.job(name))) await workers.forget(job.plan.slug);
  },
};

function watcherFor({ log, watcher }: FleetContext, name: string): JobWatcher {
  return {
    doing: (what) => {
      if (statusOf(log.job(name)) === "queued") log.record("job.started", { name });
      watcher.doing?.(name, what);
    },
    spent: (run, usage) => log.record("job.spent", { name, run, usage }),
    warn: (message) => watcher.warn?.(message),
  };
}
