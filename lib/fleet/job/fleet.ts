// A fleet's state, which is a fold of its log.
import type { ErrorInfo, Usage } from "../../core/protocol/outcome.ts";
import { addUsage, NO_USAGE } from "../../core/usage.ts";
import { type Ending, type FleetEvent, JOB_EVENTS, type JobEvent } from "../protocol/events.ts";
import type { Shape } from "../protocol/evidence.ts";
import type { FleetPlan } from "../protocol/plan.ts";
import type { Waiting } from "../protocol/report.ts";
import { applyToJob } from "./apply.ts";
import { type Effort, type Job, UNSTARTED } from "./job.ts";
import { eventsOfUpdate, type StoredUpdate } from "./migrate.ts";
import { plannedJobs } from "./planned.ts";

export interface Learning extends Effort {
  /** It is null if no script passed, and unset until that is known. */
  script?: string | null;
  /** What the changes that it was learnt from were like. */
  taught?: Shape;
  /** Why no script passed. */
  error?: ErrorInfo;
}

export interface FleetState {
  fleet: string;
  startedAt: string;
  plan: FleetPlan;
  /** In the plan's order. A job is never changed, but replaced. */
  jobs: Map<string, Job>;
  learning: Learning;
  waiting?: Waiting | null;
  /** It is unset while a command is at work, and after one was killed. */
  ending?: Ending;
  /** The notices that `notify` has been given. */
  notified: Set<string>;
  /** Whether the log has had an event about a job. From then on, a stored `job.updated` only repeats one. */
  hasJobEvents?: boolean;
}

const NO_EFFORT: Effort = { roundNumber: 0, tries: 0, spend: {} };

export function usageOf({ spend }: Effort): Usage {
  return Object.values(spend).reduce(addUsage, NO_USAGE);
}

export function fleetUsages({ jobs, learning }: FleetState): Usage[] {
  return [learning, ...jobs.values()].map(usageOf);
}

export function fleetUsage(state: FleetState): Usage {
  return fleetUsages(state).reduce(addUsage);
}

export function initialFleet(fleet: string, plan: FleetPlan, startedAt: string): FleetState {
  return withPlan({ fleet, startedAt, plan, jobs: new Map(), learning: NO_EFFORT, notified: new Set() }, plan);
}

/** Returns the fleet as it would be under this plan. */
export function withPlan(state: FleetState, plan: FleetPlan): FleetState {
  const jobs = plannedJobs(plan).map((planned): [string, Job] => {
    const { name } = planned;
    return [name, { fleet: state.fleet, name, ...UNSTARTED, ...NO_EFFORT, ...state.jobs.get(name), plan: planned }];
  });
  // A script that was learnt for one task must not be used for another.
  const forgotten = plan.task !== state.plan.task &&
    { script: undefined, error: undefined, roundNumber: state.learning.roundNumber + 1 };
  return { ...state, plan, jobs: new Map(jobs), learning: { ...state.learning, ...forgotten } };
}

export function isJobEvent<Event extends { type: string }>(event: Event): event is Event & JobEvent {
  return Object.hasOwn(JOB_EVENTS, event.type);
}

/** Applies one event, in place. One of an unknown type changes nothing, since a newer helix may have written it. */
export function applyToFleet(state: FleetState, event: FleetEvent | StoredUpdate): void {
  const { learning } = state;
  if (isJobEvent(event)) {
    state.hasJobEvents = true;
    return applyToItsJob(state, event);
  }
  switch (event.type) {
    case "job.updated":
      if (!state.hasJobEvents) eventsOfUpdate(state.jobs, event).forEach((each) => applyToItsJob(state, each));
      break;
    case "fleet.resumed":
      Object.assign(state, withPlan(state, event.data.plan), { ending: undefined, waiting: undefined });
      break;
    case "fleet.opened":
      state.ending = undefined;
      break;
    case "fleet.waiting":
      state.waiting = event.data.waiting;
      break;
    case "fleet.finished":
      state.ending = event.data;
      endPause(state);
      break;
    case "fleet.notified":
      state.notified.add(event.data.key);
      break;
    case "learning.started":
      state.learning = { ...learning, tries: learning.tries + 1 };
      break;
    case "learning.spent":
      state.learning = { ...learning, spend: { ...learning.spend, [event.data.run]: event.data.usage } };
      break;
    case "learning.finished":
      state.learning = { ...learning, ...event.data };
      break;
  }
}

function applyToItsJob(state: FleetState, event: JobEvent): void {
  state.jobs.set(event.data.name, applyToJob(jobNamed(state, event.data.name), event));
  endPause(state);
}

/** Returns a job that is known to be the fleet's. */
export function jobNamed({ jobs }: FleetState, name: string): Job {
  const job = jobs.get(name);
  if (!job) throw new Error(`The fleet has no job "${name}".`);
  return job;
}

/** A forge's pause has no event for its end. It is over once anything else happens. */
function endPause(state: FleetState): void {
  if (state.waiting?.reason === "rate_limit") state.waiting = undefined;
}
