import { capReached } from "../core/budget.ts";
import { asStop, type Stop } from "../core/errors.ts";
import { FORMAT } from "../core/format.ts";
import { DEFAULTS } from "../core/settings.ts";
import { totalTokens } from "../core/usage.ts";
import { commitTree, createBranch, importChanges } from "../git/changes.ts";
import type { Runtime } from "../runtime/runtime.ts";
import { oneLine } from "../util/text.ts";
import { Semaphore } from "../util/waiting.ts";
import type { FleetLog } from "./log.ts";
import type { JobOrder, JobResult, JobWatcher, Workers } from "./order.ts";
import { branchesOf, type JobPlan } from "./plan.ts";
import { Publisher } from "./publisher.ts";
import { fleetUsage } from "./report.ts";
import { type Source, Sources } from "./sources.ts";
import { isFinished, type JobState } from "./state.ts";

/** What is shown and not stored. */
export interface FleetWatcher {
  doing?(job: string, what: string): void;
  warn?(message: string): void;
}

/** Takes a fleet's jobs from where the log says they are to a commit each, and delivers those. No model is involved. */
export class FleetRunner {
  readonly #sources: Sources;
  readonly #publisher: Publisher;
  readonly #branches: Map<string, string>;
  /** Bounds the git work of this process, even when a queue takes every job at once. */
  readonly #gitSlots = new Semaphore(DEFAULTS.concurrency);
  #overBudget?: Stop;

  constructor(
    runtime: Runtime,
    private readonly log: FleetLog,
    private readonly workers: Workers,
    private readonly watcher: FleetWatcher,
    private readonly signal: AbortSignal,
  ) {
    this.#sources = new Sources(runtime, log.state.fleet, signal);
    this.#branches = branchesOf(log.state.plan);
    this.#publisher = new Publisher(runtime, log, this.#sources, this.#branches, signal);
    this.#overBudget = this.#capReached();
  }

