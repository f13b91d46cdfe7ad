// What a command has at hand while it works on a fleet.
import type { Stop } from "../core/errors.ts";
import type { Runtime } from "../runtime/runtime.ts";
import type { Semaphore } from "../util/waiting.ts";
import type { Pace } from "./job/pace.ts";
import type { FleetLog, FleetWatcher } from "./log.ts";
import type { JobStop } from "./protocol/job.ts";
import type { FleetPlan, Setup } from "./protocol/plan.ts";
import type { ForgeAccess } from "./repos/forges.ts";
import type { Remotes } from "./repos/remotes.ts";
import type { Sources } from "./repos/sources.ts";
import type { WorkerSupply } from "./workers.ts";

/** The part that needs no log, and so serves the checks that come before anything is stored. */
export interface FleetServices {
  /** In a fleet that uses a forge, its commands do not get the forges' tokens. */
  runtime: Runtime;
  /** Its commands get all that the user's would. It is for `publish` alone. */
  userRuntime: Runtime;
  /** The plan in force, which a server's limits may have narrowed. */
  plan: FleetPlan;
  /** Returns what a `setup` may use here, of what it asks for. */
  limitSetup(setup: Setup): Setup;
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
  failures: Map<string, JobStop>;
  /** Bounds the git work of this process, even when a queue takes every job at once. */
  gitSlots: Semaphore;
  /** The jobs for which this command has found no pull request on the forge. */
  withoutPull: Set<string>;
  /** What the other jobs mean for each. The loop keeps it up to date. */
  pace: Pace;
  /** Set once the fleet's budget is known to be spent. */
  overBudget?: Stop;
}
