// This folder takes jobs from a pushed branch to a merged pull request, through the interface of lib/forge/.
// This file opens, adopts and closes a job's pull request, and tells it of each round. Every step is safe to repeat.
import { asStop, Failure } from "../../core/errors.ts";
import type { Forge, PullRequest } from "../../forge/forge.ts";
import { oneLine } from "../../util/text.ts";
import { commitMessageOf } from "../commit-message.ts";
import type { FleetContext } from "../context.ts";
import { stepsOf } from "../plan/plan.ts";
import type { PullMemory, PullState } from "../protocol/job.ts";
import type { JobPlan, PullOptions } from "../protocol/plan.ts";
import { afterRound, memoryIn, withAnswered, withMemory } from "./memory.ts";
import { answeredAmong, newestMemory, stateOf } from "./observe.ts";
import { answerComment, failureComment, pullBody } from "./text.ts";

const MAX_TITLE_CHARS = 240;

export class PullRequests {
  constructor(private readonly context: FleetContext) {}

  /** Stores a pull request's state, if it has changed. */
  store({ name }: JobPlan, pr: PullState): void {
    const { log } = this.context;
    if (!Bun.deepEquals(log.job({ name }).pr, pr)) log.recordJob("pull.updated", { name, pr });
  }

  /** Runs a step on the forge. Its failure is stored with the pull request, and costs no other job anything. */
  async guarded<T>(job: JobPlan, step: () => Promise<T>): Promise<T | undefined> {
    const { log, problems, signal } = this.context;
    try {
      return await step();
    } catch (caught) {
      const { code, message } = asStop(caught);
      if (code === "storage") throw caught;
      if (signal.aborted) return undefined;
      this.store(job, { ...log.job(job).pr!, error: { code, message } });
      problems.set(job.name, { status: "failed", error: { code, message } });
    }
  }

  /** Takes over the pull request that this fleet opened for the job on another machine, if there is one. */
  async adopt(job: JobPlan): Promise<boolean> {
    const { log, plan, branches, forges, sources, usesForge } = this.context;
    const { run, serial } = log.job(job);
    if (!usesForge) return false;
    const remote = await sources.remoteOf(job);
    const found = plan.pr && plan.push ? forges.require(remote) : forges.locate(remote);
    if (!found?.site.token || run || serial) return false;
    const forge = await forges.connect(found.site);
    // Its branch has a suffix only if the repository had several jobs, which may have changed since.
    const planned = branches.get(job.name)!;
    const others = job.dir || planned !== plan.branch ? [plan.branch, `${plan.branch}-${job.slug}`] : [];
    for (const branch of new Set([planned, ...others])) {
      const pulls = await this.#findOwn(job, forge, found.repo, branch);
      const pull = pulls.find(({ state }) => state === "open") ?? pulls[0];
      if (!pull) continue;
      const pr = stateOf(found.site.name, pull, memoryIn(pull.body)!);
      log.recordJob("job.adopted", { name: job.name, branch, baseBranch: pull.baseBranch, pr });
      return true;
    }
    return false;
  }

  async open(job: JobPlan, { labels = [], reviewers = [], ...options }: PullOptions): Promise<void> {
    const { log, watcher } = this.context;
    const { forge, pull } = log.job(job).pr ? await this.#fetch(job) : await this.#create(job, options);
    const warnings = labels.length || reviewers.length ? await forge.assign(pull, { labels, reviewers }) : [];
    for (const warning of warnings) watcher.warn?.(`${job.name}: ${warning}`);
    this.store(job, { ...log.job(job).pr!, assigned: true });
  }

  /** Closes a rejected job's pull request, and has its branch deleted unless that holds someone else's commits. */
  async close(job: JobPlan, deleteBranch: (tip: string) => Promise<void>): Promise<void> {
    const { log, sources, watcher } = this.context;
    const { forge, pull, memory } = await this.#fetch(job);
    const state = pull.state === "open" ? "closed" : pull.state;
    if (pull.state === "open") await forge.close(pull);
    this.store(job, { ...log.job(job).pr!, state, memory });
    const tip = await sources.tipOf(job, pull.branch);
    if (!tip) return;
    if (memory.ownHeads.includes(tip) && !memory.otherHead) return deleteBranch(tip);
    watcher.warn?.(`${job.name}: Its branch ${pull.branch} stays on origin, since it holds someone else's commits.`);
  }

