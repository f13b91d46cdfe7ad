// Lists every action, and takes one: it checks the permission, runs it, and stores its failure.
import { asStop } from "../../core/errors.ts";
import type { FleetContext } from "../context.ts";
import type { Action, ActionName } from "../job/decision.ts";
import type { Job } from "../job/job.ts";
import type { ActionDefinition, Need, Visit } from "./action.ts";
import { answerPushed, askPerson, giveUp } from "./answer.ts";
import { discard, restart } from "./close.ts";
import { edit } from "./edit.ts";
import { recordFailure } from "./failures.ts";
import { finish } from "./finish.ts";
import { checkMerge, leaveQueue, runHealth, tellHealth } from "./health.ts";
import { merge } from "./merge.ts";
import { observe } from "./observe.ts";
import { open } from "./open.ts";
import { markPublishUnknown, publish } from "./publish.ts";
import { push, renameBranch } from "./push.ts";
import { rerunChecks } from "./rerun.ts";
import { dropRound, postpone, reopen, retryRound, startRound } from "./round.ts";
import { work } from "./work.ts";

export const ACTIONS: { [Name in ActionName]: ActionDefinition<Name> } = {
  postpone,
  reopen,
  startRound,
  retryRound,
  work,
  finish,
  dropRound,
  renameBranch,
  push,
  open,
  publish,
  markPublishUnknown,
  edit,
  observe,
  giveUp,
  askPerson,
  answerPushed,
  rerunChecks,
  merge,
  leaveQueue,
  checkMerge,
  runHealth,
  tellHealth,
  discard,
  restart,
};

/** Throws if this process may not do what the need is for. */
export type Permit = (need: Need) => void;

export function requirePermission(job: Job, action: Action, permit: Permit | undefined): void {
  const need = ACTIONS[action.do].needs(job);
  if (need) permit?.(need);
}

/** Returns whether the job may go on. It throws only if the fleet's log cannot be written. */
export async function takeAction(
  context: FleetContext,
  job: Job,
  action: Action,
  visit: Visit,
  permit: Permit | undefined,
): Promise<boolean> {
  const { part, run } = ACTIONS[action.do] as ActionDefinition<ActionName>;
  visit.taken.add(action.do);
  try {
    requirePermission(job, action, permit);
    await run(context, job, action, visit);
    return true;
  } catch (error) {
    if (asStop(error).code === "storage") throw error;
    recordFailure(context, job.name, part, error, visit);
    // A round that has stopped may have to be reported on its pull request.
    return part === "round";
  }
}
