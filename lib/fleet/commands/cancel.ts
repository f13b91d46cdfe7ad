// Stops a fleet, whichever process holds it.
import type { Runtime } from "../../runtime/runtime.ts";
import { cancelled, requestCancel } from "../../store/cancel.ts";
import { folderOf } from "../../store/folders.ts";
import { isLocked } from "../../store/lock.ts";
import { isInFirstRound } from "../job/job.ts";
import { FleetLog, readFleet } from "../log.ts";
import { connectQueue } from "../workers.ts";
import { watchFolder } from "./watch.ts";

/** Waits until the fleet has stopped. Returns false if it was not running. */
export async function cancelFleet(runtime: Runtime, id: string, signal: AbortSignal, queue?: string): Promise<boolean> {
  const { host } = runtime;
  const { state } = readFleet(host, id);
  let wasRunning = false;
  // The watch goes first, or it would begin another pass.
  for (const folder of [watchFolder(host, id), folderOf(host, "fleet", id)]) {
    if (!isLocked(folder)) continue;
    await requestCancel(folder, signal);
    wasRunning = true;
  }
  if (wasRunning || !state.plan.queue || state.ending) return wasRunning;

  // Its submitter has died, and workers are going on without it.
  const client = await connectQueue(runtime, queue ?? state.plan.queue);
  await client.cancelAll(state).finally(() => client.close());
  const log = FleetLog.open(runtime, id);
  try {
    const { status, code, message } = cancelled();
    const stop = { status, error: { code, message } };
    for (const job of [...log.state.jobs.values()].filter(({ work }) => work.is === "open")) {
      log.record(isInFirstRound(job) ? "job.stopped" : "round.stopped", { name: job.name, ...stop });
    }
    log.record("fleet.finished", stop);
  } finally {
    log.close();
  }
  return true;
}
