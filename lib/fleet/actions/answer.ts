// Tells a pull request what no round's commit does: that a person is needed, or that a request was done earlier.
import { oneLine } from "../../util/text.ts";
import { stepsOf } from "../job/fingerprints.ts";
import { roundOf } from "../job/job.ts";
import { causeOfRequest, need, refusesRequests } from "../job/pull-needs.ts";
import { JobPull } from "../pulls/job-pull.ts";
import { afterPush, afterRound } from "../pulls/memory.ts";
import { answerComment } from "../pulls/text.ts";
import { type ActionDefinition, always } from "./action.ts";
import { isCurrent } from "./observe.ts";
import { needOfRound } from "./round.ts";

const needsPr = always("pr", "has a pull request to answer");

/** Says of a round that has failed that a person must act, so that its causes are not acted on again. */
export const giveUp: ActionDefinition<"giveUp"> = {
  lane: "remote",
  part: "pull",
  needs: needsPr,
  async run(context, job, { pull: state, round, stop: { error } }, visit) {
    const pull = new JobPull(context, job, state);
    // The rest may be a command's output, which is not for everyone who can read the pull request.
    const [firstLine = ""] = error.message.split("\n");
    const reason = `${error.code}: ${oneLine(firstLine.replace(/:$/, "."), 200)}`;
    const failed = need(causeOfRequest(round.request), `A round stopped with ${reason}`);
    // The agent may have pushed before it failed, and that must not pass for a person's push.
    const tip = await context.sources.tipOf(job.plan, job.delivery.branch?.name ?? job.plan.branch) ?? state.head;
    await pull.enter("failed", (memory) => afterPush(afterRound(memory, round, failed), tip));
    await pull.tell(failed, round.request.requests);
    visit.seen = undefined;
  },
};

export const askPerson: ActionDefinition<"askPerson"> = {
  lane: "remote",
  part: "pull",
  needs: (job) => roundOf(job) ? needOfRound(job) : needsPr(job),
  async run(context, job, { pull: state, need }, visit) {
    if (!await isCurrent(context, job, state, visit)) return;
    const pull = new JobPull(context, job, state);
    if (!refusesRequests(need)) return await pull.tell(need);
    // A request that stayed unanswered would hold up the merge even after a person had done it. The record holds it
    // back in the request's place.
    const cause = roundOf(job)?.request.cause;
    const failedWith = cause === "redo" || cause === "prove" ? stepsOf(job) : undefined;
    const note = { needs: need.why, needsFor: need.cause, failedWith, overtaken: undefined };
    if (need.why !== state.memory.needs || failedWith !== state.memory.failedWith) {
      await pull.remember((memory) => ({ ...memory, ...note }));
    }
    await pull.tell(need, state.requests);
  },
};

/** Answers the requests whose commit another machine pushed just before it stopped. */
export const answerPushed: ActionDefinition<"answerPushed"> = {
  lane: "remote",
  part: "pull",
  needs: needsPr,
  async run(context, job, { pull, requests }, visit) {
    const { sources } = context;
    const commit = pull.memory.ownHeads.at(-1);
    const tip = await sources.fetchTip(job.plan, job.delivery.branch?.name ?? job.plan.branch);
    const { git } = await sources.open(job.plan);
    if (!commit || !tip || !await git.commitOf(commit) || !await git.isAncestor(commit, tip)) return;
    await new JobPull(context, job, pull).answer(requests, answerComment(undefined, commit));
    visit.seen = undefined;
  },
};
