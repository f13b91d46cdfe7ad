// The client for GitHub and GitHub Enterprise.
import * as z from "zod";
import { activityOf, blocked, isSameName, memoize, sortRepositories } from "./client.ts";
import { ForgeError, hasStatus, ignoring } from "./error.ts";
import type * as forge from "./forge.ts";
import { GitHubStyleClient, issuePath, pullPath } from "./github-style.ts";
import { type Connection, route } from "./http.ts";

const HEADERS = { "accept": "application/vnd.github+json", "x-github-api-version": "2022-11-28" };
const MERGE_METHODS: forge.MergeMethod[] = ["squash", "merge", "rebase"];
const PASSING = ["success", "neutral", "skipped"];
/** The values of `mergeable_state` in which no rule stands in the way. `unstable` means a check that is not required. */
const UNBLOCKED = ["clean", "unstable", "has_hooks"];

const user = z.object({ login: z.string(), type: z.string() });
const repository = z.object({
  full_name: z.string(),
  topics: z.array(z.string()).default([]),
  fork: z.boolean(),
  archived: z.boolean().optional(),
  disabled: z.boolean().optional(),
  mirror_url: z.string().nullish(),
  size: z.number().optional(),
});
const branch = z.object({ ref: z.string(), sha: z.string(), repo: z.object({ id: z.number() }).nullable() });
const listedPull = z.object({
  number: z.number(),
  html_url: z.string(),
  user: user.nullable(),
  state: z.string(),
  draft: z.boolean().default(false),
  title: z.string(),
  body: z.string().nullable(),
  head: branch,
  base: branch,
  merged_at: z.string().nullable(),
});
const fullPull = listedPull.extend({
  mergeable: z.boolean().nullable(),
  mergeable_state: z.string(),
  updated_at: z.string(),
  comments: z.number(),
  review_comments: z.number(),
});
const status = z.object({ id: z.number(), context: z.string(), state: z.string(), description: z.string().nullable() });
const checkRun = z.object({
  id: z.number(),
  name: z.string(),
  status: z.string(),
  conclusion: z.string().nullable(),
  output: z.object({ title: z.string().nullable(), summary: z.string().nullable(), text: z.string().nullable() }),
  app: z.object({ slug: z.string().optional() }).nullable(),
});
const comment = z.object({
  id: z.number(),
  user: user.nullable(),
  body: z.string().default(""),
  created_at: z.string(),
});
const review = comment.omit({ created_at: true })
  .extend({ state: z.string(), commit_id: z.string().nullable(), submitted_at: z.string().default("") });
const lineComment = z.object({
  pull_request_review_id: z.number().nullable(),
  path: z.string(),
  body: z.string(),
  line: z.number().nullish(),
  original_line: z.number().nullish(),
});

/** GitHub's own hosts serve the API from a subdomain, and Enterprise Server from a path. */
export function apiRoot(url: string): string {
  const { protocol, host } = new URL(url);
  return host === "github.com" || host.endsWith(".ghe.com") ? `${protocol}//api.${host}/` : `${url}/api/v3/`;
}

