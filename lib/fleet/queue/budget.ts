// The fleet's one budget, as a worker sees it.
import type { Budget } from "../../core/budget.ts";
import type { Usage } from "../../core/protocol/outcome.ts";
import { NO_USAGE } from "../../core/usage.ts";
import { orAbort, sleep } from "../../util/waiting.ts";
import type { QueueState } from "./queue-state.ts";

const RETRY_MS = 100;

/** `heartbeat` is the worker's key, without which its reservations lapse. */
export function sharedBudget(shared: QueueState, heartbeat: string, onError: (error: unknown) => void): Budget {
  return {
    // A resume may bring a cap at any time, so it is asked before each request.
    isCapped: async (signal) => await orAbort(shared.isCapped().catch(onError), signal) ?? true,
    async reserve(estimate, signal) {
      const id = crypto.randomUUID();
      // It is not awaited, so that a finished step never waits for Redis. Commands go in order, behind the spend itself.
      const release = (used: Usage): void => void shared.release(id, used).catch(onError);
      try {
        while (!await orAbort(shared.reserve(id, heartbeat, estimate).catch(onError), signal)) {
          const stop = await orAbort(shared.capReached().catch(onError), signal);
          if (stop) throw stop;
          await sleep(RETRY_MS, signal);
        }
        return release;
      } catch (error) {
        release(NO_USAGE);
        throw error;
      }
    },
  };
}
