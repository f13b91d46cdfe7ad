// Stores a fleet's events, and reads stored fleets.
import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { Host } from "../core/host.ts";
import { EventLog, type LogFormat, type LogOwner, readLog, readWithStatus } from "../store/event-log.ts";
import { folderOf, logPathOf, notFound } from "../store/folders.ts";
import { listFolder, writeFile } from "../system/files.ts";
import { attempt } from "../util/errors.ts";
import { applyToJob } from "./job/apply.ts";
import { applyToFleet, type FleetState, initialFleet, isJobEvent, jobNamed } from "./job/fleet.ts";
import type { Job } from "./job/job.ts";
import type { FleetEvent, FleetEvents } from "./protocol/events.ts";
import type { FleetPlan } from "./protocol/plan.ts";
import type { Waiting } from "./protocol/report.ts";

type Mark = FleetEvents["job.reviewed"];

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
    const log = new FleetLog(owner, FLEET_LOG, fleet);
    using undo = new DisposableStack();
    undo.defer(() => log.close());
    for (const { path, marks } of waitingMarks(owner.host, fleet)) {
      for (const mark of marks) log.record("job.reviewed", mark);
      rmSync(path);
    }
    undo.move();
    return log;
  }

  /** While a command holds the log, the marks wait beside it. Readers count them, and the next holder stores them. */
  static addMarks(owner: LogOwner, fleet: string, marks: Mark[]): void {
    const name = `${Bun.randomUUIDv7()}.json`;
    writeFile(join(marksFolder(owner.host, fleet), name), JSON.stringify(marks));
    attempt(() => FleetLog.open(owner, fleet).close());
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
  // These are read first, so that none is missed while it moves into the log.
  const marks = waitingMarks(host, fleet).flatMap(({ marks }) => marks);
  const [state, unfinished] = readWithStatus(host, "fleet", fleet, () => readLog(host, FLEET_LOG, fleet));
  if (!state) throw notFound("fleet", fleet);
  for (const data of marks) {
    state.jobs.set(data.name, applyToJob(jobNamed(state, data.name), { type: "job.reviewed", data }));
  }
  return { state, unfinished };
}

export function marksFolder(host: Host, fleet: string): string {
  return join(folderOf(host, "fleet", fleet), "marks");
}

/** Returns the marks that are not in the log yet, the oldest first. */
function waitingMarks(host: Host, fleet: string): { path: string; marks: Mark[] }[] {
  const folder = marksFolder(host, fleet);
  return listFolder(folder).filter(({ name }) => name.endsWith(".json")).map(({ name }) => {
    const path = join(folder, name);
    return { path, marks: attempt(() => JSON.parse(readFileSync(path, "utf8"))) ?? [] };
  });
}

export function hasFleet(host: Host, fleet: string): boolean {
  return existsSync(logPathOf(host, "fleet", fleet));
}

export function fleetIds(host: Host): string[] {
  return listFolder(join(host.home, "fleets")).filter((entry) => entry.isDirectory()).map((entry) => entry.name);
}