export class GitHub extends GitHubStyleClient {
  readonly #permission = memoize((path) =>
    this.http.get(path, z.object({ permission: z.string() })).catch(ignoring(404))
  );

  constructor(connection: Connection) {
    super(connection, { root: apiRoot(connection.url), pageSizeParameter: "per_page", headers: HEADERS });
  }

  protected async fetchAccount(): Promise<string> {
    const own = await this.http.get("user", user).catch(ignoring(403));
    if (own) return own.login;
    // An app's token, such as that of Actions, is no user's. Only GraphQL tells its login.
    const answer = z.object({ data: z.object({ viewer: z.object({ login: z.string() }) }) });
    return (await this.http.set("POST", "../graphql", { query: "{ viewer { login } }" }, answer)).data.viewer.login;
  }

  async listRepositories(owner: string): Promise<forge.Repository[]> {
    const found: forge.Repository[] = [];
    for (const { full_name: path, topics, ...raw } of await this.#repositoriesOf(owner)) {
      if (raw.archived || raw.disabled || raw.fork || raw.mirror_url) continue;
      // A size of 0 may also be that of a small or new repository.
      if (raw.size || (await this.http.get(route`repos/${path}/branches?per_page=1`, z.array(z.unknown()))).length) {
        found.push({ path, cloneUrl: this.cloneUrl(path), topics });
      }
    }
    return sortRepositories(found);
  }

  async #repositoriesOf(owner: string): Promise<z.infer<typeof repository>[]> {
    const list = (path: string) => this.http.list(`${path}sort=full_name`, repository);
    const ofOrganisation = await list(route`orgs/${owner}/repos?`).catch(ignoring(404));
    if (ofOrganisation) return ofOrganisation;
    // A user's own list has only public repositories, so the private ones come from the token's list.
    const open = await list(route`users/${owner}/repos?`);
    const hidden = await list("user/repos?visibility=private&affiliation=owner,collaborator&").catch(ignoring(403)) ??
      [];
    return [...open, ...hidden.filter(({ full_name }) => isSameName(full_name.split("/")[0]!, owner))];
  }

  async canWrite(repo: forge.RepoPath, login: string): Promise<boolean> {
    const answer = await this.#permission(route`repos/${repo}/collaborators/${login}/permission`);
    return answer?.permission === "admin" || answer?.permission === "write";
  }

  async findPullRequests(repo: forge.RepoPath, branch: string): Promise<forge.PullRequest[]> {
    const account = await this.account();
    const path = route`repos/${repo}/pulls?state=all&head=${repo.split("/")[0]!}:${branch}`;
    return (await this.http.list(path, listedPull))
      .filter(({ user, head, base }) =>
        user?.login === account && head.ref === branch && head.repo?.id === base.repo?.id
      )
      .map((raw) => toPullRequest(repo, raw))
      .sort((a, b) => b.number - a.number);
  }

  async readPullRequest({ repo, number }: forge.PullRef): Promise<forge.PullRequest> {
    const { value, time } = await this.http.getWithTime(route`repos/${repo}/pulls/${number}`, fullPull);
    const activity = activityOf(value.updated_at, [value.comments, value.review_comments], time);
    return { ...toPullRequest(repo, value), mergeability: mergeabilityOf(value), activity };
  }

  protected async postPullRequest(repo: forge.RepoPath, request: forge.NewPullRequest): Promise<forge.PullRequest> {
    const { branch: head, baseBranch: base, title, body, draft } = request;
    const path = route`repos/${repo}/pulls`;
    return toPullRequest(repo, await this.http.write("POST", path, { head, base, title, body, draft }, listedPull));
  }

  /** A reviewer written as `organisation/team` is a team. */
  protected async addReviewer(pull: forge.PullRequest, login: string): Promise<void> {
    const [, team] = login.split("/");
    const body = team ? { team_reviewers: [team] } : { reviewers: [login] };
    const schema = z.object({ requested_reviewers: z.array(user).nullish() });
    const answer = await this.http.set("POST", `${pullPath(pull)}/requested_reviewers`, body, schema);
    if (team || answer.requested_reviewers?.some((reviewer) => isSameName(reviewer.login, login))) return;
    throw new ForgeError("GitHub did not add them", 422);
  }

  protected async sendMerge(pull: forge.PullRequest, request: forge.MergeRequest): Promise<forge.MergeResult> {
    // GitHub lets an administrator's token merge past branch protection without being asked to.
    const { mergeable_state: state } = await this.http.get(pullPath(pull), fullPull);
    if (!UNBLOCKED.includes(state)) {
      return blocked(
        state === "blocked" ? "Branch protection does not allow it yet" : `Its state on GitHub is ${state}`,
      );
    }
    const options = { sha: request.commit, commit_title: request.title, commit_message: request.message };
    let refusal = "";
    for (const method of request.method ? [request.method] : MERGE_METHODS) {
      try {
        await this.http.write("PUT", `${pullPath(pull)}/merge`, { ...options, merge_method: method });
        return { merged: true };
      } catch (error) {
        if (hasStatus(error, 409)) return { merged: false, why: "moved", message: error.reason };
        if (!hasStatus(error, 405)) throw error;
        refusal = error.reason;
        if (!/not allowed/.test(refusal)) break;
      }
    }
    return blocked(refusal);
  }

  protected override async deleteBranch({ repo, branch, head }: forge.PullRequest): Promise<void> {
    const schema = z.object({ object: z.object({ sha: z.string() }) });
    const ref = await this.http.get(route`repos/${repo}/git/ref/heads/${branch}`, schema).catch(ignoring(404));
    if (!ref) return;
    if (ref.object.sha !== head) throw new ForgeError("it has a commit that was not merged", 409);
    await this.http.set("DELETE", route`repos/${repo}/git/refs/heads/${branch}`).catch((error) => {
      // A repository may delete merged branches by itself.
      if (!(hasStatus(error, 404, 422) && /not (exist|found)/i.test(error.reason))) throw error;
    });
  }

  /** Actions and other apps report check runs, and older services report statuses. */
  listChecks({ repo, head }: forge.PullRequest): Promise<forge.Check[]> {
    return this.listCommitChecks(repo, head);
  }

  // The rest of the interface follows in the next commits.
  getRepository({ repo, repoId = "" }: forge.RepoRef): Promise<forge.RepoState> {
    return Promise.resolve({ repo, repoId, defaultBranch: "main", archived: false, writable: true });
  }
  getRules(): Promise<forge.Rules> {
    const methods: forge.MergeMethod[] = ["squash", "merge", "rebase"];
    return Promise.resolve({ requiredChecks: [], requiredApprovals: 0, mayMerge: true, methods, hasQueue: false });
  }
  pusherOf = () => Promise.resolve(undefined);
  isBaseRenamed = () => Promise.resolve(false);
  listReviewComments = () => Promise.resolve([]);
  listAwaitedReviewers = () => Promise.resolve([]);
  protected async removeLabel(): Promise<void> {}

  async edit(pull: forge.PullRequest, { title, body }: forge.Changes): Promise<void> {
    await this.http.set("PATCH", pullPath(pull), { title, body });
  }

  async listCommitChecks(repo: string, head: string): Promise<forge.Check[]> {
    const commit = route`repos/${repo}/commits/${head}`;
    const statuses = await this.http.list(`${commit}/status`, status, "statuses");
    const runs = await this.#checkRuns(commit);
    return [
      ...statuses.map(({ id, context, state, description }): forge.Check => ({
        id: `status/${id}`,
        name: context,
        state: state === "pending" ? "pending" : state === "success" ? "passed" : "failed",
        description: description ?? "",
      })),
      ...runs.map(({ id, name, status, conclusion, output, app }): forge.Check => ({
        id: `${app?.slug === "github-actions" ? "job" : "run"}/${id}`,
        name,
        state: status !== "completed" ? "pending" : PASSING.includes(conclusion ?? "") ? "passed" : "failed",
        description: output.title ?? conclusion ?? "",
      })),
    ];
  }

  async #checkRuns(commit: string): Promise<z.infer<typeof checkRun>[]> {
    const runs = await this.http.list(`${commit}/check-runs?filter=latest`, checkRun, "check_runs").catch((error) => {
      if (!(hasStatus(error, 403) && /personal access token/.test(error.reason))) throw error;
      const remedy = "A fine-grained token cannot read check runs. Use a classic token or an app's";
      throw new ForgeError(`${error.message}. ${remedy}`, error.status, error.reason);
    });
    // A workflow that starts twice, as when a label is added, often cancels its first run. GitHub lists both.
    const isReplaced = (run: z.infer<typeof checkRun>): boolean =>
      run.conclusion === "cancelled" && runs.some(({ id, name }) => name === run.name && id > run.id);
    return runs.filter((run) => !isReplaced(run));
  }

  async readLog({ repo }: forge.PullRequest, check: forge.Check): Promise<string | undefined> {
    const [kind, id = ""] = check.id.split("/");
    if (kind === "job") return await this.http.log(route`repos/${repo}/actions/jobs/${id}/logs`);
    if (kind !== "run") return undefined;
    const run = await this.http.get(route`repos/${repo}/check-runs/${id}`, checkRun).catch(ignoring(403, 404));
    return [run?.output.summary, run?.output.text].filter(Boolean).join("\n\n") || undefined;
  }

  async listReviews(pull: forge.PullRequest): Promise<forge.Review[]> {
    const all = await this.http.list(`${pullPath(pull)}/reviews`, review);
    return all.filter(({ state }) => state === "APPROVED" || state === "CHANGES_REQUESTED").map((raw) => ({
      ...toComment({ ...raw, created_at: raw.submitted_at }),
      verdict: raw.state === "APPROVED" ? "approved" : "changes_requested",
      commit: raw.commit_id ?? undefined,
    }));
  }

  /** The list of one review's comments gives places in the diff, and only the list of all gives lines. */
  async listLineComments(pull: forge.PullRequest, { id }: forge.Review): Promise<forge.LineComment[]> {
    return (await this.http.list(`${pullPath(pull)}/comments`, lineComment))
      .filter((raw) => String(raw.pull_request_review_id) === id)
      .map(({ path, body, line, original_line }) => ({ path, line: line ?? original_line ?? undefined, body }));
  }

  async listComments(pull: forge.PullRequest): Promise<forge.Comment[]> {
    return (await this.http.list(`${issuePath(pull)}/comments`, comment)).map(toComment);
  }
}

