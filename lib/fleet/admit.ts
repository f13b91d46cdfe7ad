// Takes a fleet's jobs to their commits and delivers them, under the rules of `canary`, `learn` and `--limit`.
import { Stop } from "../core/errors.ts";
import { plural } from "../util/text.ts";
import { announceWait, type FleetContext } from "./context.ts";
import { isExample, isLearning, learnScript } from "./actions/learn.ts";
import { type Delivery, type Goal, isTemporary } from "./job/decide.ts";
import type { JobState } from "./protocol/job.ts";
import type { FleetPlan, JobPlan } from "./protocol/plan.ts";
import { FleetRunner } from "./runner.ts";
import { schedule } from "./reconcile.ts";
import { isFinished } from "./job/fleet.ts";

export interface RolloutOptions {
  /** The user named these jobs, so they wait for no canary or script, and are taken up whatever stopped them. */
  named?: boolean;
  /** How many jobs to take up, not counting those that are skipped. */
  limit?: number;
}

export function deliveryOf({ push, pr, publish }: FleetPlan): Delivery {
  return { push, pr: push ? pr : undefined, publish };
}

/** Tells whether a resume has work for this job's worker. */
export function hasWorkLeft(job: JobState, named = false): boolean {
  if (job.status === "rejected") return named;
  const stop = job.round?.stop;
  return job.round ? !stop || named || stop.status === "limit" || isTemporary(stop) : !isFinished(job);
}

export class Rollout {
  readonly #runner: FleetRunner;
  readonly #work: Goal;
  readonly #deliver: Goal;
  readonly #deliveries: Promise<void>[] = [];
  readonly #failures: unknown[] = [];
  /** The jobs that count towards `--limit`. */
  readonly #taken = new Set<JobPlan>();
  readonly #examples = new Set<JobPlan>();
  #canariesLeft: number;
  #failedCanary?: JobPlan;

  constructor(private readonly context: FleetContext, private readonly options: RolloutOptions) {
    const { named } = options;
    this.#runner = new FleetRunner(context);
    this.#work = { start: true, rounds: true, discard: named, restart: named };
    this.#deliver = { delivery: { ...deliveryOf(context.plan), named } };
    this.#canariesLeft = named ? 0 : context.plan.canary ?? 0;
  }

  /** Throws a `Stop` if `--limit` has left jobs queued, or learning must be tried again. */
  async run(jobs: JobPlan[]): Promise<void> {
    const { context, context: { log, plan }, options: { named, limit } } = this;
    const { open = [], done = [] } = Object.groupBy(jobs, (job) => hasWorkLeft(log.job(job), named) ? "open" : "done");
    const working = new Set(jobs);
    let left: JobPlan[] = [];
    try {
      // Those that have succeeded go first, so that on a resume they count as the canaries.
      for (const job of plan.jobs) if (!working.has(job)) this.#count(job);
      for (const job of done) if (!this.#failedCanary) await this.#conclude(job);
      left = await schedule(context, open, {
        work: (job, timeoutMs) => this.#takeUp(job, timeoutMs),
        room: () => this.#room(),
        whenIdle: () => this.#learn(),
        again: (job) => this.#forgive(job),
      });
    } finally {
      await Promise.all(this.#deliveries);
    }
    if (this.#failures.length) throw this.#failures[0];
    if (!left.length || context.signal.aborted) return;
    if (this.#failedCanary) {
      const message = `The canary ${this.#failedCanary.name} did not pass, so the rest wait. --canary 0 lets them go.`;
      announceWait(context, "canary", message);
    } else if (this.#taken.size === limit) {
      const message = `It took up the ${plural(limit, "job")} that --limit allows, and left ${left.length}.`;
      log.record("fleet.waiting", { waiting: { reason: "limit", message } });
      throw new Stop("limit", "max_jobs", message);
    }
  }

  #room(): number {
    if (this.#failedCanary || this.#failures.length) return 0;
    const { limit = Infinity } = this.options;
    return Math.min(this.#canariesLeft || Infinity, this.#examplesLeft(), limit - this.#taken.size);
  }

  #examplesLeft(): number {
    const { context } = this;
    return isLearning(context) && !this.options.named ? context.plan.learn! - this.#examples.size : Infinity;
  }

  async #learn(): Promise<boolean> {
    if (this.#failedCanary || this.#examplesLeft() > 0) return false;
    await learnScript(this.context);
    return true;
  }

  async #takeUp(job: JobPlan, timeoutMs: number | undefined): Promise<void> {
    const state = this.context.log.job(job);
    if (state.round?.stop) this.#runner.retryRound(job);
    this.#runner.retry(job, this.#work);
    await this.#runner.advance(job, this.#work, timeoutMs);
    // A job whose pull request was adopted has cost nothing, like one that was skipped.
    if (state.status !== "skipped" && !(state.pr && !state.run && state.published)) this.#taken.add(job);
    await this.#conclude(job);
  }

  /** Delivers a job. Only a canary is waited for, since `publish` runs one at a time and must not hold up the agents. */
  async #conclude(job: JobPlan): Promise<void> {
    const { log } = this.context;
    this.#runner.retry(job, this.#deliver);
    const delivered = this.#runner.advance(job, this.#deliver).catch((error) => void this.#failures.push(error));
    this.#deliveries.push(delivered);
    if (this.#canariesLeft) await delivered;
    if (this.#canariesLeft && log.job(job).error && log.job(job).status !== "rejected") this.#failedCanary ??= job;
    this.#count(job);
  }

  #count(job: JobPlan): void {
    const { status, error } = this.context.log.job(job);
    if (this.#canariesLeft && !error && (status === "changed" || status === "unchanged")) this.#canariesLeft--;
    if (isExample(this.context, job)) this.#examples.add(job);
  }

  #forgive(job: JobPlan): void {
    this.#taken.delete(job);
    if (this.#failedCanary === job) this.#failedCanary = undefined;
  }
}
