// Takes one round of a job from its starting commit to a new commit, and then moves the branch to it.
import { Failure } from "../../core/errors.ts";
import { DEFAULTS } from "../../core/settings.ts";
import { importChanges } from "../../git/changes.ts";
import { commitTree, createBranch, moveBranch, whyBranchIsHeld } from "../../git/commits.ts";
import { Semaphore } from "../../util/waiting.ts";
import { commitMessageOf } from "../job/commit-message.ts";
import type { FleetContext } from "../context.ts";
import { jobOrder } from "./order.ts";
import type { RoundResult } from "../protocol/job.ts";
import type { JobPlan } from "../protocol/plan.ts";
import type { Publisher } from "./publish.ts";
import { adoptBranch, jobTrailer } from "../pulls/adopt.ts";
import type { PullRequests } from "../pulls/job-pull.ts";
import type { Source } from "../repos/sources.ts";
import type { JobResult, JobWatcher } from "../work/order.ts";

export class Rounds {
  /** Bounds the git work of this process, even when a queue takes every job at once. */
  readonly #gitSlots = new Semaphore(DEFAULTS.concurrency);

  constructor(
    private readonly context: FleetContext,
    private readonly publisher: Publisher,
    private readonly pulls: PullRequests,
  ) {}

  /** Does the work of a job's first round, or of the later one that is open, and stores how it ended. */
  async work(job: JobPlan, timeoutMs?: number): Promise<JobResult | undefined> {
    const { context, context: { log, signal } } = this;
    const { name } = job;
    const isLater = Boolean(log.job(job).round);
    const source = await this.#gitSlots.use(signal, () => isLater ? this.#prepareLater(job) : this.#prepareFirst(job));
    if (!source) return undefined;

    const workers = await context.workers.get(context);
    const order = jobOrder(context, job, source);
    order.settings.timeoutMs = timeoutMs ?? order.settings.timeoutMs;
    const result = await workers.run(order, this.#watcherFor(job), signal);
    if (result.status !== "done" && result.status !== "skipped") return result;
    const { origin } = result;
    // On a newer base, the tree would undo all that has been pushed since.
    if (origin && !isLater && (origin.base !== order.base || origin.task !== order.task)) {
      log.recordJob("job.prepared", { name, branch: order.branch, base: origin.base, task: origin.task ?? "" });
    }
    if (result.status === "skipped") log.recordJob("job.skipped", { name });
    else {
      const committed = await this.#gitSlots.use(signal, () => this.#commit(job, source, result));
      log.recordJob(isLater ? "round.committed" : "job.committed", { name, ...committed });
    }
    if (!isLater && !log.job(job).commit) await workers.forget(job.slug);
  }

  /** Ends a first round, whose commit is stored. */
  async createBranch(job: JobPlan): Promise<void> {
    const { log, sources } = this.context;
    const { branch, commit } = log.job(job);
    await createBranch((await sources.open(job)).git, branch!, commit!);
    log.recordJob("job.branched", { name: job.name, branch: branch! });
    await this.#forget(job);
  }

  /** Ends a later round, whose result is stored. Each step is safe to repeat. */
  async apply(job: JobPlan): Promise<void> {
    const { log, sources, watcher } = this.context;
    const { branch, commit: old, pushed, pr, round } = log.job(job);
    const { commit, undone } = round!.result!;
    // This comes before the push, so that no machine can ever take helix's commit for a person's.
    if (pr) await this.pulls.enterRound(job);
    if (commit || undone) {
      const { git } = await sources.open(job);
      if (pushed) await this.publisher.pushCommit(job, commit!, round!.start);
      await (old ? moveBranch(git, branch!, old, commit) : createBranch(git, branch!, commit!)).catch((error) => {
        if (!pushed || !(error instanceof Failure)) throw error;
        watcher.warn?.(`${job.name}: ${error.message} It stays as it is, and origin has the new commit.`);
      });
    }
    if (pr) await this.pulls.concludeRound(job);
    log.recordJob("round.finished", { name: job.name });
    await this.#forget(job);
  }

  async #forget({ slug }: JobPlan): Promise<void> {
    await this.context.workers.forget(this.context, slug);
  }

