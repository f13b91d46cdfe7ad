// Stores a fleet's events, and reads stored fleets.
import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Host } from "../core/host.ts";
import { EventLog, type LogFormat, type LogOwner, readLog, readWithStatus } from "../store/event-log.ts";
import { logPathOf, notFound } from "../store/folders.ts";
import { listFolder } from "../system/files.ts";
import { applyToFleet, type FleetState, initialFleet, isJobEvent, jobNamed } from "./job/fleet.ts";
import type { Job } from "./job/job.ts";
import type { FleetEvent, FleetEvents } from "./protocol/events.ts";
import type { FleetPlan } from "./protocol/plan.ts";
import type { Waiting } from "./protocol/report.ts";

const FLEET_LOG: LogFormat<FleetEvent, FleetState> = {
  kind: "fleet",
  initial: ({ fleet, type, data, at }) => type === "fleet.started" ? initialFleet(fleet, data.plan, at) : undefined,
  apply: applyToFleet,
  // The number after a job's event is left for the `job.updated` that the event stream adds.
  seqAfter: (event) => event.seq + (isJobEvent(event) ? 2 : 1),
  verbatim: new Set([
    ...["name", "slug", "uid", "run", "status", "code", "state", "base", "baseBranch", "branch", "commit", "clone"],
    ...["repo", "checkout", "worktreeOf", "ref", "dir", "queue", "settings"],
    ...["when", "setup", "script", "test", "verify", "heldTo", "publish", "command", "files", "repos"],
    ...["start", "merge", "head", "forge", "url", "memory", "activity", "compared"],
  ]),
};

/** Follows a command. Only the events are stored. */
export interface FleetWatcher {
  /** Is called when the command holds the fleet, before any event. */
  opened?(state: FleetState): void;
  event?(event: FleetEvent): void;
  doing?(job: string, what: string): void;
  warn?(message: string): void;
  /** Gets what a command decided about a job, where no event shows it, such as why it was not merged. */
  note?(job: string, message: string): void;
}

/** One fleet's log, held by this process. */
export class FleetLog extends EventLog<FleetEvents, FleetEvent, FleetState> {
  watcher: FleetWatcher = {};

  static create(owner: LogOwner, fleet: string, plan: FleetPlan): FleetLog {
    return new FleetLog(owner, FLEET_LOG, fleet, { type: "fleet.started", data: { plan } });
  }

  static open(owner: LogOwner, fleet: string): FleetLog {
    return new FleetLog(owner, FLEET_LOG, fleet);
  }

  record<Type extends keyof FleetEvents>(type: Type, data: FleetEvents[Type]): void {
    const event = this.append(type, data);
    this.watcher.event?.(event);
  }

  /** Says why jobs are not being started, both to the user and in the report. */
  announceWait(reason: Waiting["reason"], message: string): void {
    if (this.state.waiting?.message !== message) this.record("fleet.waiting", { waiting: { reason, message } });
    this.watcher.warn?.(message);
  }

  /** Returns a job as it is now. */
  job(name: string): Job {
    return jobNamed(this.state, name);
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

export function hasFleet(host: Host, fleet: string): boolean {
  return existsSync(logPathOf(host, "fleet", fleet));
}

export function fleetIds(host: Host): string[] {
  return listFolder(join(host.home, "fleets")).filter((entry) => entry.isDirectory()).map((entry) => entry.name);
}
