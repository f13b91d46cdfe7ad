// The fleet's verdicts, as a worker shares them with the others.
import { KeyedMutex, orAbort, sleep } from "../../util/waiting.ts";
import type { FleetState } from "../job/fleet.ts";
import { oneAtATime, type Verdicts } from "../work/verdicts.ts";
import type { QueueState } from "./queue-state.ts";

const RETRY_MS = 250;

/** A claim names a worker, so that worker's own jobs must take turns among themselves. */
const turns = new KeyedMutex<string>();

/** `heartbeat` is the worker's key, without which its claim to give a verdict lapses. */
export function sharedVerdicts(shared: QueueState, heartbeat: string, onError: (error: unknown) => void): Verdicts {
  return oneAtATime(turns, async (key, signal, judge) => {
    try {
      for (;; await sleep(RETRY_MS, signal)) {
        const found = await orAbort(shared.claimVerdict(key, heartbeat).catch(onError), signal);
        if (typeof found === "object") return found;
        if (found) break;
      }
      const verdict = await judge();
      shared.enterVerdict(key, verdict).catch(onError);
      return verdict;
    } finally {
      shared.dropVerdictClaim(key, heartbeat).catch(onError);
    }
  });
}

/** Enters the verdicts that the fleet's log has, since Redis may have lost them. */
export async function restoreVerdicts(shared: QueueState, { jobs }: FleetState): Promise<void> {
  const known = new Map(jobs.values().map(({ summary: { evidence } }) => [evidence?.verdictKey, evidence?.judge]));
  await Promise.all(
    [...known].map(async ([key, verdict]) => key && verdict && await shared.enterVerdict(key, verdict)),
  );
}
