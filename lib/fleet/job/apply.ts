// Says how each event changes its job. It is pure, so a live fleet and a resumed one cannot differ.
import { definedOnly } from "../../util/objects.ts";
import { isFailedCheck, JUDGE_SUFFIX } from "../../core/proof.ts";
import { clip } from "../../util/text.ts";
import type { JobEvent, JobEvents } from "../protocol/events.ts";
import type { RoundResult } from "../protocol/job.ts";
import { MAX_ASKED_CHARS, NOTHING_RAN } from "./evidence.ts";
import { inputsOf, wordingOf } from "./fingerprints.ts";
import {
  type Delivery,
  isInFirstRound,
  isPushed,
  type Job,
  pullOf,
  type Round,
  roundOf,
  type Summary,
  UNSTARTED,
} from "./job.ts";

const DONE = { is: "done" } as const;
const MAX_ASKED = 10;

/** Returns the job after an event. One that does not fit the job's state changes nothing. */
export function applyToJob(job: Job, event: JobEvent): Job {
  const round = roundOf(job);
  return { ...job, ...round && changeOfRound(job, round, event) || changeOfJob(job, event) };
}

/** Handles the events of a round that has yet to end. */
function changeOfRound(job: Job, round: Round, { type, data }: JobEvent): Partial<Job> | undefined {
  const { work, delivery, summary, roundNumber, tries } = job;
  const { request, clone } = round;
  const next = (round: Round): Partial<Job> => ({
    work: work.is === "open" ? { ...work, round } : { is: "open", round },
  });
  switch (type) {
    case "job.prepared": {
      const { base = round.start?.branch.base, baseBranch = round.start?.branch.baseBranch, task } = data;
      if (!base) return undefined;
      const start = { branch: { name: data.branch, base, baseBranch }, commit: base };
      return { ...next({ request, clone, phase: "prepared", start }), summary: { ...summary, task } };
    }
    case "round.prepared": {
      const start = delivery.branch && { branch: delivery.branch, commit: data.start, merge: data.merge };
      return start && next({ request, clone, phase: "prepared", start });
    }
    case "job.started":
      return work.is === "open" ? { work: { ...work, isRunning: true } } : undefined;
    case "job.skipped":
      return { ...afterRound(job, round, { commit: null }), work: { is: "skipped" } };
    case "job.postponed":
      return { work: { is: "waiting", until: data.until }, summary: { commits: 0, hasWaited: true } };
    case "job.committed":
    case "round.committed": {
      const { name: _, ...result } = data;
      // A first round that changed nothing has no branch to make, and so is over.
      if (type === "job.committed" && !result.commit) return afterRound(job, round, result);
      const committed = round.start && next({ request, clone, phase: "committed", start: round.start, result });
      return { ...committed, summary: { ...summary, ...originOf(job) } };
    }
    case "job.branched":
      return isInFirstRound(job) && round.result ? afterRound(job, round, round.result, data.branch) : undefined;
    case "round.finished":
      return round.result && afterRound(job, round, round.result);
    case "job.stopped":
    case "round.stopped":
      return afterStop(job, round, data);
    case "job.retried":
      if (!isInFirstRound(job)) return undefined;
      return { ...next(takesNewBase(job, round) ? { request, clone, phase: "new" } : round), tries: tries + 1 };
    case "round.retried":
      return { ...next(round), tries: tries + 1 };
    case "round.outdated":
      return { ...next({ request, clone, phase: "new" }), roundNumber: roundNumber + 1, tries: tries + 1 };
    case "round.dropped":
      return { work: DONE };
  }
}

function changeOfJob(job: Job, { type, data }: JobEvent): Partial<Job> | undefined {
  const { want, delivery, summary, roundNumber, tries } = job;
  const nextRound = { roundNumber: roundNumber + 1, tries: tries + 1 };
  switch (type) {
    case "job.spent": {
      // On a queue, a worker whose result came second may tell of its run after the job has finished.
      const run = roundOf(job) && !data.run.endsWith(JUDGE_SUFFIX) ? data.run : summary.run;
      return { spend: { ...job.spend, [data.run]: data.usage }, summary: { ...summary, run } };
    }
    case "job.reopened":
      return { ...UNSTARTED, summary: { commits: 0, hasWaited: summary.hasWaited }, tries: tries + 1 };
    case "job.restarted":
      return { ...UNSTARTED, ...nextRound };
    case "job.adopted":
      return withWording({ ...job, ...afterAdoption(job, data) });
    case "round.started": {
      const { name: _, ...request } = data;
      // `deliver` was meant for the commit that this round replaces, which the user had seen.
      const wanted = delivery.is === "local" ? UNSTARTED.want : want;
      const work = { is: "open", round: { request, phase: "new" } } as const;
      return { ...nextRound, want: wanted, work, delivery: { ...delivery, error: undefined } };
    }
    case "delivery.requested":
      return { want: data.options ? { is: "delivered", options: data.options } : UNSTARTED.want };
    case "job.rejected":
      return afterRejection(job, data.reason);
    case "job.reviewed":
      return { summary: { ...summary, reviewed: data.commit ?? undefined } };
    case "job.discarded":
      return { want: { is: "discarded" } };
    case "job.published": {
      const { published: publish, publishOutput = summary.publishOutput } = data;
      if (!isPushed(delivery)) return undefined;
      return { delivery: { ...delivery, publish }, summary: { ...summary, publishOutput } };
    }
    case "pull.updated": {
      // Another machine's round may have made the head, and checked it.
      const { head, memory: { evidence, inputs = summary.inputs } } = data.pr;
      const isNewer = evidence?.commit === head && summary.evidence?.commit !== head;
      // The first reading after an adoption shows what other machines have said on it.
      const adopted = summary.adopted && { ...summary.adopted, told: summary.adopted.told ?? data.pr.told ?? [] };
      return withWording({
        ...job,
        delivery: deliveryAfter(delivery, { type, data }),
        summary: { ...summary, inputs, adopted, evidence: isNewer ? evidence : summary.evidence },
      });
    }
    default:
      return { delivery: deliveryAfter(delivery, { type, data } as JobEvent) };
  }
}

