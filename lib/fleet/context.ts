// What a command has at hand while it works on a fleet.
import type { Runtime } from "../runtime/runtime.ts";
import type { FleetLog } from "./log.ts";
import type { FleetEvent } from "./protocol/events.ts";
import type { JobStop } from "./protocol/job.ts";
import type { FleetPlan } from "./protocol/plan.ts";
import type { Waiting } from "./protocol/report.ts";
import type { ForgeAccess } from "./repos/forges.ts";
import type { Remotes } from "./repos/remotes.ts";
import type { Sources } from "./repos/sources.ts";
import type { FleetState } from "./job/fleet.ts";
import type { WorkerSupply } from "./workers.ts";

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

/** The part that needs no log, and so serves the checks that come before anything is stored. */
export interface FleetServices {
  /** In a fleet that uses a forge, its commands do not get the forges' tokens. */
  runtime: Runtime;
  /** Its commands get all that the user's would. It is for `publish` alone. */
  userRuntime: Runtime;
  /** The plan in force, which a server's limits may have narrowed. */
  plan: FleetPlan;
  /** Each job's branch, by its name. */
  branches: Map<string, string>;
  usesForge: boolean;
  forges: ForgeAccess;
  remotes: Remotes;
  sources: Sources;
  workers: WorkerSupply;
  watcher: FleetWatcher;
  signal: AbortSignal;
}

export interface FleetContext extends FleetServices {
  log: FleetLog;
  /** What has gone wrong during this command, by job. It decides the exit code of all but `run` and `resume`. */
  problems: Map<string, JobStop>;
}

/** Says why jobs are not being started, both to the user and in the report. */
export function announceWait({ log, watcher }: FleetContext, reason: Waiting["reason"], message: string): void {
  if (log.state.waiting?.message !== message) log.record("fleet.waiting", { waiting: { reason, message } });
  watcher.warn?.(message);
}
