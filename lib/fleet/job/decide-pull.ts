// The part of `decide` for a job whose pull request is open, or has ended.
import type { PullState } from "../protocol/job.ts";
import { type Action, type Decision, DONE, hasWorked, ifFirstTime, type View, wait } from "./decision.ts";
import type { Job } from "./job.ts";
import { blockerOf, hasLanded, hasPassed, healthOf, isWatched } from "./pace.ts";
import { isTold, needOf } from "./pull-needs.ts";
import { mayRerun, mendingOf, mustLeaveQueue, obstacleTo } from "./pull-rules.ts";

export function decidePull(job: Job, pull: PullState, view: View): Decision {
  if (pull.state === "merged") return decideHealth(job, pull, view);
  if (pull.state !== "open") return DONE;
  const { halted, mergeRoom, mergeWait } = view.pace;
  if (halted && hasLanded(job)) return ifFirstTime(view, { do: "leaveQueue", pull }) ?? { wait: mergeWait };
  const step = view.seen && stepsFor(job, pull, view).find((step) => step && ifFirstTime(view, step));
  if (step) return view.seen === "full" ? step : { do: "observe", pull, fully: true };

  const obstacle = obstacleTo(job, pull, view.goal.merge);
  if (obstacle) return { wait: obstacle };
  const need = needOf(job, pull);
  if (need) return wait("needs_person", `It needs a person. ${need.why}`);
  const blocker = blockerOf(job, view.pace);
  if (blocker || mergeRoom <= 0) return { wait: blocker ?? mergeWait };
  if (pull.behind) return wait("needs_sync", "Its branch must be up to date with its base.");
  const refusal = pull.blocked ?? pull.refusal;
  return refusal ? wait("waiting_for_review", refusal) : wait("ready", "It is ready to be merged.");
}

/** Lists what could be done to an open pull request, in order of precedence. */
function stepsFor(job: Job, pull: PullState, view: View): (Action | false | undefined)[] {
  const { goal: { merge }, pace: { mergeRoom } } = view;
  const need = needOf(job, pull);
  const tell: Action | false | undefined = need && !isTold(need, pull) && { do: "askPerson", pull, need };
  // A command gives a job one round. What the forge said before it is no longer true.
  if (hasWorked(view)) return [tell];
  const requests = pull.requests.filter((id) => pull.memory.actedOn?.includes(id));
  const mending = mendingOf(job, pull, merge);
  const isRefused = pull.blocked !== undefined && pull.blocked === pull.refusal;
  const isItsTurn = mergeRoom > 0 && !blockerOf(job, view.pace);
  return [
    mustLeaveQueue(job, pull) && { do: "leaveQueue", pull },
    requests.length > 0 && { do: "answerPushed", pull, requests },
    mayRerun(job, pull) && { do: "rerunChecks", pull },
    mending && { do: "startRound", pull, mending },
    !obstacleTo(job, pull, merge) && !isRefused && isItsTurn && { do: "merge", pull, method: merge?.method },
    tell,
  ];
}

function decideHealth(job: Job, pull: PullState, view: View): Decision {
  const health = healthOf(job);
  if (health?.state === "unhealthy" || health?.state === "continued") {
    const tell = health.isTold ? undefined : ifFirstTime(view, { do: "tellHealth", pull, health });
    return tell ?? (health.state === "unhealthy" ? { wait: view.pace.mergeWait } : DONE);
  }
  if (!isWatched(job, view.pace)) return DONE;
  // No check has had time to report on a merge that this command has made.
  const check = view.taken.has("merge") ? undefined : ifFirstTime(view, { do: "checkMerge", pull, health });
  const next = check ??
    (health?.state === "checked" ? ifFirstTime(view, { do: "runHealth", pull, health }) : undefined);
  if (next || !view.pace.hasWaves || hasPassed(job, view.pace)) return next ?? DONE;
  return wait("waiting_for_health", "Its merge has yet to pass its checks, the soak and health.");
}
