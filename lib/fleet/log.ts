// Stores a fleet's events, and reads stored fleets.
import { join } from "node:path";
import type { Host } from "../core/host.ts";
import { EventLog, type LogFormat, type LogOwner, readLog, readWithStatus } from "../store/event-log.ts";
import { notFound } from "../store/folders.ts";
import { listFolder } from "../system/files.ts";
import { changesOf } from "./job/apply.ts";
import type { FleetEvent, FleetEvents, JobEvent, JobEvents } from "./protocol/events.ts";
import type { JobState } from "./protocol/job.ts";
import type { FleetPlan } from "./protocol/plan.ts";
import { applyToFleet, type FleetState, initialFleet } from "./job/fleet.ts";

const FLEET_LOG: LogFormat<FleetEvent, FleetState> = {
  kind: "fleet",
  initial: ({ fleet, type, data, at }) => type === "fleet.started" ? initialFleet(fleet, data.plan, at) : undefined,
  apply: applyToFleet,
  verbatim: new Set([
    ...["name", "slug", "uid", "run", "status", "code", "state", "base", "baseBranch", "branch", "commit", "clone"],
    ...["repo", "checkout", "worktreeOf", "ref", "dir", "queue", "settings"],
    ...["when", "setup", "script", "verify", "publish", "command", "files", "repos"],
    ...["start", "merge", "head", "forge", "url", "memory", "activity", "compared"],
  ]),
};

/** One fleet's log, held by this process. */
export class FleetLog extends EventLog<FleetEvents, FleetEvent, FleetState> {
  /** Gets each event once it is stored. */
  onEvent?: (event: FleetEvent) => void;

  static create(owner: LogOwner, fleet: string, plan: FleetPlan): FleetLog {
    return new FleetLog(owner, FLEET_LOG, fleet, { type: "fleet.started", data: { plan } });
  }

  static open(owner: LogOwner, fleet: string): FleetLog {
    return new FleetLog(owner, FLEET_LOG, fleet);
  }

  record<Type extends keyof FleetEvents>(type: Type, data: FleetEvents[Type]): void {
    const event = this.append(type, data);
    this.onEvent?.(event);
  }

  /** Stores what happened to a job, and then the `job.updated` with which clients follow it. */
  recordJob<Type extends keyof JobEvents>(type: Type, data: JobEvents[Type]): void {
    const changes = changesOf(this.job(data), { type, data } as JobEvent);
    this.record(type, data as FleetEvents[Type]);
    this.record("job.updated", { name: data.name, ...changes });
  }

  job({ name }: { name: string }): JobState {
    return this.state.jobs.get(name)!;
  }
}

export interface StoredFleet {
  state: FleetState;
  /** The fleet's status if it has not ended. */
  unfinished: "running" | "interrupted";
}

export function readFleet(host: Host, fleet: string): StoredFleet {
  const [state, unfinished] = readWithStatus(host, "fleet", fleet, () => readLog(host, FLEET_LOG, fleet));
  if (!state) throw notFound("fleet", fleet);
  return { state, unfinished };
}

export function fleetIds(host: Host): string[] {
  return listFolder(join(host.home, "fleets")).filter((entry) => entry.isDirectory()).map((entry) => entry.name);
}
