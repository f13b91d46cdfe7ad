// Learns a fleet's script from the jobs that agents have changed. The work itself is in work/learner.ts.
import { Stop } from "../../core/errors.ts";
import { clip, plural } from "../../util/text.ts";
import type { FleetContext } from "../context.ts";
import { isTemporary } from "../job/decide.ts";
import { jobOrder, orderHead, sharesTask } from "./order.ts";
import type { JobStop } from "../protocol/job.ts";
import type { JobPlan } from "../protocol/plan.ts";
import { LEARNER_SLUG, type LearnOrder } from "../work/order.ts";
import { MAX_DIFF_CHARS } from "../work/prompts.ts";

export function isLearning({ plan, log }: FleetContext): boolean {
  return Boolean(plan.learn) && log.state.learning.script === undefined;
}

/** Tells whether a job's commit shows, and only shows, how an agent did the fleet's present task. */
export function isExample(context: FleetContext, job: JobPlan): boolean {
  const { status, run, task, round, pushed, rounds } = context.log.job(job);
  const hasOnlyOwnWork = run && !round && (!pushed || rounds === 1);
  return status === "changed" && Boolean(hasOnlyOwnWork) &&
    (task ? task === context.plan.task : sharesTask(context, job));
}

/** Stores a script that passed, or that there is none. Throws a `Stop` if a resume should try again. */
export async function learnScript(context: FleetContext): Promise<void> {
  const { log, plan, watcher, signal } = context;
  const jobs = plan.jobs.filter((job) => isExample(context, job)).slice(0, plan.learn);
  const message = `The rest wait while a script is learnt from ${plural(jobs.length, "job")}.`;
  log.record("fleet.waiting", { waiting: { reason: "learning", message } });
  log.record("learning.started", {});
  const { attempt, serial } = log.state.learning;
  const examples = await Promise.all(jobs.map((job) => exampleOf(context, job)));
  const order = { ...orderHead(context), slug: LEARNER_SLUG, attempt, serial, task: plan.task!, examples };
  const workers = await context.workers.get(context);
  const { status, text, error } = await workers.run(order, {
    doing: (what) => watcher.doing?.("(learning)", what),
    spent: (run, usage) => log.record("learning.spent", { run, usage }),
    warn: (message) => watcher.warn?.(message),
  }, signal);

  if (error && isTemporary({ status, error } as JobStop)) {
    throw new Stop(status as Stop["status"], error.code, `The script is not learnt yet. ${error.message}`);
  }
  log.record("learning.finished", { script: error ? null : text! });
  log.record("fleet.waiting", { waiting: null });
  if (error) watcher.warn?.(`No script could be learnt, so agents do the rest. ${error.message}`);
  await workers.forget(LEARNER_SLUG);
}

async function exampleOf(context: FleetContext, job: JobPlan): Promise<LearnOrder["examples"][number]> {
  const { base, commit } = context.log.job(job);
  const source = await context.sources.open(job);
  const compare = ["diff-tree", "-r", "--no-ext-diff", "--no-textconv", base!, commit!];
  return {
    order: jobOrder(context, job, source),
    diff: clip(await source.git.text([...compare, "--patch", "-M"]), MAX_DIFF_CHARS, "\n…\n"),
    paths: await source.git.paths([...compare, "--name-only", "-z"]),
  };
}
