// Does a round's work: fixes where it starts, has a worker carry it out, and makes the commit.
import { Failure } from "../../core/errors.ts";
import { importChanges } from "../../git/changes.ts";
import { commitTree, whyBranchIsHeld } from "../../git/commits.ts";
import type { FleetContext } from "../context.ts";
import { commitMessageOf, subjectOf } from "../job/commit-message.ts";
import {
  type Branch,
  isPushed,
  type Job,
  pullOf,
  type Round,
  roundOf,
  type Start,
  statusOf,
  wantedDelivery,
} from "../job/job.ts";
import { planFor } from "../job/planned.ts";
import type { RoundResult } from "../protocol/job.ts";
import { adoptBranch, adoptPull, jobTrailer, recoverPull } from "../pulls/adopt.ts";
import { JobPull } from "../pulls/job-pull.ts";
import type { Source } from "../repos/sources.ts";
import { requireWritable } from "../repos/writable.ts";
import type { JobResult, JobWatcher } from "../work/order.ts";
import type { ActionDefinition } from "./action.ts";
import { lacksBudget } from "./budget.ts";
import { recordFailure, stopRound } from "./failures.ts";
import { isShared, jobOrder } from "./order.ts";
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
    // The first round has no branch yet, unless it is taken up again.
    const branch = round.request.cause === "first" ? undefined : job.delivery.branch;
    await gitSlots.use(
      signal,
      () => branch ? prepareLater(context, job, round, branch) : prepareFirst(context, job, round),
    );
    const prepared = roundOf(log.job(name));
    if (prepared?.phase !== "prepared") return;

    const source = await sources.open(job.plan);
    const order = jobOrder(context, log.job(name), source, prepared.start, prepared.request);
    if (order.round && !order.round.redo) {
      order.base = await forkPointOf(context, log.job(name), source, prepared.start);
    }
    order.settings.timeoutMs = visit.timeoutMs ?? order.settings.timeoutMs;
    const result = await workers.run(order, watcherFor(context, name), signal);
    if (result.status === "done") await commit(context, name, source, prepared, result);
    else if (result.status === "skipped") log.record("job.skipped", { name });
    else if (result.status === "waiting") log.record("job.postponed", { name, until: "when" });
    else {
      const { status, error, run, text, clone } = result;
      return stopRound(context, { name, status, error, run, text, clone }, visit);
    }
    if (!roundOf(log.job(name))) await workers.forget(job.plan.slug);
  },
};

/** Settles where the job starts, before any model is called, unless the forge has its work already. */
async function prepareFirst(context: FleetContext, job: Job, { start }: Round): Promise<void> {
  const { log, sources } = context;
  const { name, plan, plan: { branch } } = job;
  if (await adoptPull(context, job)) return readAdopted(context, log.job(name));
  const source = await sources.open(plan);
  try {
    await sources.requireFree(source, branch);
  } catch (error) {
    const isTaken = error instanceof Failure && error.code === "branch_exists";
    if (isTaken && await adoptBranch(context, job, source)) return;
    throw error;
  }
  const { base, baseBranch } = start?.branch ?? await sources.baseOf(source, plan.ref);
  if (wantedDelivery(job).push) await requireWritable(context, plan, branch, base);
  log.record("job.prepared", { name, branch, base, baseBranch });
}

/** An open pull request is read at once, so that the report is true. */
async function readAdopted(context: FleetContext, job: Job): Promise<void> {
  const pull = pullOf(job);
  if (pull?.state !== "open") return;
  await new JobPull(context, job, pull).read().catch((error) => recordFailure(context, job.name, "pull", error));
}

