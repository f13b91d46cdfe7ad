// A fleet's state, which is a fold of its log.
import type { Usage } from "../../core/protocol/outcome.ts";
import { addUsage, NO_USAGE } from "../../core/usage.ts";
import { changesOf } from "./apply.ts";
import type { Ending, FleetEvent } from "../protocol/events.ts";
import type { JobState } from "../protocol/job.ts";
import type { FleetPlan } from "../protocol/plan.ts";
import type { Waiting } from "../protocol/report.ts";

export interface Learning extends Pick<JobState, "attempt" | "serial" | "spend"> {
  /** It is null if no script passed, and unset until that is known. */
  script?: string | null;
}

export interface FleetState {
  fleet: string;
  startedAt: string;
  plan: FleetPlan;
  jobs: Map<string, JobState>;
  learning: Learning;
  waiting?: Waiting | null;
  /** It is unset while a command is at work, and after one was killed. */
  ending?: Ending;
}

/** Tells whether a job's first round has ended well. */
export function isFinished({ status }: Pick<JobState, "status">): boolean {
  return status === "changed" || status === "unchanged" || status === "skipped" || status === "rejected";
}

export function usageOf({ spend }: Pick<JobState, "spend">): Usage {
  return Object.values(spend).reduce(addUsage, NO_USAGE);
}

export function fleetUsage({ jobs, learning }: FleetState): Usage {
  return jobs.values().map(usageOf).reduce(addUsage, usageOf(learning));
}

export function initialFleet(fleet: string, plan: FleetPlan, startedAt: string): FleetState {
  const state = { fleet, startedAt, plan, jobs: new Map(), learning: { attempt: 0, serial: 0, spend: {} } };
  applyPlan(state, plan);
  return state;
}

export function applyToFleet(state: FleetState, event: FleetEvent): void {
  const { learning } = state;
  switch (event.type) {
    case "fleet.started":
      return;
    case "fleet.resumed":
      applyPlan(state, event.data.plan);
      state.ending = state.waiting = undefined;
      return;
    case "fleet.opened":
      state.ending = undefined;
      return;
    case "fleet.waiting":
      state.waiting = event.data.waiting;
      return;
    case "fleet.finished":
      state.ending = event.data;
      return endPause(state);
    case "learning.started":
      learning.attempt++;
      return;
    case "learning.spent":
      learning.spend[event.data.run] = event.data.usage;
      return;
    case "learning.finished":
      learning.script = event.data.script;
      return;
    case "job.updated": {
      const { name, ...changes } = event.data;
      return applyChanges(state, name, changes);
    }
    default:
      return applyChanges(state, event.data.name, changesOf(state.jobs.get(event.data.name)!, event));
  }
}

function applyPlan(state: FleetState, plan: FleetPlan): void {
  const { learning } = state;
  // A script that was learnt for one task must not be used for another.
  if (plan.task !== state.plan.task) Object.assign(learning, { script: undefined, serial: learning.serial + 1 });
  for (const planned of state.plan.jobs) {
    const job = state.jobs.get(planned.name);
    // A finished job keeps the task that it had.
    if (job && (job.commit || isFinished(job))) job.task ??= planned.task ?? state.plan.task ?? "";
  }
  state.plan = plan;
  for (const { name } of plan.jobs) {
    state.jobs.getOrInsert(name, { status: "queued", attempt: 0, serial: 0, rounds: 0, spend: {} });
  }
}

function applyChanges(state: FleetState, name: string, { spend, ...changes }: Partial<JobState>): void {
  const job = state.jobs.get(name)!;
  Object.assign(job, changes);
  Object.assign(job.spend, spend);
  endPause(state);
  // The first release stored only `job.updated`, without these fields.
  if (job.status === "changed") job.rounds ||= 1;
  if (job.status === "changed" || job.status === "unchanged") job.by ??= "agent";
}

/** A forge's pause has no event for its end. It is over once anything else happens. */
function endPause(state: FleetState): void {
  if (state.waiting?.reason === "rate_limit") state.waiting = undefined;
}
