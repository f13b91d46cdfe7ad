// Takes one turn of a fleet's run, and reports what it does and spends.
import { narrowStored } from "../../core/narrow-settings.ts";
import type { RunEvent } from "../../core/protocol/events.ts";
import type { Outcome } from "../../core/protocol/outcome.ts";
import type { RunSpec } from "../../core/protocol/spec.ts";
import type { RunSettings } from "../../core/settings.ts";
import { addUsage, NO_USAGE } from "../../core/usage.ts";
import type { StartOptions } from "../../runtime/run-options.ts";
import { resumeRun, startRun } from "../../runtime/start.ts";
import { readState, treeTotals } from "../../store/runs.ts";
import type { JobStop } from "../protocol/job.ts";
import type { JobEnvironment } from "./job-clone.ts";

export interface Turn extends Pick<StartOptions, "needsPrice" | "aroundVerify" | "examine" | "checks" | "project"> {
  id: string;
  spec: RunSpec;
  /** The task of a new run, or what a stored one is told. Without it, a stored run goes on where it stopped. */
  message?: string;
}

export async function takeTurn(
  { runtime, budget, watcher, deadline }: JobEnvironment,
  { id, spec, message, ...rest }: Turn,
  signal: AbortSignal,
): Promise<Outcome> {
  const stored = readState(runtime.host, id);
  let usage = stored ? treeTotals(runtime.host, stored).usage : NO_USAGE;
  const listener = ({ type, data }: RunEvent): void => {
    if (type === "model.replied" || type === "usage.recorded") watcher.spent(id, usage = addUsage(usage, data.usage));
    if (type === "tool.started") watcher.doing(data.title!);
    if (type === "tool.finished" || type === "user.message") watcher.doing("thinking");
    if (type === "model.retrying") watcher.doing(`retrying: ${data.reason}`);
    if (type === "verify.started") watcher.doing(data.check ?? "verify");
    if (type === "warning") watcher.warn(data.message);
  };
  const options = { ...rest, id, listener, budget, deadline };
  // The order alone says what the work is held to, so a check that it has dropped must not stay with the run.
  const { test, verify, accept, judge } = spec;
  const limit = (stored: RunSettings): RunSettings => ({ ...narrowStored(spec, stored), test, verify, accept, judge });
  const run = stored
    ? await resumeRun(runtime, id, spec, { ...options, limit })
    : await startRun(runtime, message!, spec, options);
  try {
    watcher.spent(id, usage);
    return await run.turn(signal, stored ? message : undefined);
  } finally {
    await run.close();
  }
}

/** Returns what stopped a turn, unless it completed. */
export function stopOf({ status, error = { code: "internal", message: status } }: Outcome): JobStop | undefined {
  return status === "completed" ? undefined : { status, error };
}
