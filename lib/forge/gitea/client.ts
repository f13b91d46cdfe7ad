// The client for Gitea and Forgejo.
import * as z from "zod";
import { activityOf, blocked, isSameName, MAX_RECHECKS, memoize, notAllowed, sortRepositories } from "../client.ts";
import { hasStatus, ignoring, PullRequestGone } from "../error.ts";
import type * as forge from "../forge.ts";
import { GitHubStyleClient, issuePath, pullPath } from "../github-style.ts";
import { type Connection, route, TIMING } from "../http.ts";
import * as answers from "./answers.ts";

/** Gitea's names for the ways to merge, in helix's order of preference. */
const MERGE_STYLES: Record<forge.MergeMethod, string[]> = {
  squash: ["squash"],
  merge: ["merge"],
  rebase: ["rebase", "rebase-merge", "fast-forward-only"],
};

export class Gitea extends GitHubStyleClient {
  /** Only an administrator may ask for a user's permission, but anyone may list the assignees, who are the writers. */
  readonly #writers = memoize((repo) => this.http.get(route`repos/${repo}/assignees`, z.array(answers.user)));
  /** A pull request comes with its repository, which saves `getRules` a request. */
  readonly #repoOf = new WeakMap<forge.PullRequest, z.infer<typeof answers.repository>>();

  constructor(connection: Connection) {
    super(connection, { root: `${connection.url}/api/v1/`, pageSizeParameter: "limit" });
  }

  protected async fetchAccount(): Promise<string> {
    return (await this.http.get("user", answers.user)).login;
  }

  async listRepositories(owner: string): Promise<forge.Repository[]> {
    const all = await this.http.list(route`users/${owner}/repos`, answers.repository);
    return sortRepositories(
      all.filter(({ archived, empty, fork, mirror }) => !(archived || empty || fork || mirror))
        .map(({ full_name: path, topics }) => ({ path, cloneUrl: this.cloneUrl(path), topics: topics ?? [] })),
    );
  }

  async getRepository({ repo, repoId }: forge.RepoRef): Promise<forge.RepoState | undefined> {
    const path = repoId ? route`repositories/${repoId}` : route`repos/${repo}`;
    const raw = await this.http.get(path, answers.repository).catch(ignoring(404));
    return raw && answers.toRepoState(raw);
  }

