// Works out how a job differs from what its fleet file asks of it, and what would make it match. It is pure.
import { isTemporary } from "../../core/error-codes.ts";
import type { JobEvent } from "../protocol/events.ts";
import { isProvedAsPlanned } from "./evidence.ts";
import { inputsOf, stepsOf, wordingOf } from "./fingerprints.ts";
import { changeOf, isInFirstRound, isPushed, isRejected, type Job, pullOf, roundOf, wantedDelivery } from "./job.ts";

export type Difference = "none" | "add" | "redo" | "prove" | "edit" | "drop";

/** What has changed for a job since the last command. */
export interface News {
  /** Its task, script or files. */
  hasNewInputs: boolean;
  /** Any of its steps, or a setting. */
  hasNewKeys: boolean;
  /** Its base or its `when`, which matters only if it was skipped. */
  mayApplyNow: boolean;
}

export interface Allowed {
  redo?: boolean;
  prune?: boolean;
}

export function differenceOf(stored: Job, news: News): Difference {
  const job = withoutNeedlessRedo(stored);
  const { work, plan, summary } = job;
  if (isRejected(job) || (pullOf(job)?.state ?? "open") !== "open") return "none";
  if (plan.unlisted) return "drop";
  if (work.is === "waiting") return "add";
  if (work.is === "skipped") return news.mayApplyNow ? "add" : "none";

  const round = roundOf(job);
  const hasFailed = work.is === "stopped" && !isTemporary(work.stop.error);
  if (isInFirstRound(job)) {
    if (news.hasNewInputs && round?.phase === "prepared") return "redo";
    return hasFailed && !news.hasNewKeys ? "none" : "add";
  }
  if (!round && !news.hasNewKeys && hasFailedElsewhere(job)) return "none";
  const { cause, inputs = summary.inputs } = round?.request ?? {};
  if (inputs !== inputsOf(plan)) return "redo";
  if (cause === "redo" || cause === "prove") return hasFailed && !news.hasNewKeys ? "none" : cause;
  // Another round must end first, or what it was asked for would be lost.
  const isFree = !round || hasFailed && cause === "sync";
  if (changeOf(job) && isFree && !isProvedAsPlanned(job)) return "prove";
  return needsEdit(job) ? "edit" : "none";
}

/** A file that is put back as it was asks for the work that the job has already. */
function withoutNeedlessRedo(job: Job): Job {
  const round = roundOf(job);
  const isNeedless = round?.request.cause === "redo" && !round.result && job.summary.inputs === inputsOf(job.plan);
  return isNeedless ? { ...job, work: { is: "done" } } : job;
}

/** Tells whether another machine has tried these very steps, and has asked for a person. */
function hasFailedElsewhere(job: Job): boolean {
  const memory = pullOf(job)?.memory;
  return memory?.needs !== undefined && memory.failedWith === stepsOf(job);
}

/** Tells whether the record asks for a person because of steps that the file no longer has. */
export function hasLapsedFailure(job: Job): boolean {
  const failedWith = pullOf(job)?.memory.failedWith;
  return failedWith !== undefined && failedWith !== stepsOf(job) && !roundOf(job) && isProvedAsPlanned(job);
}

export function needsEdit(job: Job): boolean {
  const isOpen = pullOf(job)?.state === "open" && wantedDelivery(job).pr !== undefined;
  // The keys describe work that the pull request does not have yet.
  return isOpen && !needsRedoFlag(job) &&
    (hasLapsedFailure(job) || !Bun.deepEquals(job.summary.wording, wordingOf(job)));
}

/** Tells whether a job that others may have reviewed was made from a task, script or files that have changed since. */
export function needsRedoFlag(job: Job): boolean {
  const isOutdated = (roundOf(job)?.request.inputs ?? job.summary.inputs) !== inputsOf(job.plan);
  const isLive = !isRejected(job) && !job.plan.unlisted && (pullOf(job)?.state ?? "open") === "open";
  return isLive && isPushed(job.delivery) && isOutdated;
}

/** Returns the events that ask for the work which removes a difference. An edit needs none, since `decide` sees it. */
export function wishesOf(job: Job, news: News, allowed: Allowed): JobEvent[] {
  const { name, work, plan } = job;
  const without = withoutNeedlessRedo(job);
  if (without !== job) return [{ type: "round.dropped", data: { name } }, ...wishesOf(without, news, allowed)];
  const request = roundOf(job)?.request;
  switch (differenceOf(job, news)) {
    case "drop":
      return allowed.prune ? [{ type: "job.rejected", data: { name, reason: "The fleet no longer lists it." } }] : [];
    case "add":
      if (work.is === "skipped") return [{ type: "job.reopened", data: { name } }];
      return work.is === "stopped" && news.hasNewKeys ? [{ type: "job.retried", data: { name } }] : [];
    case "redo": {
      if (!changeOf(job)) return [{ type: "job.restarted", data: { name } }];
      const inputs = inputsOf(plan);
      if (request?.inputs === inputs && !news.hasNewKeys || needsRedoFlag(job) && !allowed.redo) return [];
      return [{ type: "round.started", data: { name, cause: "redo", subject: "Do the work again", inputs } }];
    }
    case "prove":
      if (request?.cause === "prove" && !news.hasNewKeys) return [];
      return [{ type: "round.started", data: { name, cause: "prove", subject: "Make the checks pass" } }];
    default:
      return [];
  }
}
