// Takes a job through its next actions until a goal is reached, and turns whatever goes wrong into that job's error.
import { capReached } from "../core/budget.ts";
import { asStop, Failure, type Stop } from "../core/errors.ts";
import { totalTokens } from "../core/usage.ts";
import { moveBranch } from "../git/commits.ts";
import type { FleetContext } from "./context.ts";
import { type Action, type Goal, isBudgetError, isTemporary, nextAction, wantsRetry } from "./job/decide.ts";
import { stepsOf } from "./plan/plan.ts";
import type { JobStop } from "./protocol/job.ts";
import type { JobPlan } from "./protocol/plan.ts";
import { Publisher } from "./actions/publish.ts";
import { PullRequests } from "./pulls/job-pull.ts";
import { Rounds } from "./actions/work.ts";
import { fleetUsage } from "./job/fleet.ts";
import type { JobResult } from "./work/order.ts";

/** The codes of failures in delivery, whatever their cause, by action. A forge's errors keep their own. */
const DELIVERY_CODES: Partial<Record<Action, string>> = {
  renameBranch: "push_failed",
  push: "push_failed",
  publish: "publish_failed",
};

export class FleetRunner {
  readonly pulls: PullRequests;
  readonly #publisher: Publisher;
  readonly #rounds: Rounds;
  /** Set once the fleet's budget is known to be spent. */
  #overBudget?: Stop;
  /** What jobs had stopped with, when this command took them up with the budget already spent. */
  readonly #earlierStops = new Map<string, JobStop>();

  constructor(private readonly context: FleetContext) {
    this.#publisher = new Publisher(context);
    this.pulls = new PullRequests(context);
    this.#rounds = new Rounds(context, this.#publisher, this.pulls);
    this.#overBudget = this.#capReached();
  }

  /** Clears a job's error, if it is of a step that this goal takes again. */
  retry(job: JobPlan, goal: Goal): void {
    const { log, problems } = this.context;
    const state = log.job(job);
    if (!wantsRetry(state, goal)) return;
    if (this.#overBudget && state.status === "failed") {
      // Without a run there is nothing that could end without a model, so the job stays as it is.
      if (this.#lacksBudget(job)) return;
      this.#earlierStops.set(job.name, { status: state.status, error: state.error! });
    }
    log.recordJob("job.retried", { name: job.name });
    problems.delete(job.name);
  }

  /** Lets a later round that has stopped go on. */
  retryRound({ name }: JobPlan): void {
    this.context.log.recordJob("round.retried", { name });
    this.context.problems.delete(name);
  }

  /** Throws only if the fleet's log cannot be written. `timeoutMs` replaces the fleet's, for a job that has waited. */
  async advance(job: JobPlan, goal: Goal, timeoutMs?: number): Promise<void> {
    const { log, branches, signal } = this.context;
    for (let action; !signal.aborted && (action = nextAction(log.job(job), goal, branches.get(job.name)!));) {
      try {
        await this.#take(action, job, goal, timeoutMs);
      } catch (error) {
        const { status, code, message } = asStop(error);
        if (code === "storage") throw error;
        this.#fail(action, job, { status, error: { code, message } });
      }
    }
    const { round, pr } = log.job(job);
    if (pr && round?.cause === "sync" && round.stop && !isTemporary(round.stop) && goal.rounds) {
      await this.pulls.guarded(job, () => this.pulls.giveUp(job));
    }
  }

  async #take(action: Action, job: JobPlan, { delivery }: Goal, timeoutMs?: number): Promise<void> {
    switch (action) {
      case "work": {
        // With nothing left to spend, fetching and setting up would only waste time.
        if (this.#lacksBudget(job)) throw this.#overBudget;
        const stopped = await this.#rounds.work(job, timeoutMs);
        return stopped && this.#stop(job, stopped as JobStop & JobResult);
      }
      case "createBranch":
        return this.#rounds.createBranch(job);
      case "applyRound":
        return this.#rounds.apply(job);
      case "renameBranch":
        return this.#publisher.renameBranch(job);
      case "push":
        return this.#publisher.push(job, delivery!);
      case "openPull":
        return this.pulls.open(job, delivery!.pr!);
      case "publish":
        return this.#publisher.publish(job, delivery!.publish!);
      case "doubtPublish":
        throw this.#publisher.doubt(job);
      case "discard":
        return this.#discard(job);
      case "restart":
        await this.context.workers.forget(this.context, job.slug);
        return this.context.log.recordJob("job.restarted", { name: job.name });
    }
  }

  #fail(action: Action, job: JobPlan, stop: JobStop): void {
    const { log, problems, watcher } = this.context;
    const { name } = job;
    const { round } = log.job(job);
    if (round?.cause === "sync" && stop.error.code === "pull_request_closed") {
      return log.recordJob("round.dropped", { name });
    }
    if (round && stop.error.code === "branch_moved") {
      if (round.cause === "sync") {
        watcher.warn?.(`${name}: Its branch has moved, so nothing was pushed. The next sync tries again.`);
        return log.recordJob("round.dropped", { name });
      }
      log.recordJob("round.outdated", { name });
    }
    if (action === "work" || action === "createBranch" || action === "applyRound") return this.#stop(job, stop);
    if (stop.status === "cancelled") return;
    const code = stop.error.code.includes("forge") ? stop.error.code : DELIVERY_CODES[action] ?? stop.error.code;
    const error = { code, message: stop.error.message };
    log.recordJob("delivery.failed", { name, error });
    problems.set(name, { status: "failed", error });
  }

  #stop(job: JobPlan, { status, error, run, text, clone }: JobStop & Partial<JobResult>): void {
    const { log, problems } = this.context;
    const { name } = job;
    if (isBudgetError(error)) this.#overBudget ??= this.#capReached();
    const stop = isBudgetError(error) && this.#earlierStops.get(name) || { status, error };
    log.recordJob(log.job(job).round ? "round.stopped" : "job.stopped", { name, ...stop, run, text, clone });
    problems.set(name, stop);
  }

  /** Deals with a rejected job's pull request and branch. */
  async #discard(job: JobPlan): Promise<void> {
    const { log, sources, watcher } = this.context;
    await this.pulls.recover(job);
    const { branch, commit, pushed, pr, hasOthersCommits } = log.job(job);
    if (pr) await this.pulls.close(job, (tip) => this.#publisher.deleteBranch(job, tip));
    else if (pushed) watcher.warn?.(`${job.name}: Its branch ${branch} stays on origin.`);
    const git = !hasOthersCommits && sources.ifPresent(job);
    await (git && moveBranch(git, branch!, commit!, null).catch((error) => {
      if (!(error instanceof Failure) || error.code !== "branch_moved") throw error;
      watcher.warn?.(`${job.name}: ${error.message} It stays.`);
    }));
    log.recordJob("job.discarded", { name: job.name });
  }

  #lacksBudget(job: JobPlan): boolean {
    const { log, plan } = this.context;
    const { run, round } = log.job(job);
    if (!this.#overBudget) return false;
    if (round) return Boolean(round.message && !round.start);
    return !run && !stepsOf(plan, job).script && !(plan.learn && log.state.learning.script);
  }

  #capReached(): Stop | undefined {
    const usage = fleetUsage(this.context.log.state);
    return capReached(this.context.plan.settings, usage.costUsd ?? 0, totalTokens(usage));
  }
}
