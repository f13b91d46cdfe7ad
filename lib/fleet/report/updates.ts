// Adds `job.updated` to a fleet's events, so that a client can follow its jobs without knowing any other event.
import { applyToFleet, type FleetState, initialFleet, isJobEvent, jobNamed } from "../job/fleet.ts";
import type { StoredUpdate } from "../job/migrate.ts";
import { unpaced } from "../job/pace.ts";
import type { FleetEvent, JobUpdate } from "../protocol/events.ts";
import { jobReportOf } from "./report.ts";

type Stored = FleetEvent | Omit<JobUpdate, "data"> & StoredUpdate;

/** Returns a function that takes a log's events in order, from the first, and returns what is sent for each. */
export function eventExpander(): (event: Stored) => (FleetEvent | JobUpdate)[] {
  let state: FleetState | undefined;
  return (event) => {
    if (event.type === "fleet.started") state = initialFleet(event.fleet, event.data.plan, event.at);
    if (!state || event.type === "job.updated" && state.hasJobEvents) return [];
    if (event.type !== "job.updated" && !isJobEvent(event)) {
      applyToFleet(state, event);
      return [event];
    }
    const { name } = event.data;
    // Working out the fleet's pace for each event would make a long log slow.
    const pace = unpaced(state.jobs);
    const before: Record<string, unknown> = jobReportOf(jobNamed(state, name), pace);
    applyToFleet(state, event);
    const fields = Object.entries(jobReportOf(jobNamed(state, name), pace));
    const data = { name, ...Object.fromEntries(fields.filter(([key, value]) => !Bun.deepEquals(value, before[key]))) };
    if (event.type === "job.updated") return [{ ...event, data }];
    return [event, { ...event, seq: event.seq + 1, type: "job.updated", data }];
  };
}
