// This folder has a fleet's commands, which the command line and the server share. A command records what the user
// wants of some jobs, and runs the loop. This file is their common shape, and open.ts carries one out.
import type { Rule } from "../admit.ts";
import type { FleetContext, FleetServices } from "../context.ts";
import { applyToJob } from "../job/apply.ts";
import { decide } from "../job/decide.ts";
import type { ActionName, Goal } from "../job/decision.ts";
import type { FleetState } from "../job/fleet.ts";
import type { Job } from "../job/job.ts";
import { unpaced } from "../job/pace.ts";
import { type Permit, requirePermission } from "../actions/table.ts";
import type { Planner } from "../plan/plan.ts";
import type { JobEvent } from "../protocol/events.ts";
import type { FleetPlan } from "../protocol/plan.ts";
import type { Wait } from "../protocol/report.ts";

export const ROUND_ACTIONS: ActionName[] = ["postpone", "reopen", "retryRound", "work", "finish", "giveUp"];
export const DELIVERY_ACTIONS: ActionName[] = ["renameBranch", "push", "open", "publish"];

/** A fleet as a command finds it, and as the command's plan would make it. */
export interface Preview {
  before: FleetState;
  after: FleetState;
}

export interface FleetCommand {
  name: string;
  goal: Goal;
  /** Its outcome is the whole fleet's, and not only that of the jobs that it works on. */
  isWhole?: boolean;
  /** It asks for a forge, whatever the plan says. */
  usesForge?: boolean;
  /** Returns the plan to store, for a command that makes one or changes the stored one. */
  create?(planner: Planner): Promise<FleetPlan>;
  revise?(stored: FleetPlan, planner: Planner): Promise<FleetPlan> | FleetPlan;
  choose(preview: Preview): Job[];
  /** Returns what the user wants of a job. That is stored first, so that a resume finishes it if helix is killed. */
  wishesFor?(job: Job, preview: Preview): JobEvent[];
  /** Throws a `UsageError` if the command must not start. Returns the jobs to work on. Nothing has been stored yet. */
  check(services: FleetServices, jobs: Job[], preview: Preview): Promise<Job[]>;
  rules?(context: FleetContext): Rule[];
  /** Its wishes also hold for a job whose pull request it finds on the forge. */
  wishesForAdopted?: boolean;
  /** Throws a `Stop` if the command has not done what it is for, although no job has failed. */
  conclude?(context: FleetContext): void;
  /** Is told what a job waits for, if the command has given it no round and nothing has failed. */
  onWait?(context: FleetContext, job: Job, wait: Wait | undefined): void;
}

export function withWishes(command: FleetCommand, job: Job, preview: Preview): Job {
  return (command.wishesFor?.(job, preview) ?? []).reduce(applyToJob, job);
}

/** Throws if the first thing that the command would do to one of its jobs is not permitted. The loop checks the rest. */
export function requireFirstPermissions(command: FleetCommand, preview: Preview, permit: Permit): void {
  for (const chosen of command.choose(preview)) {
    const job = withWishes(command, chosen, preview);
    const decision = decide(job, { goal: command.goal, pace: unpaced(preview.after.jobs), taken: new Set() });
    if ("do" in decision) requirePermission(job, decision, permit);
  }
}

/** Asks for another try at a step of delivery that has failed. */
export function retryDelivery({ name, delivery }: Job): JobEvent[] {
  return delivery.error ? [{ type: "job.retried", data: { name } }] : [];
}
