// Tells a provider's outage, or a dead account, from jobs that merely fail, and waits for the provider to come back.
import type { Host } from "../core/host.ts";
import { isAccountError, type Model, ModelError } from "../core/model.ts";
import type { ErrorInfo } from "../core/protocol/outcome.ts";
import { readState } from "../store/runs.ts";
import { sleep } from "../util/waiting.ts";
import { isOutageError } from "./next-action.ts";

const FAILURES_IN_A_ROW = 3;
const FIRST_PROBE_MS = 1000;
const LAST_PROBE_MS = 30_000;

export function isProviderError(error: ErrorInfo | null | undefined): error is ErrorInfo {
  return Boolean(error && (isOutageError(error) || isAccountError(error)));
}

/** Collects the jobs that have failed at one provider, one after another, with no reply from it in between. */
export class FailureStreak<Job> {
  #jobs: Job[] = [];
  #replies = 0;

  constructor(private readonly model: Model) {}

  /** Notes a failure. At the third in a row it returns the three, and begins to count again. */
  add(job: Job): Job[] | undefined {
    const { successes } = this.model.gate;
    if (successes !== this.#replies) this.#jobs = [];
    this.#replies = successes;
    return this.#jobs.push(job) < FAILURES_IN_A_ROW ? undefined : this.#jobs.splice(0);
  }
}

/** Probes with one small request at a time, ever less often, until one does not fail with an error that `isDown`. */
export async function waitForProvider(
  model: Model,
  isDown: (error: ErrorInfo) => boolean,
  signal: AbortSignal,
): Promise<void> {
  for (let delayMs = FIRST_PROBE_MS;; delayMs = Math.min(2 * delayMs, LAST_PROBE_MS)) {
    await sleep(delayMs, signal);
    try {
      return await model.probe(signal);
    } catch (error) {
      if (!(error instanceof ModelError)) throw error;
      if (!isDown(error)) return;
    }
  }
}

/** Returns how many replies a run has had. Its usage would not tell, since a request that broke is counted too. */
export function repliesOf(host: Host, run: string | null | undefined): number {
  return run && readState(host, run)?.steps || 0;
}
