import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { Stop, UsageError } from "../core/errors.ts";
import { writeFile } from "../system/files.ts";
import { attempt } from "../util/errors.ts";
import { sleep } from "../util/waiting.ts";
import { holderOf, isLocked } from "./lock.ts";

// One process cancels another's run or fleet by leaving a file in its folder. A signal would stop all else that
// the holder is doing.

const POLL_MS = 200;
const DEADLINE_MS = 10_000;

export const cancelled = (): Stop => new Stop("cancelled", "cancelled", "It was cancelled.");

/** Asks the process that holds the folder to stop its work, and resolves when it has. */
export async function requestCancel(folder: string, signal: AbortSignal): Promise<void> {
  const request = join(folder, "cancel");
  // The request names the holder, so that one which a crash left behind does not cancel a later holder.
  writeFile(request, holderOf(folder) ?? "");
  try {
    while (isLocked(folder) && existsSync(request)) await sleep(50, signal);
  } finally {
    rmSync(request, { force: true });
  }
}

/** Runs the holder's `work` under a signal that also fires on such a request. */
export async function cancellable<T>(
  folder: string,
  outer: AbortSignal,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const request = join(folder, "cancel");
  const asked = new AbortController();
  const poll = setInterval(() => {
    const target = existsSync(request) && attempt(() => readFileSync(request, "utf8"));
    if (target && target === holderOf(folder)) asked.abort(cancelled());
  }, POLL_MS);
  try {
    return await work(AbortSignal.any([outer, asked.signal]));
  } finally {
    clearInterval(poll);
    // A holder such as a chat keeps its lock between turns, so removing the request is how it says that it has stopped.
    if (asked.signal.aborted) rmSync(request, { force: true });
  }
}

/** Gives `cancel` a deadline of its own, since a frozen holder never answers and a client may not wait. */
export async function withCancelDeadline<T>(id: string, cancel: (signal: AbortSignal) => Promise<T>): Promise<T> {
  const deadline = AbortSignal.timeout(DEADLINE_MS);
  try {
    return await cancel(deadline);
  } catch (error) {
    throw deadline.aborted ? new UsageError(`The process that holds ${id} has not stopped it.`, "conflict") : error;
  }
}
