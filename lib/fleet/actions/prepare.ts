// Fixes the commit that a round starts at, before any model is called.
import { Failure } from "../../core/errors.ts";
import { whyBranchIsHeld } from "../../git/commits.ts";
import type { FleetContext } from "../context.ts";
import {
  type Branch,
  changeOf,
  isPushed,
  type Job,
  pullOf,
  type Round,
  type Start,
  wantedDelivery,
} from "../job/job.ts";
import { adoptBranch, adoptPull, recoverPull } from "../pulls/adopt.ts";
import { JobPull } from "../pulls/job-pull.ts";
import type { Source } from "../repos/sources.ts";
import { requireWritable } from "../repos/writable.ts";
import { recordFailure } from "./failures.ts";
import { isShared } from "./order.ts";

export async function prepare(context: FleetContext, job: Job, round: Round): Promise<void> {
  // The first round has no branch yet, unless it is taken up again.
  const branch = round.request.cause === "first" ? undefined : job.delivery.branch;
  await (branch ? prepareLater(context, job, round, branch) : prepareFirst(context, job, round));
}

/** Settles where the job starts, before any model is called, unless the forge has its work already. */
async function prepareFirst(context: FleetContext, job: Job, { start }: Round): Promise<void> {
  const { log, sources } = context;
  const { name, plan, plan: { branch } } = job;
  if (await adopt(context, job)) return;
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

/** Takes over the job's pull request, if the forge has one. An open one is read at once, so that the report is true. */
export async function adopt(context: FleetContext, { name }: Job): Promise<boolean> {
  const { log, withoutPull } = context;
  if (withoutPull.has(name) || !await adoptPull(context, log.job(name))) {
    withoutPull.add(name);
    return false;
  }
  const job = log.job(name);
  const pull = pullOf(job);
  if (pull?.state !== "open") return true;
  await new JobPull(context, job, pull).read().catch((error) => recordFailure(context, name, "pull", error));
  return true;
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
  if (round.request.cause === "redo") return await prepareRedo(context, job, branch, start);
  const merge = mergeBase && pull ? await sources.fetchTip(plan, pull.baseBranch) : undefined;
  if (merge) await sources.relate(source, start, merge);
  const isNeeded = merge && !await source.git.isAncestor(merge, start);
  log.record("round.prepared", { name, start, merge: isNeeded ? merge : undefined });
}

/** A person may have merged the base branch in, or rebased on it. What that brought is not the job's change. */
export async function forkPointOf({ sources }: FleetContext, job: Job, source: Source, start: Start): Promise<string> {
  const { base } = start.branch;
  const pull = pullOf(job);
  const tip = pull && !start.merge && isShared(job, start) && await sources.fetchTip(job.plan, pull.baseBranch);
  if (!tip) return base;
  await sources.relate(source, start.commit, tip);
  return await source.git.maybe(["merge-base", start.commit, tip]) ?? base;
}

async function prepareRedo({ log, sources }: FleetContext, job: Job, branch: Branch, start: string): Promise<void> {
  const { name, plan } = job;
  const pull = pullOf(job);
  const { commit, hasOthersCommits } = changeOf(job) ?? {};
  const isOwn = pull ? pull.memory.ownHeads.includes(start) && !pull.memory.otherHead : start === commit;
  if (!isOwn || hasOthersCommits) {
    throw new Failure(
      "others_commits",
      `The branch ${branch.name} has someone else's commits, which a redo would undo.`,
    );
  }
  const ref = pull && pull.baseBranch !== branch.baseBranch ? `origin/${pull.baseBranch}` : plan.ref;
  const { base } = await sources.baseOf(await sources.open(plan), ref);
  log.record("round.prepared", { name, start, merge: base === branch.base ? undefined : base });
}
