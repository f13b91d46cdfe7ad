// This folder takes jobs from a pushed branch to a merged pull request, through the interface of lib/forge/.
// This file opens, adopts and closes a job's pull request, and tells it of each round. Every step is safe to repeat.
import { asStop, Failure } from "../../core/errors.ts";
import type { Forge, PullRequest } from "../../forge/forge.ts";
import { oneLine } from "../../util/text.ts";
import { commitMessageOf } from "../job/commit-message.ts";
import type { FleetContext } from "../context.ts";
import { stepsOf } from "../plan/plan.ts";
import type { PullMemory, PullState } from "../protocol/job.ts";
import type { JobPlan, PullOptions } from "../protocol/plan.ts";
import { adoptPull, findOwnPulls } from "./adopt.ts";
import { afterRound, memoryIn, withAnswered, withMemory } from "./memory.ts";
import { answeredAmong, newestMemory, type Observation, observe, stateOf } from "./read.ts";
import { answerComment, failureComment, pullBody } from "./text.ts";

const MAX_TITLE_CHARS = 240;

interface Fetched {
  forge: Forge;
  pull: PullRequest;
  memory: PullMemory;
}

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

  /** Reads a job's pull request, and stores what it saw. */
  async read(job: JobPlan, afresh = false): Promise<Observation> {
    const seen = await observe(this.context, job, this.context.log.job(job).pr!, afresh);
    this.store(job, seen.pr);
    return seen;
  }

  /** Returns true if the job has a pull request from another machine. An open one is read, so that the report is true. */
  async adopt(job: JobPlan): Promise<boolean> {
    if (!await adoptPull(this.context, job)) return false;
    if (this.context.log.job(job).pr!.state === "open") await this.guarded(job, () => this.read(job));
    return true;
  }

  async open(job: JobPlan, { labels = [], reviewers = [], ...options }: PullOptions): Promise<void> {
    const { log, watcher } = this.context;
    const { forge, pull } = log.job(job).pr ? await this.#fetch(job) : await this.#create(job, options);
    const warnings = pull.state === "open" ? await forge.assign(pull, { labels, reviewers }) : [];
    for (const warning of warnings) watcher.warn?.(`${job.name}: ${warning}`);
    this.store(job, { ...log.job(job).pr!, assigned: true });
  }

  /** Looks for a pushed job's pull request, which the forge may have made just as helix was killed. */
  async recover(job: JobPlan): Promise<void> {
    const { log, forges, sources, usesForge } = this.context;
    const { pr, pushed } = log.job(job);
    const found = usesForge && pushed && !pr && forges.locate(await sources.remoteOf(job));
    if (!found || !found.site.token) return;
    const pull = await this.#findOpened(job, await forges.connect(found.site), found.repo);
    if (pull) this.store(job, { ...stateOf(found.site.name, pull, memoryIn(pull.body)!), assigned: false });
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
    const { log, sources } = this.context;
    const { branch, round } = log.job(job);
    const { start, result, failure, mergeBase } = round!;
    const { forge, pull, memory } = await this.#fetchOpen(job);
    const isEntered = memory.lastRound === this.#roundId(job, "done");
    // A commit that cannot be pushed must not count, nor outdate an approval.
    if (!isEntered && result!.commit && await sources.tipOf(job, branch!) !== start) {
      throw new Failure("branch_moved", `The branch ${branch} has moved on origin. Nothing was pushed.`);
    }
    const unmended = failure ? "Its checks have failed" : mergeBase && "It cannot be merged as it is";
    const needs = !result!.commit && unmended ? `${unmended}, and a round changed nothing.` : undefined;
    // If helix was killed before the push, an approval may have come since, and GitLab's names no commit.
    const isLate = isEntered && result!.commit && result!.by && pull.head === start;
    const approvals = !isEntered || isLate ? await approvalsOf(forge, pull) : [];
    if (!isLate) return this.#enter(job, "done", approvals, needs);
    await this.remember(job, (memory) => ({ ...memory, outdated: [...new Set([...memory.outdated, ...approvals])] }));
  }

  /** Answers the requests of a round whose commit has been pushed. */
  async concludeRound(job: JobPlan): Promise<void> {
    const { round, pr } = this.context.log.job(job);
    const { commit, text } = round!.result!;
    await this.answer(job, round!.requests, answerComment(text, commit));
    const moved = commit && { head: commit, checks: "none" as const, conflicts: false, behind: false };
    this.store(job, { ...pr!, ...moved, requests: [], activity: undefined });
  }

  /**
   * Says of a round that has failed that a person must act, so that its causes are not acted on again.
   * Returns false if that had been said already.
   */
  async giveUp(job: JobPlan): Promise<boolean> {
    const { log } = this.context;
    const { round, pr } = log.job(job);
    const { code, message } = round!.stop!.error;
    // The rest may be a command's output, which is not for everyone who can read the pull request.
    const reason = `${code}: ${oneLine(message.split("\n")[0]!.replace(/:$/, "."), 200)}`;
    const isUnanswered = round!.requests?.some((id) => pr!.requests.includes(id));
    if (pr!.memory.needs && !isUnanswered) return false;
    await this.#enter(job, "failed", [], `A round stopped with ${reason}`);
    await this.answer(job, round!.requests, failureComment(reason));
    this.store(job, { ...log.job(job).pr!, requests: [], activity: undefined });
    return true;
  }

  /** Posts a comment, unless these requests have been answered. */
  async answer(job: JobPlan, requests: string[] | undefined, comment: string): Promise<void> {
    if (!requests?.length) return;
    const { forge, pull } = await this.#fetch(job);
    const answered = await answeredAmong(forge, await forge.listComments(pull));
    const open = requests.filter((id) => !answered.has(id));
    if (open.length) await forge.comment(pull, withAnswered(comment, open));
  }

  /** Writes a changed memory into the pull request's body, leaving the rest of the body as it is now. */
  async remember(job: JobPlan, change: (memory: PullMemory) => PullMemory): Promise<void> {
    const { forge, pull, memory: before } = await this.#fetch(job);
    const changed = change(before);
    const memory = changed === before ? before : { ...changed, revision: before.revision + 1 };
    if (memory !== before) await forge.setBody(pull, withMemory(pull.body, memory));
    this.store(job, { ...this.context.log.job(job).pr!, memory });
  }

  async #enter(job: JobPlan, ending: string, approvals: string[], needs: string | undefined): Promise<void> {
    const { round } = this.context.log.job(job);
    const lastRound = this.#roundId(job, ending);
    await this.remember(
      job,
      (memory) =>
        memory.lastRound === lastRound ? memory : { ...afterRound(memory, round!, approvals, needs), lastRound },
    );
  }

  #roundId(job: JobPlan, ending: string): string {
    return `${this.context.plan.uid} ${this.context.log.job(job).serial} ${ending}`;
  }

  async #fetchOpen(job: JobPlan): Promise<Fetched> {
    const fetched = await this.#fetch(job);
    const { state, mergedAt = null } = fetched.pull;
    if (state === "open") return fetched;
    this.store(job, { ...this.context.log.job(job).pr!, state, mergedAt, conflicts: false, requests: [] });
    throw new Failure("pull_request_closed", `Its pull request is ${state}.`);
  }

  async #fetch(job: JobPlan): Promise<Fetched> {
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
      lastRound: this.#roundId(job, "opened"),
    };
    const title = oneLine(options.title ?? commitMessageOf(context, job).split("\n")[0]!, MAX_TITLE_CHARS);
    const { draft = false } = options;
    const body = withMemory(pullBody(options.body, job.name, stepsOf(plan, job), state), memory);
    const pull = await this.#findOpened(job, forge, repo) ??
      await forge.openPullRequest(repo, { branch: branch!, baseBranch, title, body, draft });
    this.store(job, { ...stateOf(site.name, pull, newestMemory(pull, memory)), assigned: false });
    return { forge, pull };
  }

  /** Finds one that the forge made just as helix was killed. A person may have closed or merged it since. */
  async #findOpened(job: JobPlan, forge: Forge, repo: string): Promise<PullRequest | undefined> {
    const pulls = await findOwnPulls(this.context, job, { forge, repo, branch: this.context.log.job(job).branch! });
    return pulls.find(({ state, body }) =>
      state === "open" || memoryIn(body)!.lastRound === this.#roundId(job, "opened")
    );
  }
}

async function approvalsOf(forge: Forge, pull: PullRequest): Promise<string[]> {
  return (await forge.listReviews(pull)).filter(({ verdict }) => verdict === "approved").map(({ id }) => id);
}