  /** Enters a round whose work is done, before its commit is pushed. */
  async enterRound(job: JobPlan): Promise<void> {
    const { result, failure, mergeBase } = this.context.log.job(job).round!;
    const unmended = failure ? "Its checks have failed" : mergeBase && "It cannot be merged as it is";
    await this.#enter(
      job,
      "done",
      !result!.commit && unmended ? `${unmended}, and a round changed nothing.` : undefined,
    );
  }

  /** Answers the requests of a round whose commit has been pushed. */
  async concludeRound(job: JobPlan): Promise<void> {
    const { round, pr } = this.context.log.job(job);
    const { commit, text } = round!.result!;
    await this.#answer(job, answerComment(text, commit));
    const moved = commit && { head: commit, checks: "none" as const, conflicts: false, behind: false };
    this.store(job, { ...pr!, ...moved, requests: [], activity: undefined });
  }

  /**
   * Says of a round that has failed that a person must act, so that its causes are not acted on again.
   * Returns false if that had been said already.
   */
  async giveUp(job: JobPlan): Promise<boolean> {
    const { log } = this.context;
    const { code, message } = log.job(job).round!.stop!.error;
    // The rest may be a command's output, which is not for everyone who can read the pull request.
    const reason = `${code}: ${oneLine(message.split("\n")[0]!.replace(/:$/, "."), 200)}`;
    const { memory, requests } = log.job(job).pr!;
    const isUnanswered = log.job(job).round!.requests?.some((id) => requests.includes(id));
    if (memory.lastRound === this.#roundId(job, "failed") && !isUnanswered) return false;
    await this.#enter(job, "failed", `A round stopped with ${reason}`);
    await this.#answer(job, failureComment(reason));
    this.store(job, { ...log.job(job).pr!, requests: [], activity: undefined });
    return true;
  }

  /** Writes a changed memory into the pull request's body, leaving the rest of the body as it is now. */
  async remember(job: JobPlan, change: (memory: PullMemory) => PullMemory): Promise<void> {
    const { forge, pull, memory: before } = await this.#fetch(job);
    const changed = change(before);
    const memory = changed === before ? before : { ...changed, revision: before.revision + 1 };
    if (memory !== before) await forge.setBody(pull, withMemory(pull.body, memory));
    this.store(job, { ...this.context.log.job(job).pr!, memory });
  }

  async #enter(job: JobPlan, ending: string, needs: string | undefined): Promise<void> {
    const { round } = this.context.log.job(job);
    const lastRound = this.#roundId(job, ending);
    const { forge, pull } = await this.#fetch(job);
    if (pull.state !== "open") throw new Failure("pull_request_closed", `Its pull request is ${pull.state}.`);
    const approvals = (await forge.listReviews(pull)).filter(({ verdict }) => verdict === "approved").map(({ id }) =>
      id
    );
    await this.remember(
      job,
      (memory) =>
        memory.lastRound === lastRound ? memory : { ...afterRound(memory, round!, approvals, needs), lastRound },
    );
  }

  #roundId(job: JobPlan, ending: string): string {
    return `${this.context.plan.uid} ${this.context.log.job(job).serial} ${ending}`;
  }

  async #answer(job: JobPlan, comment: string): Promise<void> {
    const { requests = [] } = this.context.log.job(job).round!;
    if (!requests.length) return;
    const { forge, pull } = await this.#fetch(job);
    const answered = await answeredAmong(forge, await forge.listComments(pull));
    if (!requests.every((id) => answered.has(id))) await forge.comment(pull, withAnswered(comment, requests));
  }

  async #fetch(job: JobPlan): Promise<{ forge: Forge; pull: PullRequest; memory: PullMemory }> {
    const { log, forges } = this.context;
    const pr = log.job(job).pr!;
    const forge = await forges.connect(forges.named(pr.forge));
    const pull = await forge.getPullRequest(pr.repo, pr.number);
    return { forge, pull, memory: newestMemory(pull, pr.memory) };
  }

  async #create(job: JobPlan, options: PullOptions): Promise<{ forge: Forge; pull: PullRequest }> {
    const { context, context: { log, plan, forges, sources } } = this;
    const state = log.job(job);
    const { branch, baseBranch, base, commit, rounds, by, hasOthersCommits } = state;
    const { site, repo } = forges.require(await sources.remoteOf(job));
    if (!baseBranch) {
      throw new Failure("no_base_branch", `Its ref is no branch of origin, so it can have no pull request.`);
    }
    const forge = await forges.connect(site);
    const memory = {
      ...{ fleet: log.id, dir: job.dir, ref: job.ref, revision: 0, base: base!, by: by ?? "agent", commits: rounds },
      ...{ ownHeads: [commit!], otherHead: hasOthersCommits ? base! : undefined, modelRounds: 0, outdated: [] },
    };
    const title = oneLine(options.title ?? commitMessageOf(context, job).split("\n")[0]!, MAX_TITLE_CHARS);
    const { draft = false } = options;
    const body = withMemory(pullBody(options.body, job.name, stepsOf(plan, job), state), memory);
    // helix may have been killed just after the forge made it.
    const pull = (await this.#findOwn(job, forge, repo, branch!)).find(({ state }) => state === "open") ??
      await forge.openPullRequest(repo, { branch: branch!, baseBranch, title, body, draft });
    this.store(job, { ...stateOf(site.name, pull, newestMemory(pull, memory)), assigned: false });
    return { forge, pull };
  }

  async #findOwn({ dir, ref }: JobPlan, forge: Forge, repo: string, branch: string): Promise<PullRequest[]> {
    return (await forge.findPullRequests(repo, branch)).filter(({ body }) => {
      const memory = memoryIn(body);
      return memory?.fleet === this.context.log.id && memory.dir === dir && memory.ref === ref;
    });
  }
}