  /** Every job, or only those `named`. */
  async run(named: string[]): Promise<void> {
    const { jobs, canary = 0 } = this.log.state.plan;
    if (named.length) return await this.#runAll(jobs.filter((job) => named.includes(job.name)), true);
    const succeeded = (job: JobPlan): boolean => ["changed", "unchanged"].includes(this.#stateOf(job).status);
    // Those that have succeeded go first, so that on a resume they count as the canaries.
    const waiting = [...jobs.filter(succeeded), ...jobs.filter((job) => !succeeded(job))];
    for (let passed = 0; passed < canary && waiting.length;) {
      const canaries = waiting.splice(0, canary - passed);
      await this.#runAll(canaries, false);
      const stopped = canaries.find((job) => this.#stateOf(job).error);
      if (stopped && waiting.length && !this.signal.aborted) {
        this.watcher.warn?.(`The canary ${stopped.name} did not pass, so the rest wait. --canary 0 lets them go.`);
      }
      if (stopped) return;
      passed += canaries.filter(succeeded).length;
    }
    await this.#runAll(waiting, false);
  }

  #stateOf(job: JobPlan): JobState {
    return this.log.state.jobs.get(job.name)!;
  }

  async #runAll(jobs: JobPlan[], asked: boolean): Promise<void> {
    const next = jobs.values();
    const failures: unknown[] = [];
    const deliveries: Promise<unknown>[] = [];
    const lane = async (): Promise<void> => {
      for (const job of next) {
        if (this.signal.aborted || failures.length) return;
        if (!isFinished(this.#stateOf(job))) await this.#advance(job);
        // Publishing is one at a time, and must not hold up the agents.
        deliveries.push(this.#publisher.deliver(job, asked).catch((error) => failures.push(error)));
      }
    };
    const lanes = Array.from({ length: Math.min(this.workers.capacity, jobs.length) }, lane);
    await Promise.all(lanes.map((ended) => ended.catch((error) => failures.push(error))));
    await Promise.all(deliveries);
    if (failures.length) throw failures[0];
  }

  /** Whatever goes wrong is this job's alone, unless the log itself cannot be written. */
  async #advance(job: JobPlan): Promise<void> {
    const state = this.#stateOf(job);
    const update = (changes: Partial<JobState>): void => this.log.update(job.name, changes);
    // A job that failed before its agent began may since have been mended upstream, so it takes a new base.
    if (state.error) {
      update({ status: "queued", attempt: state.attempt + 1, error: null, ...!state.run && { base: null } });
    }
    try {
      // With nothing left to spend, fetching and setting up the rest would only waste time.
      if (this.#overBudget && !state.run) throw this.#overBudget;
      const source = await this.#gitSlots.use(this.signal, () => this.#prepare(job));
      if (!state.commit) {
        const result = await this.workers.run(this.#orderFor(job, source), this.#watch(job), this.signal);
        const { status, changes, clone = null, ...told } = result;
        if (status !== "done" || !changes) update({ ...told, clone, status: status === "done" ? "unchanged" : status });
        else await this.#gitSlots.use(this.signal, () => this.#commit(job, source, result));
        if (status === "limit") this.#overBudget ??= this.#capReached();
      }
      if (state.commit) {
        await createBranch(source.git, state.branch!, state.commit);
        update({ status: "changed", clone: null });
      }
      if (isFinished(state)) await this.workers.forget(job.slug);
    } catch (error) {
      const { status, code, message } = asStop(error);
      update({ status, error: { code, message }, ...code === "branch_exists" && { commit: null } });
    }
  }

  #capReached(): Stop | undefined {
    const { state } = this.log;
    const usage = fleetUsage(state);
    return capReached(state.plan.settings, usage.costUsd ?? 0, totalTokens(usage));
  }

  /** Settles where the job starts, before any model is called. */
  async #prepare(job: JobPlan): Promise<Source> {
    const state = this.#stateOf(job);
    const source = await this.#sources.open(job);
    if (state.commit) return source;
    const branch = this.#branches.get(job.name)!;
    await this.#sources.requireFree(source, branch);
    this.log.update(job.name, { branch, ...!state.base && await this.#sources.baseOf(source, job.ref) });
    return source;
  }

  #orderFor(job: JobPlan, { git, remote }: Source): JobOrder {
    const { fleet, plan } = this.log.state;
    const { attempt, base, branch } = this.#stateOf(job);
    const { maxCost, maxTokens: _, ...settings } = plan.settings;
    const { task = plan.task, when = plan.when, setup = plan.setup, verify = plan.verify, slug, dir } = job;
    return {
      ...{ v: FORMAT, fleet, uid: plan.uid, slug, attempt },
      ...{ checkout: git.dir, remote, base: base!, branch: branch!, dir, task, when, setup },
      needsPrice: maxCost !== undefined,
      settings: { ...settings, verify },
    };
  }

  #watch(job: JobPlan): JobWatcher {
    return {
      doing: (what) => {
        if (this.#stateOf(job).status !== "running") this.log.update(job.name, { status: "running" });
        this.watcher.doing?.(job.name, what);
      },
      spent: (run, usage) => this.log.update(job.name, { run, spend: { [run]: usage } }),
      warn: (message) => this.watcher.warn?.(message),
    };
  }

  async #commit(job: JobPlan, { git }: Source, { changes, run, text, output }: JobResult): Promise<void> {
    const { plan } = this.log.state;
    const message = job.message ?? plan.message ?? messageFor(job.task ?? plan.task);
    await importChanges(git, changes!);
    const commit = await commitTree(git, changes!.tree, this.#stateOf(job).base!, message);
    this.log.update(job.name, { commit, run, text, output, hasLfs: Object.keys(changes!.lfs).length > 0 });
  }
}

/** The task's first line as the subject, with the whole below it if there is more. */
function messageFor(task: string): string {
  const subject = oneLine(task.split("\n")[0]!, 72);
  return subject === task ? subject : `${subject}\n\n${task}`;
}
