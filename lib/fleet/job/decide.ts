// Decides what happens next to a job. Every command, the report and a watch ask this one pure function.
import { adviceFor, isTemporary } from "../../core/error-codes.ts";
import type { PullState, StepError } from "../protocol/job.ts";
import { FLEET_WAITS, type Wait } from "../protocol/report.ts";
import { decidePull } from "./decide-pull.ts";
import {
  type Action,
  type Decision,
  DONE,
  type Goal,
  hasWorked,
  ifFirstTime,
  ifInGoal,
  type View,
  wait,
} from "./decision.ts";
import { needsEdit } from "./differences.ts";
import { isPushed, type Job, pullOf, type Round, wantedDelivery, type Work } from "./job.ts";
import { blockerOf, type Pace } from "./pace.ts";
import { causeOfRequest, isStillThere, isTold, need } from "./pull-needs.ts";
import { hasLostItsCause, isOffLimits } from "./pull-rules.ts";

const NO_ROOM = "As many pull requests are open as pr.maxOpen allows.";

export function decide(job: Job, view: View): Decision {
  const { want, work, delivery } = job;
  if (want.is === "discarded") return ifInGoal(view, { do: "restart" }) ?? DONE;
  if (want.is === "rejected" && delivery.is !== "none") {
    return ifInGoal(view, { do: "discard", delivery }) ?? wait("needs_resume", "Its branch has yet to be removed.");
  }
  const forStart = decideStart(job, view);
  if (forStart) return forStart;
  if (delivery.is === "pull" && mustObserve(delivery.pull, view)) {
    return { do: "observe", pull: delivery.pull, fully: view.goal.readsFully ?? false };
  }
  const forRound = work.is === "open" || work.is === "stopped" ? decideRound(job, work, view) : undefined;
  if (forRound) return forRound;
  const step = nextDelivery(job, view.goal);
  const blocker = step && want.is === "planned" && job.plan.unlisted && !pullOf(job) && blockerOf(job, view.pace);
  if (blocker) return { wait: blocker };
  if (step && needsRoom(job, step, view) && view.pace.openRoom <= 0) return wait("waiting_for_room", NO_ROOM);
  if (step && ifInGoal(view, step)) return step;
  if (delivery.is === "pull") {
    const edit = ifFirstTime(view, { do: "edit", pull: delivery.pull });
    return edit && needsEdit(job) ? edit : decidePull(job, delivery.pull, view);
  }
  if (delivery.error) {
    return wait(willPass(delivery.error) ? "needs_resume" : "needs_person", adviceFor(delivery.error));
  }
  return step ? wait("needs_resume", "It has yet to be delivered.") : DONE;
}

/** Returns what a job waits for while no command is at work on it. */
export function waitOf(job: Job, pace: Pace): Wait | undefined {
  const decision = decide(job, { goal: { actions: [] }, pace, taken: new Set() });
  return "wait" in decision ? decision.wait : undefined;
}

/** Tells whether time, a reviewer or another sync may take the job further. */
export function isWorthWatching(job: Job, pace: Pace): boolean {
  const reason = waitOf(job, pace)?.reason ?? "needs_person";
  // One that waits for the others goes on in the pass in which they do, so it is they that are waited for.
  return reason !== "needs_person" && !isFleetWait(reason) && !pullOf(job)?.error?.isRefusal;
}

export function isFleetWait(reason: Wait["reason"]): boolean {
  return FLEET_WAITS.some((each) => each === reason);
}

/** Tells whether this step would be the first towards one more open pull request. */
export function needsRoom(job: Job, action: Action, { taken }: Pick<View, "taken">): boolean {
  if (action.do === "push") return Boolean(wantedDelivery(job).pr);
  return action.do === "open" && action.delivery.is === "pushed" && !taken.has("push");
}

/** Tells whether a command with this goal would give the job to a worker. */
export function willWork({ want, work }: Job, goal: Goal): boolean {
  if (want.is === "rejected" || want.is === "discarded") return goal.actions.includes("restart");
  if (work.is === "waiting") return goal.actions.includes("reopen");
  return work.is === "open" || work.is === "stopped" && mayRetry(work, goal);
}

/** Tells whether the job's commit is one that the user has asked to have changed. It is then neither pushed nor merged. */
export function isHeld({ work }: Job): boolean {
  const isOpen = work.is === "stopped" || work.is === "open" && work.round.phase !== "committed";
  return isOpen && work.round.request.cause !== "first" && work.round.request.cause !== "sync";
}

/** Tells whether a step's error may be gone when the step is next tried. */
function willPass(error: StepError): boolean {
  return isTemporary(error) && !error.isRefusal;
}

/** Returns nothing unless the job's first round is put off, or is to be. */
function decideStart(job: Job, view: View): Decision | undefined {
  const { work } = job;
  const isUnstarted = work.is === "open" && work.round.request.cause === "first" && work.round.phase === "new";
  const blocker = (isUnstarted || work.is === "waiting") && blockerOf(job, view.pace);
  if (blocker) return isUnstarted && ifInGoal(view, { do: "postpone" }) || { wait: blocker };
  if (work.is !== "waiting") return undefined;
  const again = hasWorked(view) ? undefined : ifInGoal(view, { do: "reopen" });
  if (work.until === "jobs") return again ?? wait("needs_resume", "The jobs that it came after have finished.");
  return again ?? wait("waiting_for_when", "Its when has said not yet.");
}

