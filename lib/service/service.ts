// This folder is the one service under every front end: it starts, steers, resumes, cancels and follows runs and fleets.
// The command line, the HTTP API and the other adapters only translate to and from it.
import type { Runtime } from "../runtime/runtime.ts";
import { FleetRequests, type RequestOptions } from "./fleet-requests.ts";
import { FleetService } from "./fleets.ts";
import { type RunLimits, RunService } from "./runs.ts";
import type { Scope } from "./scope.ts";

/** What a server offers to its clients, all within one scope. */
export interface Service {
  runtime: Runtime;
  scope: Scope;
  runs: RunService;
  fleets: FleetService;
  fleetRequests: FleetRequests;
  /** Fires when the process is asked to stop. */
  stopping: AbortSignal;
  limits: Required<RunLimits>;
}

export function createService(runtime: Runtime, options: RequestOptions & Required<RunLimits>): Service {
  const { scope, stopping, maxRuns, maxQueued } = options;
  const fleets = new FleetService(runtime, options.stopping);
  return {
    runtime,
    scope,
    stopping,
    limits: { maxRuns, maxQueued },
    runs: new RunService(runtime, options),
    fleets,
    fleetRequests: new FleetRequests(runtime, fleets, options),
  };
}

/** Resolves once the stopping service has stored the state of all its work, which can then be resumed. */
export async function closeService({ runs, fleets }: Service): Promise<void> {
  await Promise.all([runs.closeAll(), fleets.stopped()]);
}
