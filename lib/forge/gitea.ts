// The client for Gitea and Forgejo.
import * as z from "zod";
import { activityOf, blocked, isSameName, MAX_RECHECKS, memoize, sortRepositories } from "./client.ts";
import { hasStatus, ignoring } from "./error.ts";
import type * as forge from "./forge.ts";
import { GitHubStyleClient, issuePath, pullPath } from "./github-style.ts";
import { type Connection, route, TIMING } from "./http.ts";

/** Gitea's default marks of a draft. */
const DRAFT_PREFIX = /^(WIP:|\[WIP\])\s*/i;
/** Gitea's names for the ways to merge, in helix's order of preference. */
const MERGE_STYLES = ["squash", "merge", "rebase", "rebase-merge", "fast-forward-only"];
const PASSING = ["success", "warning", "skipped"];

const user = z.object({ id: z.number(), login: z.string() });
const repository = z.object({
  full_name: z.string(),
  topics: z.array(z.string()).nullish(),
  archived: z.boolean(),
  empty: z.boolean(),
  fork: z.boolean(),
  mirror: z.boolean(),
});
const branch = z.object({ label: z.string(), sha: z.string(), repo_id: z.number() });
const pullRequest = z.object({
  number: z.number(),
  html_url: z.string(),
  user: user.nullable(),
  state: z.enum(["open", "closed"]),
  title: z.string(),
  body: z.string(),
  draft: z.boolean().optional(),
  head: branch,
  base: branch,
  merge_base: z.string(),
  mergeable: z.boolean(),
  merged: z.boolean(),
  merged_at: z.string().nullish(),
  updated_at: z.string(),
  comments: z.number(),
});
const status = z.object({
  id: z.number(),
  context: z.string(),
  status: z.string(),
  description: z.string(),
  target_url: z.string(),
});
const comment = z.object({ id: z.number(), user: user.nullable(), body: z.string(), created_at: z.string() });
const review = z.object({
  id: z.number(),
  user: user.nullable(),
  state: z.string(),
  dismissed: z.boolean(),
  body: z.string(),
  commit_id: z.string(),
  submitted_at: z.string(),
});
const lineComment = z.object({
  id: z.number(),
  path: z.string(),
  body: z.string(),
  position: z.number(),
  original_position: z.number(),
});
const withId = z.object({ id: z.number() });

export class Gitea extends GitHubStyleClient {
  /** Only an administrator may ask for a user's permission, but anyone may list the assignees, who are the writers. */
  readonly #writers = memoize((repo) => this.http.get(route`repos/${repo}/assignees`, z.array(user)));

  constructor(connection: Connection) {
    super(connection, { root: `${connection.url}/api/v1/`, pageSizeParameter: "limit" });
  }

  protected async fetchAccount(): Promise<string> {
    return (await this.http.get("user", user)).login;
  }

  async listRepositories(owner: string): Promise<forge.Repository[]> {
    const all = await this.http.list(route`users/${owner}/repos`, repository);
    return sortRepositories(
      all.filter(({ archived, empty, fork, mirror }) => !(archived || empty || fork || mirror))
        .map(({ full_name: path, topics }) => ({ path, cloneUrl: this.cloneUrl(path), topics: topics ?? [] })),
    );
  }

  async canWrite(repo: forge.RepoPath, login: string): Promise<boolean> {
    return (await this.#writers(repo)).some((writer) => isSameName(writer.login, login));
  }

  async findPullRequests(repo: forge.RepoPath, branch: string): Promise<forge.PullRequest[]> {
    const account = await this.account();
    // Gitea cannot filter by branch, and old versions ignore `poster`.
    const all = await this.http.list(route`repos/${repo}/pulls?state=all&poster=${account}`, pullRequest);
    return all
      .filter(({ user, head, base }) =>
        user?.login === account && head.label === branch && head.repo_id === base.repo_id
      )
      .map((raw) => toPullRequest(repo, raw))
      .sort((a, b) => b.number - a.number);
  }

  async getPullRequest(repo: forge.RepoPath, number: number): Promise<forge.PullRequest> {
    const read = () => this.http.getWithTime(route`repos/${repo}/pulls/${number}`, pullRequest);
    let { value, time } = await read();
    // Gitea answers the same for a conflict as while it looks for one, and may only start to look when it is asked.
    if (mergeabilityOf(value) === "conflicts") {
      await this.http.sleep(TIMING.recheckMs);
      ({ value, time } = await read());
    }
    const activity = activityOf(value.updated_at, [value.comments], time);
    return { ...toPullRequest(repo, value), mergeability: mergeabilityOf(value), activity };
  }

  protected async postPullRequest(repo: forge.RepoPath, request: forge.NewPullRequest): Promise<forge.PullRequest> {
    const { branch: head, baseBranch: base, body, draft } = request;
    const title = draft && !DRAFT_PREFIX.test(request.title) ? `WIP: ${request.title}` : request.title;
    const path = route`repos/${repo}/pulls`;
    return toPullRequest(repo, await this.http.write("POST", path, { head, base, title, body }, pullRequest));
  }

  protected async addReviewer(pull: forge.PullRequest, login: string): Promise<void> {
    // A second request would stop that person's approval from counting.
    const reviews = await this.http.list(`${pullPath(pull)}/reviews`, review);
    if (reviews.some(({ user }) => user && isSameName(user.login, login))) return;
    await this.http.set("POST", `${pullPath(pull)}/requested_reviewers`, { reviewers: [login] });
  }

  protected async sendMerge(pull: forge.PullRequest, request: forge.MergeRequest): Promise<forge.MergeResult> {
    const { commit, method, title, message } = request;
    const options = { head_commit_id: commit, MergeTitleField: title, MergeMessageField: message };
    for (const style of method ? [method] : MERGE_STYLES) {
      try {
        await this.#postMerge(pull, { Do: style, ...options, delete_branch_after_merge: true });
        return { merged: true };
      } catch (error) {
        // Gitea gives these when it has merged, but cannot delete the branch.
        if (hasStatus(error, 403, 404) && (await this.getPullRequest(pull.repo, pull.number)).state === "merged") {
          return { merged: true, warning: `Could not delete the branch ${pull.branch}: ${error.reason}` };
        }
        if (!hasStatus(error, 405, 409)) throw error;
        const { reason } = error;
        if (/merge style/.test(reason)) continue;
        if (/head out of date/.test(reason)) return { merged: false, why: "moved", message: reason };
        if (/behind the base/.test(reason)) return { merged: false, why: "behind", message: reason };
        return blocked(reason || error.message);
      }
    }
    return blocked(`The repository does not allow ${method ? `the method ${method}` : "any merge method"}`);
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

  async listChecks(pull: forge.PullRequest): Promise<forge.Check[]> {
    return (await this.#statuses(pull)).map(({ id, context, status, description }) => ({
      // Gitea counts each commit's statuses from 1.
      id: `${pull.head}/${id}`,
      name: context,
      state: status === "pending" ? "pending" : PASSING.includes(status) ? "passed" : "failed",
      description,
    }));
  }

