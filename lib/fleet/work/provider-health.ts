// Tells a provider's outage, or a dead account, from jobs that merely fail, and waits for the provider to come back.
import { causeOf } from "../../core/error-codes.ts";
import type { Host } from "../../core/host.ts";
import { isAccountError, type Model, ModelError } from "../../core/model.ts";
import type { ErrorInfo } from "../../core/protocol/outcome.ts";
import type { RunSettings } from "../../core/settings.ts";
import { withModel } from "../../runtime/preflight.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import { readState } from "../../store/runs.ts";
import type { Gate } from "../../util/gate.ts";
import { sleep } from "../../util/waiting.ts";

const FAILURES_IN_A_ROW = 3;
const FIRST_PROBE_MS = 1000;
const LAST_PROBE_MS = 30_000;

export function isProviderError(error: ErrorInfo | null | undefined): error is ErrorInfo {
  return Boolean(error && (causeOf(error) === "provider" || isAccountError(error)));
}

/** Collects the jobs that have failed at one provider, one after another, with no reply from it in between. */
export class FailureStreaks<Job> {
  /** `successes` is the gate's count when the streak began. */
  readonly #streaks = new Map<Gate, { jobs: Job[]; successes: number }>();

  /** Notes a failure. At the third in a row it returns the three, and begins to count again. */
  add({ gate }: Model, job: Job): Job[] | undefined {
    const { successes } = gate;
    if (this.#streaks.get(gate)?.successes !== successes) this.#streaks.set(gate, { jobs: [], successes });
    const { jobs } = this.#streaks.get(gate)!;
    return jobs.push(job) < FAILURES_IN_A_ROW ? undefined : jobs.splice(0);
  }
}

/** Returns the model that a run uses, which its agent's definition may have chosen, or else that of `settings`. */
export function modelOf(runtime: Runtime, settings: RunSettings, run?: string | null): Model {
  return runtime.models.open(withModel(runtime, run && readState(runtime.host, run)?.spec || settings));
}

type IsDown = (error: ErrorInfo) => boolean;

/** Waits for the provider's first reply, whether to a probe or to a job that is still at work. */
export async function waitForProvider(model: Model, isDown: IsDown, outer: AbortSignal): Promise<void> {
  const ended = new AbortController();
  const signal = AbortSignal.any([outer, ended.signal]);
  await Promise.race([model.gate.waitForSuccess(signal), probe(model, isDown, signal)]).finally(() => ended.abort());
}

/** Sends one small request at a time, ever less often, until one does not fail with an error that `isDown`. */
async function probe(model: Model, isDown: IsDown, signal: AbortSignal): Promise<void> {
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