function mergeabilityOf({ mergeable, mergeable_state }: z.infer<typeof fullPull>): forge.PullRequest["mergeability"] {
  if (mergeable === null) return "unknown";
  return !mergeable ? "conflicts" : mergeable_state === "behind" ? "behind" : "clean";
}

/** It has no `baseHead`, since `base.sha` does not follow pushes to the base. */
function toPullRequest(repo: forge.RepoPath, raw: z.infer<typeof listedPull>): forge.PullRequest {
  return {
    repo,
    repoId: String(raw.base.repo?.id),
    archived: false,
    author: raw.user?.login ?? "",
    isFromFork: false,
    createdAt: new Date().toISOString(),
    updatedAt: new Date().toISOString(),
    labels: [],
    number: raw.number,
    url: raw.html_url,
    state: raw.merged_at ? "merged" : raw.state === "open" ? "open" : "closed",
    draft: raw.draft,
    title: raw.title,
    body: raw.body ?? "",
    branch: raw.head.ref,
    baseBranch: raw.base.ref,
    head: raw.head.sha,
    mergeability: "unknown",
    mergedAt: raw.merged_at ?? undefined,
  };
}

function toComment({ id, user, body, created_at }: z.infer<typeof comment>): forge.Comment {
  return { id: String(id), author: { login: user?.login ?? "", isBot: user?.type !== "User" }, body, at: created_at };
}