  /** Settles where the job starts, before any model is called. Returns nothing if the forge has its work already. */
  async #prepareFirst(job: JobPlan): Promise<Source | undefined> {
    const { log, sources, branches } = this.context;
    if (await this.pulls.adopt(job)) return undefined;
    const source = await sources.open(job);
    const branch = branches.get(job.name)!;
    try {
      await sources.requireFree(source, branch);
    } catch (error) {
      const isTaken = error instanceof Failure && error.code === "branch_exists";
      if (isTaken && await adoptBranch(this.context, job, source)) return undefined;
      throw error;
    }
    const base = log.job(job).base ? {} : await sources.baseOf(source, job.ref);
    log.recordJob("job.prepared", { name: job.name, branch, ...base });
    return source;
  }

  async #prepareLater(job: JobPlan): Promise<Source> {
    const { log, sources } = this.context;
    await this.pulls.recover(job);
    const { branch, baseBranch, base, commit, pushed, round, pr } = log.job(job);
    const source = await sources.open(job);
    const held = commit && !pushed && await whyBranchIsHeld(source.git, branch!, commit);
    if (held) throw new Failure("branch_moved", held);
    if (!commit) await sources.requireFree(source, branch!);
    const start = pushed ? await sources.fetchTip(job, branch!) : commit ?? base!;
    if (!start) throw new Failure("branch_missing", `The branch ${branch} is no longer on origin.`);
    if (round!.head && round!.head !== start) throw new Failure("branch_moved", `The branch ${branch} has moved.`);
    if (round!.start === start) return source;

    if (round!.start) log.recordJob("round.outdated", { name: job.name });
    const merge = round!.mergeBase ? await sources.fetchTip(job, pr?.baseBranch ?? baseBranch!) : undefined;
    if (merge) await sources.relate(source, start, merge);
    const isNeeded = merge && !await source.git.isAncestor(merge, start);
    log.recordJob("round.prepared", { name: job.name, start, merge: isNeeded ? merge : undefined });
    return source;
  }

  async #commit(job: JobPlan, { git, signsCommits }: Source, result: JobResult): Promise<RoundResult> {
    const { log, plan, watcher } = this.context;
    const { base, pushed, round } = log.job(job);
    // A worker of the first release says nothing of who did the work.
    const { changes, run, text, output, by = run ? "agent" : undefined, leftOut, leftOutCount } = result;
    const told = { run, text, output, by, leftOut, leftOutCount };
    if (!changes) return { ...told, commit: null };
    await importChanges(git, changes);
    const isUndone = round && !pushed && changes.tree === await git.text(["rev-parse", `${base}^{tree}`]);
    if (isUndone) return { ...told, commit: null, undone: true };

    if (signsCommits && plan.sign === undefined) {
      watcher.warn?.("commit.gpgSign is set, but a fleet signs its commits only with sign: true, or --sign.");
    }
    const trailer = jobTrailer(this.context, job, { tree: changes.tree, base: base!, by });
    // A pushed branch gets a commit on top. An unpushed commit is replaced.
    const placed = round && pushed
      ? { parents: [round.start!, round.merge ?? []].flat(), message: round.subject }
      : { parents: [base!], message: commitMessageOf(this.context, job), trailer };
    const commit = await commitTree(git, { ...placed, tree: changes.tree, sign: plan.sign, signoff: plan.signoff });
    return { ...told, commit, hasLfs: Object.keys(changes.lfs).length > 0 };
  }

  #watcherFor({ name }: JobPlan): JobWatcher {
    const { log, watcher } = this.context;
    return {
      doing: (what) => {
        if (log.job({ name }).status === "queued") log.recordJob("job.started", { name });
        watcher.doing?.(name, what);
      },
      spent: (run, usage) => log.recordJob("job.spent", { name, run, usage }),
      warn: (message) => watcher.warn?.(message),
    };
  }
}
