// Holds a fleet on this machine while its provider is down, and hands back the jobs that the outage failed.
import { isAccountError, type Model } from "../core/model.ts";
import type { ErrorInfo } from "../core/protocol/outcome.ts";
import { timeIsUp } from "../core/timeout.ts";
import { withModel } from "../runtime/preflight.ts";
import { formatDuration, MAX_TIMER_MS } from "../util/duration.ts";
import { attempt } from "../util/errors.ts";
import { oneLine } from "../util/text.ts";
import { orAbort } from "../util/waiting.ts";
import { announceWait, type FleetContext } from "./context.ts";
import { isOutageError } from "./next-action.ts";
import type { JobPlan } from "./protocol/plan.ts";
import { FailureStreak, isProviderError, repliesOf, waitForProvider } from "./provider-health.ts";

/** A job that is waiting for its provider, and when its `timeout` ends. */
export interface HeldJob {
  job: JobPlan;
  deadline?: number;
}

export class OutageGuard {
  /** While the provider is `down` the fleet waits. Once it is `lost`, the rest stay queued. */
  state: "up" | "down" | "lost" = "up";
  #model?: Model;
  #streak?: FailureStreak<HeldJob>;
  #held: HeldJob[] = [];
  /** The replies that each job had had when it was given a second try. Only another reply earns it a third. */
  readonly #retried = new Map<JobPlan, number>();

  /** `onChange` gets the jobs to take up again, whenever `state` has changed by itself. */
  constructor(private readonly context: FleetContext, private readonly onChange: (jobs: HeldJob[]) => void) {}

  /** Takes note of a job that has just ended. */
  observe(held: HeldJob): void {
    const { log, runtime, plan } = this.context;
    const state = log.job(held.job);
    const error = state.round?.stop?.error ?? state.error;
    if (this.state === "lost" || !isProviderError(error)) return;
    if (this.#retried.get(held.job) === repliesOf(runtime.host, state.run)) return;
    if (this.state === "down") return void this.#held.push(held);

    const model = this.#model ??= runtime.models.open(withModel(runtime, plan.settings));
    const three = (this.#streak ??= new FailureStreak(model)).add(held);
    if (!three) return;
    if (isAccountError(error)) return this.#giveUp("account", "refuses the key or the account", error);
    if (!model.maxWaitSeconds) return this.#giveUp("outage", "does not answer", error);
    this.state = "down";
    this.#held = three;
    this.#wait(model, error).catch(() => this.state = "lost").finally(() => this.onChange(this.#held.splice(0)));
  }

  async #wait(model: Model, error: ErrorInfo): Promise<void> {
    const { context, context: { log, signal } } = this;
    const maxWaitMs = Math.min(model.maxWaitSeconds * 1000, MAX_TIMER_MS);
    const paused = `The fleet waits for up to ${formatDuration(maxWaitMs)}. ${oneLine(error.message, 200)}`;
    announceWait(context, "outage", `${model.provider} does not answer. ${paused}`);
    const patience = AbortSignal.any([signal, AbortSignal.timeout(maxWaitMs)]);
    const clock = setInterval(() => this.#expire(), 100);
    const isBack = await orAbort(waitForProvider(model, isOutageError, patience), patience).then(
      () => true,
      () => false,
    );
    clearInterval(clock);
    if (!isBack) {
      this.#held = [];
      return this.#giveUp("outage", "has not come back", error);
    }
    for (const { job } of this.#held) this.#retried.set(job, repliesOf(context.runtime.host, log.job(job).run));
    log.record("fleet.waiting", { waiting: null });
    context.watcher.warn?.(`${model.provider} answers again, so the fleet goes on.`);
    this.state = "up";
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
    this.state = "lost";
    if (this.context.signal.aborted) return;
    announceWait(this.context, reason, `${this.#model!.provider} ${what} (${code}), so the rest stay queued.`);
  }
}
