// Ends a round whose commit is made: it moves the branch, here and on origin, and tells the pull request.
import { Failure } from "../../core/errors.ts";
import type { Forge, PullRequest } from "../../forge/forge.ts";
import { createBranch, moveBranch } from "../../git/commits.ts";
import type { FleetContext } from "../context.ts";
import { type CommittedRound, isPushed, type Job } from "../job/job.ts";
import { JobPull } from "../pulls/job-pull.ts";
import { answerComment } from "../pulls/text.ts";
import { pushCommit } from "../repos/push.ts";
import type { ActionDefinition } from "./action.ts";
import { needOfRound } from "./round.ts";

export const finish: ActionDefinition<"finish"> = {
  lane: "work",
  part: "round",
  needs: needOfRound,
  async run(context, job, { round }) {
    const { log, workers } = context;
    const { name, delivery } = job;
    const { request, start, result: { commit, undone, text } } = round;
    const isFirst = request.cause === "first";
    // A resume may have brought another --branch, since the first one was taken.
    const branch = isFirst ? job.plan.branch : start.branch.name;
    const pull = delivery.is === "pull" ? new JobPull(context, job, delivery.pull) : undefined;
    // This comes before the push, so that no machine can ever take helix's commit for a person's.
    if (pull) await enterRound(context, job, pull, round);
    if (commit && isPushed(delivery)) {
      const hasLfs = delivery.hasLfs || round.result.hasLfs;
      await pushCommit(context, job.plan, { branch, commit, hasLfs, parent: start.commit });
    }
    if (commit || undone) await moveLocalBranch(context, job, branch, round);
    await pull?.answer(request.requests, answerComment(text, commit));
    const moved = commit && { head: commit, checks: "none" as const, conflicts: false, behind: false };
    pull?.store({ ...moved, requests: [], activity: undefined });
    if (isFirst) log.record("job.branched", { name, branch });
    else log.record("round.finished", { name });
    await workers.forget(log, job.plan.slug);
  },
};

async function moveLocalBranch(
  { sources, watcher }: FleetContext,
  { name, plan, delivery }: Job,
  branch: string,
  { start, result: { commit } }: CommittedRound,
): Promise<void> {
  const source = await sources.open(plan);
  if (delivery.is !== "none") {
    return moveBranch(source.git, branch, delivery.commit, commit).catch((error) => {
      if (!isPushed(delivery) || !(error instanceof Failure)) throw error;
      watcher.warn?.(`${name}: ${error.message} It stays as it is, and origin has the new commit.`);
    });
  }
  if (!commit) return;
  if (branch !== start.branch.name) await sources.requireFree(source, branch, commit);
  await createBranch(source.git, branch, commit);
}

async function enterRound({ sources }: FleetContext, job: Job, pull: JobPull, round: CommittedRound): Promise<void> {
  const { start, result: { commit, by }, request: { failure, mergeBase } } = round;
  const { forge, pull: there, memory } = await pull.fetch();
  if (there.state !== "open") {
    pull.store({ state: there.state, mergedAt: there.mergedAt ?? null, conflicts: false, requests: [] });
    throw new Failure("pull_request_closed", `Its pull request is ${there.state}.`);
  }
  if (memory.lastRound === pull.roundId("done")) {
    // If helix was killed before the push, an approval may have come since, and GitLab's names no commit.
    const late = commit && by && there.head === start.commit ? await approvalsOf(forge, there) : [];
    const outdated = [...new Set([...memory.outdated, ...late])];
    return pull.remember((memory) => late.length ? { ...memory, outdated } : memory);
  }
  // A commit that cannot be pushed must not count, nor outdate an approval.
  if (commit && await sources.tipOf(job.plan, start.branch.name) !== start.commit) {
    throw new Failure("branch_moved", `The branch ${start.branch.name} has moved on origin. Nothing was pushed.`);
  }
  const unmended = failure ? "Its checks have failed" : mergeBase && "It cannot be merged as it is";
  const needs = !commit && unmended ? `${unmended}, and a round changed nothing.` : undefined;
  await pull.enter(round, "done", await approvalsOf(forge, there), needs);
}

async function approvalsOf(forge: Forge, pull: PullRequest): Promise<string[]> {
  return (await forge.listReviews(pull)).filter(({ verdict }) => verdict === "approved").map(({ id }) => id);
}
