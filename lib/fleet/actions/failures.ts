// Stores an action's failure with the part of the job that it belongs to. It costs no other job anything.
import { causeOf } from "../../core/error-codes.ts";
import { asStop } from "../../core/errors.ts";
import { ForgeError } from "../../forge/error.ts";
import type { FleetContext } from "../context.ts";
import { isInFirstRound, pullOf, roundOf } from "../job/job.ts";
import type { JobEvents } from "../protocol/events.ts";
import { JobPull } from "../pulls/job-pull.ts";
import { PushRefused } from "../repos/push.ts";
import type { Visit } from "./action.ts";
import { budgetReached } from "./budget.ts";

export function recordFailure(
  context: FleetContext,
  name: string,
  part: "round" | "delivery" | "pull",
  thrown: unknown,
  visit?: Visit,
): void {
  const { log, failures, signal } = context;
  const { status, code, message } = asStop(thrown);
  if (part === "round") return failRound(context, { name, status, error: { code, message } }, visit);
  if (signal.aborted) return;

  const isRefusal = thrown instanceof PushRefused || thrown instanceof ForgeError && !thrown.isTransient || undefined;
  const error = { code, message, isRefusal };
  const job = log.job(name);
  const pull = pullOf(job);
  if (part === "pull" && pull) new JobPull(context, job, pull).store({ error });
  else log.record("delivery.failed", { name, error });
  failures.set(name, { status: "failed", error });
}

/** A round that sync began is dropped if its pull request has changed, since the next sync judges that afresh. */
function failRound(context: FleetContext, stop: JobEvents["job.stopped"], visit?: Visit): void {
  const { log, watcher } = context;
  const { name, error: { code } } = stop;
  const cause = roundOf(log.job(name))?.request.cause;
  if (cause === "sync" && code === "branch_moved") {
    watcher.warn?.(`${name}: Its branch has moved, so nothing was pushed. The next sync tries again.`);
  }
  if (cause === "sync" && ["branch_moved", "pull_request_closed"].includes(code)) {
    return log.record("round.dropped", { name });
  }
  if (cause !== "first" && code === "branch_moved") log.record("round.outdated", { name });
  stopRound(context, stop, visit);
}

export function stopRound(context: FleetContext, stop: JobEvents["job.stopped"], visit?: Visit): void {
  const { log, failures } = context;
  const isBudget = causeOf(stop.error) === "budget";
  if (isBudget) context.overBudget ??= budgetReached(context);
  // A spent budget must not hide why the job had failed.
  const stored = { ...stop, ...isBudget && visit?.earlierStop };
  log.record(isInFirstRound(log.job(stop.name)) ? "job.stopped" : "round.stopped", stored);
  failures.set(stop.name, stored);
}