  async canWrite(repo: forge.RepoPath, login: string): Promise<boolean> {
    return (await this.#writers(repo)).some((writer) => isSameName(writer.login, login));
  }

  async findPullRequests(repo: forge.RepoPath, branch: string): Promise<forge.PullRequest[]> {
    const account = await this.account();
    // Gitea cannot filter by branch, and old versions ignore `poster`.
    const all = await this.http.list(route`repos/${repo}/pulls?state=all&poster=${account}`, answers.pullRequest);
    return all.map(answers.toPullRequest)
      .filter((pull) => pull.author === account && pull.branch === branch && !pull.isFromFork)
      .sort((a, b) => b.number - a.number);
  }

  async readPullRequest(ref: forge.PullRef): Promise<forge.PullRequest> {
    let { value, time } = await this.#read(ref);
    // Gitea answers the same for a conflict as while it looks for one, and may only start to look when it is asked.
    if (answers.mergeabilityOf(value) === "conflicts") {
      await this.http.sleep(TIMING.recheckMs);
      ({ value, time } = await this.#read(ref));
    }
    const activity = activityOf(value.updated_at, [value.comments], time);
    const pull = { ...answers.toPullRequest(value), mergeability: answers.mergeabilityOf(value), activity };
    this.#repoOf.set(pull, value.base.repo);
    return pull;
  }

  /** An old path leads to its repository only until another takes it. */
  async #read(ref: forge.PullRef): Promise<{ value: answers.RawPull; time: number }> {
    const readAt = async (repo: forge.RepoPath) => {
      const found = await this.http.getWithTime(pullPath({ ...ref, repo }), answers.pullRequest).catch(ignoring(404));
      return !ref.repoId || ref.repoId === String(found?.value.base.repo_id) ? found : undefined;
    };
    const found = await readAt(ref.repo) ?? await readAt(await this.presentPath(ref));
    if (!found) throw new PullRequestGone(ref);
    return found;
  }

  async pusherOf(pull: forge.PullRequest): Promise<forge.Author | undefined> {
    const push = (await this.#timeline(pull)).findLast(({ type }) => type === "pull_push");
    return push?.body.includes(pull.head) ? answers.toComment(push).author : undefined;
  }

  /** A rename moves a branch's pull requests with it, and is the one change of base that leaves no event. */
  async isBaseRenamed(pull: forge.PullRequest): Promise<boolean> {
    return !(await this.#timeline(pull)).some(({ type }) => type === "change_target_branch");
  }

  #timeline(pull: forge.PullRequest): Promise<z.infer<typeof answers.event>[]> {
    // Its pages do not tell of more, and without a page it comes whole.
    return this.http.get(
      `${issuePath(pull)}/timeline`,
      z.array(answers.event).nullable().transform((all) => all ?? []),
    );
  }

  protected async postPullRequest(repo: forge.RepoPath, request: forge.NewPullRequest): Promise<forge.PullRequest> {
    const { branch: head, baseBranch: base, body } = request;
    const fields = { head, base, title: answers.DRAFT.titleOf(request), body };
    const raw = await this.http.write("POST", route`repos/${repo}/pulls`, fields, answers.pullRequest);
    return answers.toPullRequest(raw);
  }

  async edit(pull: forge.PullRequest, changes: forge.Changes): Promise<void> {
    await this.http.set("PATCH", pullPath(pull), {
      title: answers.DRAFT.titleAfter(pull, changes),
      body: changes.body,
    });
  }

  protected async removeLabel(pull: forge.PullRequest, name: string): Promise<void> {
    const { labels } = await this.http.get(pullPath(pull), answers.pullRequest);
    const label = labels?.find((label) => isSameName(label.name, name));
    if (label) await this.http.set("DELETE", `${issuePath(pull)}/labels/${label.id}`);
  }

  protected async addReviewer(pull: forge.PullRequest, login: string): Promise<void> {
    // A second request would stop that person's approval from counting.
    if ((await this.#reviews(pull)).some(({ user }) => user && isSameName(user.login, login))) return;
    await this.requestReview(pull, login);
  }

  async getRules(pull: forge.PullRequest): Promise<forge.Rules> {
    const base = await this.http.get(route`repos/${pull.repo}/branches/${pull.baseBranch}`, answers.branch);
    const repo = this.#repoOf.get(pull) ?? await this.http.get(route`repos/${pull.repo}`, answers.repository);
    return answers.toRules(base, repo);
  }

  protected async sendMerge(pull: forge.PullRequest, request: forge.MergeRequest): Promise<forge.MergeResult> {
    const { commit, method, title, message } = request;
    const options = { head_commit_id: commit, MergeTitleField: title, MergeMessageField: message };
    for (const style of method ? MERGE_STYLES[method] : Object.values(MERGE_STYLES).flat()) {
      try {
        await this.#postMerge(pull, { Do: style, ...options, delete_branch_after_merge: true });
      } catch (error) {
        // Gitea gives these when it has merged, but cannot delete the branch.
        const after = hasStatus(error, 403, 404) ? await this.readPullRequest(pull) : undefined;
        if (hasStatus(error, 403, 404) && after?.state === "merged") {
          const warning = `Could not delete the branch ${pull.branch}: ${error.reason}`;
          return { merged: true, commit: after.mergeCommit, warning };
        }
        if (!hasStatus(error, 405, 409)) throw error;
        const { reason } = error;
        if (/merge style/.test(reason)) continue;
        if (/head out of date/.test(reason)) return { merged: false, why: "moved", message: reason };
        if (/behind the base/.test(reason)) return { merged: false, why: "behind", message: reason };
        return blocked(reason || error.message);
      }
      return { merged: true, commit: (await this.readPullRequest(pull)).mergeCommit };
    }
    return notAllowed(method);
  }

  /** Gitea refuses a merge while it looks for conflicts, which it may start to do just after it has said there are none. */
  async #postMerge(pull: forge.PullRequest, options: object): Promise<void> {
    for (let rechecks = 0;; rechecks++) {
      try {
        return await this.http.write("POST", `${pullPath(pull)}/merge`, options);
      } catch (error) {
        if (rechecks === MAX_RECHECKS || !(hasStatus(error, 405) && /try again later/i.test(error.reason))) throw error;
        await this.http.sleep(TIMING.recheckMs);
      }
    }
  }

  listChecks(pull: forge.PullRequest): Promise<forge.Check[]> {
    return this.listCommitChecks(pull.repo, pull.head);
  }

  async listCommitChecks(repo: forge.RepoPath, commit: string): Promise<forge.Check[]> {
    return (await this.#statuses(repo, commit)).map((status) => answers.toCheck(commit, status));
  }

  /** The combined state covers only one page, so it is the statuses in it that count. */
  #statuses(repo: forge.RepoPath, commit: string): Promise<z.infer<typeof answers.status>[]> {
    return this.http.list(route`repos/${repo}/commits/${commit}/status`, answers.status, "statuses");
  }

  /** Only Gitea Actions has logs. A status leads to its job by nothing but the address of the job's page. */
  async readLog({ repo }: forge.RepoRef, check: forge.Check): Promise<string | undefined> {
    const [commit = ""] = check.id.split("/");
    const status = (await this.#statuses(repo, commit)).find(({ context }) => context === check.name);
    const [page, runInPage] = /\/actions\/runs\/(\d+)\/jobs\/\d+$/.exec(status?.target_url ?? "") ?? [];
    if (!page) return undefined;
    const actions = route`repos/${repo}/actions`;
    const list = <T>(path: string, item: z.ZodType<T>, field: string) =>
      this.http.list(`${actions}/${path}`, item, field).catch(ignoring(403, 404));
    // Only an owner may list runs. The address has the run's id in later versions, but in 1.25 only its number.
    const runs = await list(`runs?head_sha=${commit}`, answers.withId, "workflow_runs") ?? [{ id: runInPage }];
    for (const run of runs) {
      const jobs = await list(`runs/${run.id}/jobs`, answers.withId.extend({ html_url: z.string() }), "jobs");
      const job = jobs?.find(({ html_url }) => html_url.endsWith(page));
      if (job) return await this.http.log(`${actions}/jobs/${job.id}/logs`);
    }
  }

  async listReviews(pull: forge.PullRequest): Promise<forge.Review[]> {
    const all = await this.#reviews(pull);
    return all.filter(({ state, dismissed }) => !dismissed && ["APPROVED", "REQUEST_CHANGES"].includes(state))
      .map((raw) => ({
        ...answers.textOf(raw),
        verdict: raw.state === "APPROVED" ? "approved" : "changes_requested",
        commit: raw.commit_id || undefined,
      }));
  }

  async listLineComments(pull: forge.PullRequest, { id }: forge.Review): Promise<forge.LineComment[]> {
    return (await this.#lineComments(pull, id)).map(answers.toLineComment);
  }

  async listReviewComments(pull: forge.PullRequest): Promise<forge.ReviewComment[]> {
    const found: forge.ReviewComment[] = [];
    for (const review of await this.#reviews(pull)) {
      if (!["COMMENT", "APPROVED"].includes(review.state)) continue;
      if (review.body) found.push({ ...answers.textOf(review), id: `review/${review.id}` });
      if (!review.comments_count) continue;
      for (const raw of await this.#lineComments(pull, review.id)) {
        found.push({ ...answers.toComment(raw), ...answers.toLineComment(raw), id: `line/${raw.id}` });
      }
    }
    return found;
  }

  /** A pull request's `requested_reviewers` also has those who have answered. */
  async listAwaitedReviewers(pull: forge.PullRequest): Promise<string[]> {
    const [owner] = pull.repo.split("/");
    const submitted = (await this.#reviews(pull)).filter(({ state }) => state !== "PENDING");
    const latest = new Map(submitted.map((it) => [it.team ? `${owner}/${it.team.name}` : it.user?.login, it.state]));
    return [...latest].flatMap(([name, state]) => name && state === "REQUEST_REVIEW" ? name : []);
  }

  async listComments(pull: forge.PullRequest): Promise<forge.Comment[]> {
    return (await this.http.list(`${issuePath(pull)}/comments`, answers.comment)).map(answers.toComment);
  }

  #reviews(pull: forge.PullRequest): Promise<z.infer<typeof answers.review>[]> {
    return this.http.list(`${pullPath(pull)}/reviews`, answers.review);
  }

  async #lineComments(
    pull: forge.PullRequest,
    review: string | number,
  ): Promise<z.infer<typeof answers.lineComment>[]> {
    const all = await this.http.get(pullPath(pull) + route`/reviews/${review}/comments`, z.array(answers.lineComment));
    // Gitea lists them in a different order each time.
    return all.sort((a, b) => a.id - b.id);
  }
}