/** A record that does not say how its pull request was written is taken to match the keys when it is first seen. */
function withWording(job: Job): Job {
  const wording = pullOf(job)?.memory.wording ?? job.summary.wording ?? wordingOf(job);
  return { ...job, summary: { ...job.summary, wording } };
}

function deliveryAfter(delivery: Delivery, { type, data }: JobEvent): Delivery {
  if (delivery.is === "none") return delivery;
  if (type === "job.branched") return { ...delivery, branch: { ...delivery.branch, name: data.branch } };
  if (type === "job.pushed" && delivery.is === "local") return { ...delivery, is: "pushed" };
  if (type === "pull.updated" && delivery.is !== "local") return { ...delivery, is: "pull", pull: data.pr };
  if (type === "merge.checked" && delivery.is === "pull") return { ...delivery, health: data.health };
  if (type === "delivery.failed") return { ...delivery, error: data.error };
  return type === "job.retried" ? { ...delivery, error: undefined } : delivery;
}

/** Ends a round well. `name` is the branch that was made, for a round that made one. */
function afterRound(
  job: Job,
  { start, request: { cause, message, inputs } }: Round,
  result: RoundResult,
  name?: string,
): Partial<Job> {
  const { delivery } = job;
  // A redo starts the job's story afresh.
  const before: Summary = cause === "redo" ? afterRedo(job, inputs) : job.summary;
  const { commit, undone, hasLfs, by, findings, ...told } = result;
  const checked = commit ?? (findings && start?.commit);
  const summary = {
    ...before,
    ...definedOnly(told),
    ...originOf({ ...job, summary: before }),
    by: by && before.by && before.by !== "agent" ? "both" : by ?? before.by,
    commits: before.commits + (commit ? 1 : 0),
    evidence: checked ? { ...findings ?? NOTHING_RAN, commit: checked } : before.evidence,
    asked: message ? [...before.asked ?? [], clip(message, MAX_ASKED_CHARS)].slice(-MAX_ASKED) : before.asked,
  } as const;
  if (undone || !commit && delivery.is === "none") {
    return { work: DONE, summary, delivery: { is: "none", branch: start?.branch } };
  }
  if (!commit || !start) return { work: DONE, summary };

  const branch = { ...start.branch, name: name ?? start.branch.name, base: start.merge ?? start.branch.base };
  if (delivery.is === "none") return { work: DONE, summary, delivery: { is: "local", branch, commit, hasLfs } };
  const hasOthersCommits = delivery.hasOthersCommits || isPushed(delivery) && start.commit !== delivery.commit;
  const moved = { ...delivery, branch, commit, hasLfs: delivery.hasLfs || hasLfs, hasOthersCommits };
  return { work: DONE, summary, delivery: moved };
}

/** Says what a job's work was made from, once and for all. */
function originOf({ plan, summary }: Job): Pick<Summary, "task" | "inputs"> {
  const { task = plan.steps.task ?? "", inputs = inputsOf(plan, task) } = summary;
  return { task, inputs };
}

function afterRedo(
  { delivery, summary: { commits, hasWaited, adopted, wording, evidence } }: Job,
  inputs?: string,
): Summary {
  return { commits: isPushed(delivery) ? commits : 0, hasWaited, adopted, wording, evidence, inputs };
}

function afterStop(
  job: Job,
  round: Round,
  { status, error, run, text, clone }: JobEvents["job.stopped"],
): Partial<Job> {
  const work = { is: "stopped", round: { ...round, clone: clone ?? round.clone }, stop: { status, error } } as const;
  // After a later round's failure, the report still gives the answer that goes with the commit.
  return isInFirstRound(job) ? { work, summary: { ...job.summary, ...definedOnly({ run, text }) } } : { work };
}

/**
 * A job that failed before its agent began may since have been mended upstream. One whose script has run keeps its
 * base, since its clone may hold a user's own mending.
 */
function takesNewBase({ work, summary }: Job, { result }: Round): boolean {
  return !summary.run && !result && !(work.is === "stopped" && isFailedCheck(work.stop.error));
}

function afterRejection(job: Job, reason: string | undefined): Partial<Job> {
  const round = roundOf(job);
  // A first round's branch may have been made just as helix was killed, and must then be removed too.
  const { delivery = job.delivery } = isInFirstRound(job) && round?.result ? afterRound(job, round, round.result) : {};
  const isGone = delivery.is === "none" || job.want.is === "discarded";
  return {
    want: isGone ? { is: "discarded" } : { is: "rejected", reason },
    work: DONE,
    delivery: { ...delivery, error: undefined },
  };
}

/** The machine that opened the pull request has published it, if that was asked for. */
function afterAdoption(job: Job, { branch: name, baseBranch, pr: pull }: JobEvents["job.adopted"]): Partial<Job> {
  const { base, by, commits, evidence, health, inputs = inputsOf(job.plan) } = pull.memory;
  const adopted = { state: pull.state, wasHalted: health?.state === "unhealthy" };
  const publish = { command: "", state: "done" } as const;
  return {
    work: DONE,
    delivery: { is: "pull", branch: { name, base, baseBranch }, commit: pull.head, publish, pull, health },
    summary: { by, commits, inputs, adopted, evidence, task: job.plan.steps.task ?? "" },
  };
}
