import type { Budget } from "../../core/budget.ts";
import type { Usage } from "../../core/protocol/outcome.ts";
import { NO_USAGE } from "../../core/usage.ts";
import { orAbort, sleep } from "../../util/waiting.ts";
import type { QueueState } from "./queue-state.ts";

const RETRY_MS = 100;

/** The fleet's one budget, as a worker sees it. `heartbeat` ties its reservations to its life. */
export function sharedBudget(board: QueueState, heartbeat: string, complain: (error: unknown) => void): Budget {
  return {
    // A resume may bring a cap at any time.
    capped: true,
    async reserve(estimate, signal) {
      const id = crypto.randomUUID();
      // Not awaited, so that a finished step never waits for Redis. Commands go in order, behind the spend itself.
      const release = (used: Usage): void => void board.release(id, used).catch(complain);
      try {
        while (!await orAbort(board.reserve(id, heartbeat, estimate).catch(complain), signal)) {
          const stop = await orAbort(board.capReached().catch(complain), signal);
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
