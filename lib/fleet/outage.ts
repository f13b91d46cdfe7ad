// Holds a fleet on this machine while its provider is down, and hands back the jobs that the outage failed.
import { causeOf } from "../core/error-codes.ts";
import { isAccountError, type Model } from "../core/model.ts";
import type { ErrorInfo } from "../core/protocol/outcome.ts";
import { timeIsUp } from "../core/timeout.ts";
import { formatDuration, MAX_TIMER_MS } from "../util/duration.ts";
import { attempt } from "../util/errors.ts";
import { oneLine } from "../util/text.ts";
import { recordFailure } from "./actions/failures.ts";
import type { FleetContext } from "./context.ts";
import type { Job } from "./job/job.ts";
import { FailureStreaks, isProviderError, modelOf, repliesOf, waitForProvider } from "./work/provider-health.ts";

const EXPIRY_CHECK_MS = 100;

/** What the guard needs of the loop. Jobs go by their names. */
export interface GuardedJobs {
  active: ReadonlySet<string>;
  hasWaiting(): boolean;
  /** Gets the jobs to take up again, which may be none, whenever `state` has changed by itself. */
  takeUpAgain(names: string[]): void;
}

export class OutageGuard {
  /** While the provider is `down` the fleet waits. Once it is `lost`, the rest stay queued. */
  state: "up" | "down" | "lost" = "up";
  readonly #streaks = new FailureStreaks<string>();
  #held: string[] = [];
  /** When each job's `timeout` ends. It runs on while the job is held. */
  readonly #deadlines = new Map<string, number>();
  /** The replies that each job had had when it was given a second try. Only another reply earns it a third. */
  readonly #retried = new Map<string, number>();
  /** The replies that each job at work had had when the provider came back. Its last retry may be from before that. */
  readonly #wereAtWork = new Map<string, number>();

  constructor(private readonly context: FleetContext, private readonly jobs: GuardedJobs) {}

  /** Returns what is left of the `timeout` of a job that is about to work. The first call starts its clock. */
  timeLeft(name: string): number | undefined {
    const { timeoutMs } = this.context.plan.settings;
    const deadline = this.#deadlines.get(name);
    if (deadline) return Math.max(1, Math.round(deadline - performance.now()));
    if (timeoutMs) this.#deadlines.set(name, performance.now() + timeoutMs);
    return timeoutMs;
  }

  /** Takes note of a job that has just ended. */
  observe({ name, work, summary }: Job): void {
    const { runtime, plan } = this.context;
    const error = work.is === "stopped" ? work.stop.error : undefined;
    if (this.state === "lost" || !isProviderError(error)) return;
    const replies = this.#repliesOf(name);
    if (this.#retried.get(name) === replies) return;
    if (this.state === "down") return void this.#held.push(name);
    if (this.#wereAtWork.get(name) === replies) return this.#retry([name]);

    const model = modelOf(runtime, plan.settings, summary.run);
    const three = this.#streaks.add(model, name);
    if (!three) return;
    if (isAccountError(error)) {
      return this.#giveUp("account", `${model.provider} refuses the key or the account`, error);
    }
    if (!model.maxWaitSeconds) return this.#giveUp("outage", `${model.provider} does not answer`, error);
    this.state = "down";
    this.#held = three;
    // It throws only if the fleet's log cannot be written, which the command's next event reports.
    this.#wait(model, error).catch(() => this.state = "lost").finally(() => this.jobs.takeUpAgain([]));
  }

  async #wait(model: Model, error: ErrorInfo): Promise<void> {
    const { context: { log, watcher, signal }, jobs } = this;
    const maxWaitMs = Math.min(model.maxWaitSeconds * 1000, MAX_TIMER_MS);
    const paused = `The fleet waits for up to ${formatDuration(maxWaitMs)}. ${oneLine(error.message, 200)}`;
    log.announceWait("outage", `${model.provider} does not answer. ${paused}`);
    const noJobLeft = new AbortController();
    const patience = AbortSignal.any([signal, noJobLeft.signal, AbortSignal.timeout(maxWaitMs)]);
    const clock = setInterval(() => {
      this.#expire();
      if (!this.#held.length && !jobs.active.size && !jobs.hasWaiting()) noJobLeft.abort();
    }, EXPIRY_CHECK_MS);
    const isDown = (error: ErrorInfo): boolean => causeOf(error) === "provider";
    const isBack = await waitForProvider(model, isDown, patience).then(() => true, () => false);
    clearInterval(clock);
    if (!isBack) return this.#giveUp("outage", `${model.provider} has not come back`, error);
    for (const name of jobs.active) this.#wereAtWork.set(name, this.#repliesOf(name));
    log.record("fleet.waiting", { waiting: null });
    watcher.warn?.(`${model.provider} answers again, so the fleet goes on.`);
    this.state = "up";
    this.#retry(this.#held.splice(0));
  }

  #retry(names: string[]): void {
    for (const name of names) this.#retried.set(name, this.#repliesOf(name));
    this.jobs.takeUpAgain(names);
  }

  #repliesOf(name: string): number {
    return repliesOf(this.context.runtime.host, this.context.log.job(name).summary.run);
  }

  #expire(): void {
    const { timeoutMs = 0 } = this.context.plan.settings;
    const isDue = (name: string): boolean => (this.#deadlines.get(name) ?? Infinity) <= performance.now();
    const { due = [], waiting = [] } = Object.groupBy(this.#held, (name) => isDue(name) ? "due" : "waiting");
    this.#held = waiting;
    for (const name of due) attempt(() => recordFailure(this.context, name, "round", timeIsUp(timeoutMs)));
  }

  #giveUp(reason: "outage" | "account", what: string, { code }: ErrorInfo): void {
    const { log, signal } = this.context;
    this.state = "lost";
    if (signal.aborted || !this.jobs.hasWaiting()) log.record("fleet.waiting", { waiting: null });
    else log.announceWait(reason, `${what} (${code}), so the rest stay queued.`);
  }
}