/** A closed pull request is read too, since a person may have opened it again. A merged one never changes. */
function mustObserve({ state }: PullState, view: View): boolean {
  return view.goal.actions.includes("observe") && !view.seen && state !== "merged" && !hasWorked(view);
}

/** Returns nothing if the round does not stand in the way of the job's commit. */
function decideRound(job: Job, work: Extract<Work, { round: Round }>, view: View): Decision | undefined {
  const { round, round: { request: { cause } } } = work;
  const pull = pullOf(job);
  if (pull && isObsolete(work, pull, view) && ifInGoal(view, { do: "dropRound" })) return { do: "dropRound" };
  if (pull?.state === "open" && cause === "sync" && isOffLimits(job, pull)) return undefined;
  const isOfFile = (cause === "redo" || cause === "prove") && round.phase !== "committed";
  if (isOfFile && pull?.state === "open" && pull.heldBy) return wait("held", `${pull.heldBy} has put it on hold.`);
  // What is in a merge queue would land while it is being revised.
  const leave = pull?.queue === "queued" && cause !== "sync" && ifFirstTime(view, { do: "leaveQueue", pull });
  if (leave) return leave;
  const unfinished = wait(pull ? "needs_sync" : "needs_resume", UNFINISHED[cause]);
  if (work.is === "open") {
    return ifInGoal(view, round.phase === "committed" ? { do: "finish", round } : { do: "work", round }) ?? unfinished;
  }

  const { stop } = work;
  // Without a budget, another try would only replace the reason why the job failed.
  const isFutile = view.lacksBudget && cause === "first" && stop.status === "failed";
  if (mayRetry(work, view.goal) && !hasWorked(view) && !isFutile) return { do: "retryRound", stop };
  if (isTemporary(stop.error)) return cause === "sync" ? undefined : unfinished;
  if (pull?.state !== "open") return cause === "sync" ? undefined : wait("needs_person", adviceFor(stop.error));
  if (cause === "sync") {
    const isEntered = pull.memory.needs && !round.request.requests?.some((id) => pull.requests.includes(id));
    return isEntered ? undefined : ifFirstTime(view, { do: "giveUp", pull, round, stop });
  }
  // The pull request is told too, so that no other machine merges it.
  const failed = need("revision", `A revision stopped with ${stop.error.code}.`);
  // The record may name the steps of an earlier try.
  const isNoted = pull.memory.needs === failed.why && isTold(failed, pull) && !(isOfFile && hasWorked(view));
  const tell = isNoted ? undefined : ifFirstTime(view, { do: "askPerson", pull, need: failed });
  return tell ?? wait("needs_person", `${failed.why} ${failed.remedy}`);
}

const UNFINISHED = {
  first: "Its work is not done yet.",
  revise: "A revision is unfinished. A resume ends it.",
  redo: "It has yet to be done again. A resume ends that.",
  prove: "It has yet to be held to its new checks. A resume ends that.",
  sync: "A round is unfinished. A sync or a resume ends it.",
};

function mayRetry({ round, stop }: Extract<Work, { is: "stopped" }>, goal: Goal): boolean {
  if (!goal.actions.includes("retryRound")) return false;
  if (isTemporary(stop.error) || goal.requestedByName) return true;
  return Boolean(goal.retriesFailures) && (round.request.cause === "first" || stop.status === "limit");
}

/** Tells whether nothing is left to be done about a round, by what the forge shows now. */
function isObsolete(work: Extract<Work, { round: Round }>, pull: PullState, view: View): boolean {
  const { request, phase } = work.round;
  if (pull.state === "merged") return true;
  if (!view.seen || hasWorked(view)) return false;
  if (pull.state === "closed") return true;
  if (request.cause !== "sync") return false;
  if (work.is === "stopped" && !isTemporary(work.stop.error)) {
    return request.head !== pull.head || !isStillThere(causeOfRequest(request), request.failure, pull);
  }
  return phase !== "committed" && hasLostItsCause(request, pull);
}

function nextDelivery(job: Job, { requestedByName }: Goal): Action | undefined {
  const { delivery } = job;
  const { push, pr: options, publish: command } = wantedDelivery(job);
  if (delivery.is === "none" || delivery.error) return undefined;
  if (!isPushed(delivery)) {
    if (delivery.branch.name !== job.plan.branch) return { do: "renameBranch", delivery };
    return push ? { do: "push", delivery } : undefined;
  }
  if (options && !(delivery.is === "pull" && delivery.pull.assigned)) return { do: "open", delivery, options };
  const last = delivery.publish;
  if (last?.state === "started" && !requestedByName) return { do: "markPublishUnknown" };
  const isPublished = last?.state === "done" && (!requestedByName || last.command === command);
  return command && !isPublished ? { do: "publish", delivery, command } : undefined;
}
