// Repeats `sync` until every pull request is merged, closed or needs a person.
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { causeOf } from "../../core/error-codes.ts";
import { asStop, UsageError } from "../../core/errors.ts";
import type { Host } from "../../core/host.ts";
import { cancellable } from "../../store/cancel.ts";
import { folderOf } from "../../store/folders.ts";
import { tryLock } from "../../store/lock.ts";
import { sleep } from "../../util/waiting.ts";
import type { CommandOutcome } from "./open.ts";
import type { FleetState } from "../job/fleet.ts";
import { paceOf } from "../job/pace.ts";
import { readFleet } from "../log.ts";
import { isWorthWatching } from "../job/decide.ts";
import { reportOf } from "../report/report.ts";
import { followedJobs } from "./pulls.ts";

const BUSY_RETRY_MS = 1000;

/** A watch holds the fleet only during a pass. It holds this folder throughout, which is how `cancel` reaches it. */
export function watchFolder(host: Host, fleet: string): string {
  return join(folderOf(host, "fleet", fleet), "watch");
}

export interface Watch {
  everyMs: number;
  /** Only these jobs are waited for. */
  named?: string[];
  pass(signal: AbortSignal): Promise<CommandOutcome>;
}

/** Returns the outcome of the last pass. */
export async function watchFleet(host: Host, id: string, watch: Watch, outer: AbortSignal): Promise<CommandOutcome> {
  readFleet(host, id);
  const folder = watchFolder(host, id);
  mkdirSync(folder, { recursive: true });
  const unlock = tryLock(host, folder);
  if (!unlock) throw new UsageError(`The fleet "${id}" is being watched already.`, "conflict");
  return await cancellable(folder, outer, async (signal) => {
    try {
      while (true) {
        const outcome = await watch.pass(signal).catch((error) => {
          if (!isBusy(error)) throw error;
        });
        if (outcome && isOver(outcome, readFleet(host, id).state, watch.named)) return outcome;
        await sleep(outcome ? watch.everyMs : BUSY_RETRY_MS, signal);
      }
    } catch (error) {
      if (!signal.aborted) throw error;
      const { status, code, message } = asStop(signal.reason);
      return { status, error: { code, message }, failed: [], report: reportOf(readFleet(host, id)) };
    }
  }).finally(unlock);
}

function isBusy(error: unknown): boolean {
  return error instanceof UsageError && error.code === "conflict" && error.message.includes("still running");
}

function isOver({ status, error }: CommandOutcome, state: FleetState, named: string[] | undefined): boolean {
  const jobs = followedJobs(state, named);
  const pace = paceOf(state);
  const lacksBudget = jobs.some(({ work }) => work.is === "stopped" && causeOf(work.stop.error) === "budget");
  return status === "cancelled" || error !== undefined || lacksBudget ||
    !jobs.some((job) => isWorthWatching(job, pace));
}
