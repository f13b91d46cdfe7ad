import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { Stop } from "../core/errors.ts";
import { writeFile } from "../system/files.ts";
import { attempt } from "../util/errors.ts";
import { sleep } from "../util/waiting.ts";
import { holderOf, isLocked } from "./lock.ts";

// One process cancels another's run or fleet by leaving a file in its folder. A signal would stop all else that
// the holder is doing.

const POLL_MS = 200;

export const cancelled = (): Stop => new Stop("cancelled", "cancelled", "It was cancelled.");

/** Resolves when the holder has let go. */
export async function requestCancel(folder: string, signal: AbortSignal): Promise<void> {
  const request = join(folder, "cancel");
  // It names the holder, so that one left behind by a crash cancels nobody else.
  writeFile(request, holderOf(folder) ?? "");
  try {
    while (isLocked(folder) && existsSync(request)) await sleep(50, signal);
  } finally {
    rmSync(request, { force: true });
  }
}

/** For the holder: runs `work` under a signal that also fires on such a request. */
export async function cancellable<T>(
  folder: string,
  outer: AbortSignal,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const request = join(folder, "cancel");
  const asked = new AbortController();
  const poll = setInterval(() => {
    const addressee = existsSync(request) && attempt(() => readFileSync(request, "utf8"));
    if (addressee && addressee === holderOf(folder)) asked.abort(cancelled());
  }, POLL_MS);
  try {
    return await work(AbortSignal.any([outer, asked.signal]));
  } finally {
    clearInterval(poll);
  }
}
