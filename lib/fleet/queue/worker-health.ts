// Pauses a worker whose provider is down or refuses its key, so that healthy workers get the jobs.
import { hostname } from "node:os";
import { isAccountError, type Model } from "../../core/model.ts";
import type { ErrorInfo } from "../../core/protocol/outcome.ts";
import type { RunSettings } from "../../core/settings.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import { MAX_TIMER_MS } from "../../util/duration.ts";
import { oneLine } from "../../util/text.ts";
import { FailureStreaks, isProviderError, modelOf, repliesOf, waitForProvider } from "../work/provider-health.ts";
import type { JobResult, Order } from "../work/order.ts";

interface FailedJob {
  order: Order;
  replies: number;
}

export interface HealthEvents {
  pause(reason: string): void;
  /** `isBack` is false if the worker has given up on a model that only some fleet asked for. */
  resume(isBack: boolean): void;
  /** Is called for a job whose failure was posted before the provider was known to be at fault. */
  handBack(order: Order): void;
}

export class WorkerHealth {
  /** Set while the worker is paused. */
  reason?: string;
  /** Until then, jobs that have had replies here wait for this worker, since another would pay for them again. */
  #keepsJobsUntil = Infinity;
  #handedBack: FailedJob[] = [];
  readonly #streaks = new FailureStreaks<FailedJob>();
  /** The replies that each job had had when the provider came back. Only another reply earns it a third try. */
  readonly #retried = new Map<string, number>();

  constructor(
    private readonly runtime: Runtime,
    private readonly settings: RunSettings,
    private readonly events: HealthEvents,
    private readonly stopping: AbortSignal,
  ) {}

  get keepsJobs(): boolean {
    return performance.now() < this.#keepsJobsUntil;
  }

  /** Takes note of how a job ended. Returns true if it should go back on the queue, in place of its failure. */
  observe(order: Order, { error, run }: JobResult): boolean {
    const { runtime } = this;
    const job = { order, replies: repliesOf(runtime.host, run) };
    const hadSecondTry = this.#retried.get(keyOf(order)) === job.replies;
    this.#retried.delete(keyOf(order));
    if (!isProviderError(error)) return false;
    if (this.reason) return this.#handedBack.push(job) > 0;
    if (hadSecondTry) return false;

    const model = modelOf(runtime, order.settings, run);
    const three = this.#streaks.add(model, job);
    if (!three) return false;
    this.#handedBack = three;
    for (const earlier of three.slice(0, -1)) this.events.handBack(earlier.order);
    void this.#pause(model, error);
    return true;
  }

  async #pause(model: Model, error: ErrorInfo): Promise<void> {
    const maxWaitMs = Math.min(model.maxWaitSeconds * 1000, MAX_TIMER_MS);
    this.#keepsJobsUntil = isAccountError(error) ? 0 : performance.now() + maxWaitMs;
    this.reason = `The worker on ${hostname()} has paused (${error.code}): ${oneLine(error.message, 300)}`;
    this.events.pause(this.reason);
    // A model that only one fleet asks for must not keep the worker from all others for ever.
    const isOwn = model.name === modelOf(this.runtime, this.settings).name;
    const signal = isOwn ? this.stopping : AbortSignal.any([this.stopping, AbortSignal.timeout(maxWaitMs)]);
    const isBack = await waitForProvider(model, isProviderError, signal).then(() => true, () => false);
    if (this.stopping.aborted) return;
    for (const { order, replies } of this.#handedBack.splice(0)) this.#retried.set(keyOf(order), replies);
    this.reason = undefined;
    this.#keepsJobsUntil = Infinity;
    this.events.resume(isBack);
  }
}

function keyOf({ uid, slug }: Order): string {
  return `${uid} ${slug}`;
}
