// Puts off, starts, retries and drops a job's rounds. work.ts does a round's work, and finish.ts ends it.
import type { Check } from "../../forge/forge.ts";
import { isInFirstRound, isPushed, type Job, roundOf } from "../job/job.ts";
import type { Mending } from "../job/pull-rules.ts";
import type { PullState, RoundRequest } from "../protocol/job.ts";
import { QUEUE_CHECK } from "../pulls/checks.ts";
import type { OpenPull } from "../pulls/read.ts";
import { describeFailures, describeRequests } from "../pulls/text.ts";
import { type ActionDefinition, always, type Need, NOTHING } from "./action.ts";
import { isCurrent } from "./observe.ts";

const MAX_FAILURES_TOLD = 10;

/** A round on a pushed branch ends in a push, so no model is paid for one that could not end. */
export function needOfRound(job: Job): Need | undefined {
  const cause = roundOf(job)?.request.cause;
  if (!isPushed(job.delivery)) return undefined;
  return {
    permission: cause === "sync" ? "pr" : "push",
    why: `The unfinished ${cause} of ${job.name} would be pushed`,
  };
}

/** Gives a pull request a round, with all that the agent must be told of its checks and requests. */
export const startRound: ActionDefinition<"startRound"> = {
  lane: "remote",
  part: "pull",
  needs: always("pr", "has a pull request to mend"),
  async run(context, job, { pull, mending }, visit) {
    if (!visit.seen?.open || !await isCurrent(context, job, pull, visit)) return;
    context.log.record("round.started", { name: job.name, ...await requestFor(mending, pull, visit.seen.open) });
  },
};

export const retryRound: ActionDefinition<"retryRound"> = {
  lane: "work",
  part: "round",
  needs: needOfRound,
  run({ log, failures, overBudget }, job, { stop }, visit) {
    const isFirst = isInFirstRound(job);
    if (overBudget && isFirst && stop.status === "failed") visit.earlierStop = stop;
    log.record(isFirst ? "job.retried" : "round.retried", { name: job.name });
    failures.delete(job.name);
  },
};

export const postpone: ActionDefinition<"postpone"> = {
  lane: "remote",
  part: "round",
  needs: NOTHING,
  run: ({ log }, { name }) => log.record("job.postponed", { name, until: "jobs" }),
};

export const reopen: ActionDefinition<"reopen"> = {
  lane: "work",
  part: "round",
  needs: NOTHING,
  run: ({ log }, { name }) => log.record("job.reopened", { name }),
};

export const dropRound: ActionDefinition<"dropRound"> = {
  lane: "remote",
  part: "pull",
  needs: NOTHING,
  run: ({ log }, { name }) => log.record("round.dropped", { name }),
};

async function requestFor(
  { mergeBase, mendChecks, withoutModel }: Mending,
  pr: PullState,
  seen: OpenPull,
): Promise<RoundRequest> {
  const { forge, pull } = seen;
  const requests = await Promise.all(seen.requests.map(({ read }) => read()));
  const failed = mendChecks ? [...seen.failed, ...await failuresInQueue(seen)].slice(0, MAX_FAILURES_TOLD) : [];
  const failures = await Promise.all(
    failed.map(async (check) => ({
      check,
      log: check.name === QUEUE_CHECK ? undefined : await forge.readLog(pull, check),
    })),
  );
  const message = [failures.length && describeFailures(failures), requests.length && describeRequests(requests)];
  const change = requests.length ? "Make the changes that reviewers asked for" : "Mend the failed checks";
  return {
    cause: "sync",
    subject: mergeBase ? `Merge ${pull.baseBranch} into ${pull.branch}` : change,
    message: message.filter(Boolean).join("\n\n") || undefined,
    head: pr.head,
    mergeBase,
    withoutModel,
    requests: pr.requests,
    failure: mendChecks ? pr.failure : undefined,
  };
}

/** A merge queue runs the checks on a trial merge of its own. */
async function failuresInQueue({ forge, pull: { repo, queue } }: OpenPull): Promise<Check[]> {
  if (queue?.is !== "removed" || !queue.commit) return [];
  return (await forge.listCommitChecks(repo, queue.commit)).filter(({ state }) => state === "failed");
}
