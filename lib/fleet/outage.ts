// Holds a fleet on this machine while its provider is down, and hands back the jobs that the outage failed.
import { isAccountError, type Model } from "../core/model.ts";
import type { ErrorInfo } from "../core/protocol/outcome.ts";
import { timeIsUp } from "../core/timeout.ts";
import { formatDuration, MAX_TIMER_MS } from "../util/duration.ts";
import { attempt } from "../util/errors.ts";
import { oneLine } from "../util/text.ts";
import { announceWait, type FleetContext } from "./context.ts";
import { isOutageError } from "./job/decide.ts";
import type { JobPlan } from "./protocol/plan.ts";
import { FailureStreaks, isProviderError, modelOf, repliesOf, waitForProvider } from "./work/provider-health.ts";

const EXPIRY_CHECK_MS = 100;

/** A job that is waiting for its provider, and when its `timeout` ends. */
export interface HeldJob {
  job: JobPlan;
  deadline?: number;
}

/** What the guard needs of the scheduler. */
export interface GuardedJobs {
  active: ReadonlySet<JobPlan>;
  waiting: readonly HeldJob[];
  /** Gets the jobs to take up again, which may be none, whenever `state` has changed by itself. */
  takeUpAgain(jobs: HeldJob[]): void;
}

export class OutageGuard {
  /** While the provider is `down` the fleet waits. Once it is `lost`, the rest stay queued. */
  state: "up" | "down" | "lost" = "up";
  readonly #streaks = new FailureStreaks<HeldJob>();
  #held: HeldJob[] = [];
  /** The replies that each job had had when it was given a second try. Only another reply earns it a third. */
  readonly #retried = new Map<JobPlan, number>();
  /** The replies that each job at work had had when the provider came back. Its last retry may be from before that. */
  readonly #wereAtWork = new Map<JobPlan, number>();

  constructor(private readonly context: FleetContext, private readonly jobs: GuardedJobs) {}

  /** Takes note of a job that has just ended. */
  observe(held: HeldJob): void {
    const { log, runtime, plan } = this.context;
    const state = log.job(held.job);
    const error = state.round?.stop?.error ?? state.error;
    if (this.state === "lost" || !isProviderError(error)) return;
    const replies = this.#repliesOf(held.job);
    if (this.#retried.get(held.job) === replies) return;
    if (this.state === "down") return void this.#held.push(held);
    if (this.#wereAtWork.get(held.job) === replies) return this.#retry([held]);

    const model = modelOf(runtime, plan.settings, state.run);
    const three = this.#streaks.add(model, held);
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
    const { context, context: { log, signal }, jobs: { active, waiting } } = this;
    const maxWaitMs = Math.min(model.maxWaitSeconds * 1000, MAX_TIMER_MS);
    const paused = `The fleet waits for up to ${formatDuration(maxWaitMs)}. ${oneLine(error.message, 200)}`;
    announceWait(context, "outage", `${model.provider} does not answer. ${paused}`);
    const noJobLeft = new AbortController();
    const patience = AbortSignal.any([signal, noJobLeft.signal, AbortSignal.timeout(maxWaitMs)]);
    const clock = setInterval(() => {
      this.#expire();
      if (!this.#held.length && !active.size && !waiting.length) noJobLeft.abort();
    }, EXPIRY_CHECK_MS);
    const isBack = await waitForProvider(model, isOutageError, patience).then(() => true, () => false);
    clearInterval(clock);
    if (!isBack) return this.#giveUp("outage", `${model.provider} has not come back`, error);
    for (const job of active) this.#wereAtWork.set(job, this.#repliesOf(job));
    log.record("fleet.waiting", { waiting: null });
    context.watcher.warn?.(`${model.provider} answers again, so the fleet goes on.`);
    this.state = "up";
    this.#retry(this.#held.splice(0));
  }

  #retry(held: HeldJob[]): void {
    for (const { job } of held) this.#retried.set(job, this.#repliesOf(job));
    this.jobs.takeUpAgain(held);
  }

  #repliesOf(job: JobPlan): number {
    return repliesOf(this.context.runtime.host, this.context.log.job(job).run);
  }

  /** A job's `timeout` runs on while it waits. */
  #expire(): void {
    const { log, plan, problems } = this.context;
    const { due = [], waiting = [] } = Object.groupBy(
      this.#held,
      ({ deadline = Infinity }) => deadline <= performance.now() ? "due" : "waiting",
    );
    this.#held = waiting;
    for (const { job } of due) {
      const { status, code, message } = timeIsUp(plan.settings.timeoutMs!);
      const stop = { status, error: { code, message } };
      attempt(() => log.recordJob(log.job(job).round ? "round.stopped" : "job.stopped", { name: job.name, ...stop }));
      problems.set(job.name, stop);
    }
  }

  #giveUp(reason: "outage" | "account", what: string, { code }: ErrorInfo): void {
    const { context } = this;
    this.state = "lost";
    if (context.signal.aborted || !this.jobs.waiting.length) context.log.record("fleet.waiting", { waiting: null });
    else announceWait(context, reason, `${what} (${code}), so the rest stay queued.`);
  }
}
