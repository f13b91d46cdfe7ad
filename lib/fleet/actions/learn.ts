// Learns a fleet's script from the jobs that agents have changed. The work itself is in work/learner.ts.
import { isTemporary } from "../../core/error-codes.ts";
import { Stop } from "../../core/errors.ts";
import { clip, plural } from "../../util/text.ts";
import type { FleetContext } from "../context.ts";
import { changeOf, type Committed, isPushed, type Job } from "../job/job.ts";
import { LEARNER_SLUG, type LearnOrder } from "../work/order.ts";
import { MAX_DIFF_CHARS } from "../work/prompts.ts";
import { type Outline, outlineOf, widestOf } from "../work/shape.ts";
import { jobOrder, orderHead } from "./order.ts";

/** Returns a job's commit if it shows, and only shows, how an agent did the fleet's present task. */
export function exampleIn({ plan }: FleetContext, job: Job): Committed | undefined {
  const { work, delivery, summary: { run, task, commits } } = job;
  const hasOnlyOwnWork = run && work.is === "done" && (!isPushed(delivery) || commits === 1);
  return hasOnlyOwnWork && task === plan.task ? changeOf(job) : undefined;
}

/** Stores a script that passed, or that there is none. Throws a `Stop` if a resume should try again. */
export async function learnScript(context: FleetContext): Promise<void> {
  const { log, plan: { task = "", learn }, watcher, signal } = context;
  const found = [...log.state.jobs.values()].flatMap((job) => {
    const change = exampleIn(context, job);
    return change ? { job, change } : [];
  }).slice(0, learn);
  const message = `The rest wait while a script is learnt from ${plural(found.length, "job")}.`;
  log.record("fleet.waiting", { waiting: { reason: "learning", message } });
  log.record("learning.started", {});
  const described = await Promise.all(found.map(({ job, change }) => describeExample(context, job, change)));
  const examples = described.map(({ shape: _, ...example }) => example);
  const order = { ...orderHead(context, LEARNER_SLUG, log.state.learning), task, examples };
  const workers = await context.workers.get(log);
  const { status, text, error } = await workers.run(order, {
    doing: (what) => watcher.doing?.("(learning)", what),
    spent: (run, usage) => log.record("learning.spent", { run, usage }),
    warn: (message) => watcher.warn?.(message),
  }, signal);

  if (error && isTemporary(error)) throw new Stop(status, error.code, `The script is not learnt yet. ${error.message}`);
  log.record("learning.finished", {
    script: !error && text || null,
    taught: widestOf(described.map(({ shape }) => shape)),
    error,
  });
  log.record("fleet.waiting", { waiting: null });
  if (error) watcher.warn?.(`No script could be learnt, so agents do the rest. ${error.message}`);
  await workers.forget(LEARNER_SLUG);
}

async function describeExample(
  context: FleetContext,
  job: Job,
  { branch, commit }: Committed,
): Promise<LearnOrder["examples"][number] & Outline> {
  const source = await context.sources.open(job.plan);
  const compare = ["diff-tree", "-r", "--no-ext-diff", "--no-textconv", branch.base, commit];
  return {
    order: jobOrder(context, job, source, { branch, commit: branch.base }, { cause: "first" }),
    diff: clip(await source.git.text([...compare, "--patch", "-M"]), MAX_DIFF_CHARS, "\n…\n"),
    paths: await source.git.paths([...compare, "--name-only", "-z"]),
    ...await outlineOf(source.git, branch.base, commit),
  };
}
