// This folder has a file for each thing that can be done to a job. Each is safe to repeat, and stores what it did.
// This file is their common shape, and table.ts lists them.
import type { FleetContext } from "../context.ts";
import type { Action, ActionName } from "../job/decision.ts";
import type { Job } from "../job/job.ts";
import type { JobStop } from "../protocol/job.ts";
import type { Observation } from "../pulls/read.ts";

/** Each lane has its own limit on the jobs that are in it at once. */
export type Lane = "work" | "remote" | "publish";

/** What a server must have been started with. Nothing lets it run an `unconfined` command. */
export type Permission = "push" | "pr" | "merge" | "unconfined";

export interface Need {
  permission: Permission;
  why: string;
}

/** What one command remembers of a job while it works on it. */
export interface Visit {
  taken: Set<ActionName>;
  seen?: Observation;
  /** Its pull request was found on the forge, in place of a first round. */
  isAdopted?: boolean;
  /** Why an action did nothing, where the job's state does not show it. */
  note?: string;
  /** What is left of the job's `timeout`, if an outage has held it. */
  timeoutMs?: number;
  /** What the job had stopped with, when it was taken up with the budget already spent. */
  earlierStop?: JobStop;
}

export interface ActionDefinition<Name extends ActionName> {
  lane: Lane;
  /** The part of the job that carries the error if it fails. */
  part: "round" | "delivery" | "pull";
  needs(job: Job): Need | undefined;
  run(context: FleetContext, job: Job, action: Extract<Action, { do: Name }>, visit: Visit): Promise<void> | void;
}

/** For an action that always needs the same permission. */
export function always(permission: Permission, what: string): (job: Job) => Need {
  return ({ name }) => ({ permission, why: `${name} ${what}` });
}

export const NOTHING = (): undefined => undefined;