async function prepareLater(context: FleetContext, job: Job, round: Round, branch: Branch): Promise<void> {
  const { log, sources } = context;
  const { name, plan, delivery } = job;
  const pull = await recoverPull(context, job);
  const source = await sources.open(plan);
  const held = delivery.is === "local" && await whyBranchIsHeld(source.git, branch.name, delivery.commit);
  if (held) throw new Failure("branch_moved", held);
  if (delivery.is === "none") await sources.requireFree(source, branch.name);
  const own = delivery.is === "none" ? branch.base : delivery.commit;
  const start = isPushed(delivery) ? await sources.fetchTip(plan, branch.name) : own;
  if (!start) throw new Failure("branch_missing", `The branch ${branch.name} is no longer on origin.`);
  const { head = start, mergeBase } = round.request;
  if (head !== start) throw new Failure("branch_moved", `The branch ${branch.name} has moved.`);
  if (round.start?.commit === start) return;

  if (round.start) log.record("round.outdated", { name });
  const merge = mergeBase && pull ? await sources.fetchTip(plan, pull.baseBranch) : undefined;
  if (merge) await sources.relate(source, start, merge);
  const isNeeded = merge && !await source.git.isAncestor(merge, start);
  log.record("round.prepared", { name, start, merge: isNeeded ? merge : undefined });
}

/** A person may have merged the base branch in, or rebased on it. What that brought is not the job's change. */
async function forkPointOf({ sources }: FleetContext, job: Job, source: Source, start: Start): Promise<string> {
  const { base } = start.branch;
  const pull = pullOf(job);
  const tip = pull && !start.merge && isShared(job, start) && await sources.fetchTip(job.plan, pull.baseBranch);
  if (!tip) return base;
  await sources.relate(source, start.commit, tip);
  return await source.git.maybe(["merge-base", start.commit, tip]) ?? base;
}

type Prepared = Round & { start: Start };

/** Stores the round's commit. The branch moves only afterwards, so that a resume knows the commit as its own. */
async function commit(
  context: FleetContext,
  name: string,
  source: Source,
  round: Prepared,
  result: JobResult,
): Promise<void> {
  const { log, gitSlots, signal } = context;
  const isFirst = round.request.cause === "first";
  const { branch } = round.start;
  const { base = branch.base, task = log.job(name).plan.steps.task } = isFirst && result.origin || {};
  // A queue's worker may have begun before a resume changed these. On a newer base, its tree would undo what is newer.
  if (base !== branch.base || task !== log.job(name).plan.steps.task) {
    log.record("job.prepared", { name, branch: branch.name, base, task: task ?? "" });
  }
  const made = await gitSlots.use(signal, () => makeCommit(context, log.job(name), source, round, base, result));
  const { run, text, output, by, leftOut, leftOutCount, findings } = result;
  log.record(isFirst ? "job.committed" : "round.committed", {
    name,
    run,
    text,
    output,
    by,
    leftOut,
    leftOutCount,
    findings,
    ...made,
  });
}

async function makeCommit(
  context: FleetContext,
  job: Job,
  { git, signsCommits }: Source,
  { request, start }: Prepared,
  base: string,
  { changes, by }: JobResult,
): Promise<RoundResult> {
  const { runtime, log, watcher } = context;
  const { sign, signoff } = planFor(context.plan, job.plan);
  if (!changes) return { commit: null };
  const { tree } = changes;
  await importChanges(git, changes);
  const isUndone = job.delivery.is === "local" && tree === await git.text(["rev-parse", `${base}^{tree}`]);
  if (isUndone) return { commit: null, undone: true };

  if (signsCommits && sign === undefined) {
    watcher.warn?.("commit.gpgSign is set, but a fleet signs its commits only with sign: true, or --sign.");
  }
  // A pushed branch gets a commit on top. An unpushed commit is replaced.
  const subject = isPushed(job.delivery) ? request.subject : undefined;
  const placed = subject
    ? { parents: [start.commit, start.merge ?? []].flat() }
    : { parents: [base], trailer: jobTrailer(context, job, { tree, base, by }) };
  // A round's commit has the job's subject, so that it passes the same push rules.
  const message = runtime.secrets.redact(
    subject ? `${subjectOf(log.id, job)}\n\n${subject}` : commitMessageOf(log.id, job),
  );
  const commit = await commitTree(git, { ...placed, message, tree, sign, signoff });
  return { commit, hasLfs: Object.keys(changes.lfs).length > 0 };
}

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