  /** The combined state covers only one page, so it is the statuses in it that count. */
  #statuses({ repo, head }: forge.PullRequest): Promise<z.infer<typeof status>[]> {
    return this.http.list(route`repos/${repo}/commits/${head}/status`, status, "statuses");
  }

  /** Only Gitea Actions has logs. A status leads to its job by nothing but the address of the job's page. */
  async readLog(pull: forge.PullRequest, check: forge.Check): Promise<string | undefined> {
    const status = (await this.#statuses(pull)).find(({ context }) => context === check.name);
    const [page, runInPage] = /\/actions\/runs\/(\d+)\/jobs\/\d+$/.exec(status?.target_url ?? "") ?? [];
    if (!page) return undefined;
    const actions = route`repos/${pull.repo}/actions`;
    const list = <T>(path: string, item: z.ZodType<T>, field: string) =>
      this.http.list(`${actions}/${path}`, item, field).catch(ignoring(403, 404));
    // Only an owner may list runs. The address has the run's id in later versions, but in 1.25 only its number.
    const runs = await list(`runs?head_sha=${pull.head}`, withId, "workflow_runs") ?? [{ id: runInPage }];
    for (const run of runs) {
      const jobs = await list(`runs/${run.id}/jobs`, withId.extend({ html_url: z.string() }), "jobs");
      const job = jobs?.find(({ html_url }) => html_url.endsWith(page));
      if (job) return await this.http.tail(`${actions}/jobs/${job.id}/logs`);
    }
  }

  async listReviews(pull: forge.PullRequest): Promise<forge.Review[]> {
    const all = await this.http.list(`${pullPath(pull)}/reviews`, review);
    return all.filter(({ state, dismissed }) => !dismissed && ["APPROVED", "REQUEST_CHANGES"].includes(state))
      .map((raw) => ({
        ...toComment({ ...raw, created_at: raw.submitted_at }),
        verdict: raw.state === "APPROVED" ? "approved" : "changes_requested",
        commit: raw.commit_id || undefined,
      }));
  }

  async listLineComments(pull: forge.PullRequest, { id }: forge.Review): Promise<forge.LineComment[]> {
    const all = await this.http.get(pullPath(pull) + route`/reviews/${id}/comments`, z.array(lineComment));
    // Gitea lists them in a different order each time.
    return all.sort((a, b) => a.id - b.id)
      .map(({ path, body, ...at }) => ({ path, line: at.position || at.original_position || undefined, body }));
  }

  async listComments(pull: forge.PullRequest): Promise<forge.Comment[]> {
    return (await this.http.list(`${issuePath(pull)}/comments`, comment)).map(toComment);
  }
}

function isDraft({ draft, title }: z.infer<typeof pullRequest>): boolean {
  return draft ?? DRAFT_PREFIX.test(title);
}

function mergeabilityOf(raw: z.infer<typeof pullRequest>): forge.PullRequest["mergeability"] {
  if (raw.state !== "open") return "unknown";
  if (raw.mergeable) return "clean";
  // A draft is never `mergeable`. A branch that holds all of its base cannot conflict with it.
  if (raw.merge_base === raw.base.sha) return isDraft(raw) ? "clean" : "unknown";
  return isDraft(raw) ? "unknown" : "conflicts";
}

function toPullRequest(repo: forge.RepoPath, raw: z.infer<typeof pullRequest>): forge.PullRequest {
  return {
    repo,
    number: raw.number,
    url: raw.html_url,
    state: raw.merged ? "merged" : raw.state,
    draft: isDraft(raw),
    title: raw.title.replace(DRAFT_PREFIX, ""),
    body: raw.body,
    branch: raw.head.label,
    baseBranch: raw.base.label,
    head: raw.head.sha,
    mergeability: "unknown",
    baseHead: raw.base.sha || undefined,
    mergedAt: raw.merged_at ?? undefined,
  };
}

/** Gitea's own accounts, such as that of Actions, have negative ids. It marks no other account as a bot. */
function toComment({ id, user, body, created_at }: z.infer<typeof comment>): forge.Comment {
  return { id: String(id), author: { login: user?.login ?? "", isBot: !user || user.id < 0 }, body, at: created_at };
}
