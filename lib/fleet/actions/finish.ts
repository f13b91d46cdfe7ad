// Ends a round whose commit is made: it moves the branch, here and on origin, and tells the pull request.
import { Failure } from "../../core/errors.ts";
import { createBranch, moveBranch } from "../../git/commits.ts";
import type { FleetContext } from "../context.ts";
import { applyToJob } from "../job/apply.ts";
import { type CommittedRound, isPushed, type Job } from "../job/job.ts";
import { need, type Note } from "../job/pull-needs.ts";
import { withProof } from "../pulls/body.ts";
import { requestIdOf } from "../pulls/discussion.ts";
import { JobPull } from "../pulls/job-pull.ts";
import { afterCommit, afterOvertaken, afterRound } from "../pulls/memory.ts";
import { answerComment, EMPTY_COMMENT } from "../pulls/text.ts";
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
    const { request, start, result: { commit, undone } } = round;
    const isFirst = request.cause === "first";
    // A resume may have brought another --branch, since the first one was taken.
    const branch = isFirst ? job.plan.branch : start.branch.name;
    const pull = delivery.is === "pull" ? new JobPull(context, job, delivery.pull) : undefined;
    if (pull && await leavesNothing(context, job, round)) return await closeAsEmpty(context, job, pull, round);
    // This comes before the push, so that no machine can ever take helix's commit for a person's.
    if (pull) await enterRound(context, job, pull, round);
    if (commit && isPushed(delivery)) {
      const hasLfs = delivery.hasLfs || round.result.hasLfs;
      await pushCommit(context, job.plan, { branch, commit, hasLfs, parent: start.commit });
    }
    if (commit || undone) await moveLocalBranch(context, job, branch, round);
    if (pull) await tellOfRound(context, job, pull, round);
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

/** Tells whether a round's commit has the very files of its base, as when the base has got the same change. */
async function leavesNothing({ sources }: FleetContext, job: Job, { start, result }: CommittedRound): Promise<boolean> {
  if (!result.commit) return false;
  const { git } = await sources.open(job.plan);
  const trees = await git.maybe(["rev-parse", `${result.commit}^{tree}`, `${start.merge ?? start.branch.base}^{tree}`]);
  return trees !== undefined && new Set(trees.split("\n")).size === 1;
}

async function closeAsEmpty(context: FleetContext, job: Job, stored: JobPull, round: CommittedRound): Promise<void> {
  const { forge, pull } = await stored.fetch();
  if (pull.state === "open") {
    await requireUnmoved(context, job, stored, round);
    await stored.answer([...round.request.requests ?? [], `empty:${round.start.commit}`], EMPTY_COMMENT);
    await forge.close(pull);
  }
  stored.store({ state: pull.state === "merged" ? "merged" : "closed", conflicts: false, requests: [] });
  context.log.record("round.dropped", { name: job.name });
  await context.workers.forget(context.log, job.plan.slug);
}

async function enterRound(context: FleetContext, job: Job, stored: JobPull, round: CommittedRound): Promise<void> {
  const { pull: { state, mergedAt = null, mergeCommit }, memory } = await stored.fetch();
  if (state !== "open") {
    stored.store({ state, mergedAt, mergeCommit, conflicts: false, requests: [] });
    throw new Failure("pull_request_closed", `Its pull request is ${state}.`);
  }
  if (memory.lastRound === stored.roundId("done")) return stored.store({ memory });
  await requireUnmoved(context, job, stored, round);
  await stored.enter("done", (memory) => afterCommit(afterRound(memory, round, unmendedBy(round)), round));
}

/** A round whose commit cannot be pushed still counts, since it has been paid for. */
async function requireUnmoved(context: FleetContext, job: Job, stored: JobPull, round: CommittedRound): Promise<void> {
  const { request, start: { branch, commit } } = round;
  const tip = await context.sources.tipOf(job.plan, branch.name);
  if (tip === commit) return;
  if (tip && request.cause === "sync") await stored.enter("overtaken", (memory) => afterOvertaken(memory, round, tip));
  throw new Failure("branch_moved", `The branch ${branch.name} has moved on origin. Nothing was pushed.`);
}

function unmendedBy({ result, request: { cause, failure, mergeBase } }: CommittedRound): Note | undefined {
  if (result.commit || cause !== "sync") return undefined;
  if (failure) return need("checks", "Its checks have failed, and a round changed nothing.");
  return mergeBase ? need("conflict", "It cannot be merged as it is, and a round changed nothing.") : undefined;
}

async function tellOfRound(context: FleetContext, job: Job, stored: JobPull, round: CommittedRound): Promise<void> {
  const { request: { requests = [], inputs }, result: { commit, text } } = round;
  const finished = applyToJob(job, { type: "round.finished", data: { name: job.name } });
  // This comes after the push, so that no machine takes the old change for the new one.
  await stored.remember(
    (memory) => inputs ? { ...memory, inputs } : memory,
    (body) => withProof(context, finished, body),
  );
  await stored.answer(requests, answerComment(text, commit));
  if (requests.length) {
    const { forge, pull } = await stored.fetch();
    const answered = (await forge.listReviews(pull)).filter((review) => requests.includes(requestIdOf(review)));
    const reviewers = [...new Set(answered.map(({ author }) => author.login))];
    const warnings = reviewers.length ? await forge.askAgain(pull, reviewers) : [];
    for (const warning of warnings) context.watcher.warn?.(`${job.name}: ${warning}`);
  }
  const unread = { checks: "none" as const, troubles: [], failure: undefined, blocked: undefined, refusal: null };
  const moved = commit && { ...unread, head: commit, conflicts: false, behind: false };
  stored.store({ ...moved, requests: [], activity: undefined });
}
