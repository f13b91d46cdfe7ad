// The client for GitLab.
import * as z from "zod";
import { activityOf, blocked, Client, memoize, sortRepositories } from "./client.ts";
import { ForgeError, hasStatus, ignoring } from "./error.ts";
import type * as forge from "./forge.ts";
import { findLineComments, findVerdicts, type Note, note, user } from "./gitlab-reviews.ts";
import type { Connection } from "./http.ts";

const DRAFT_PREFIX = /^(Draft:|\[Draft\]|\(Draft\))\s*/i;
const DEVELOPER_ACCESS = 30;
/** A note moves `updated_at` at most once a minute. */
const UPDATE_RESOLUTION_MS = 62_000;
const UNDECIDED = ["unchecked", "checking", "preparing", "approvals_syncing"];

const project = z.object({
  path_with_namespace: z.string(),
  topics: z.array(z.string()).default([]),
  archived: z.boolean(),
  empty_repo: z.boolean(),
  mirror: z.boolean().optional(),
  forked_from_project: z.object({}).nullish(),
});
const mergeSettings = z.object({ merge_method: z.string(), squash_option: z.string() });
const pipeline = z.object({ id: z.number(), sha: z.string(), ref: z.string(), status: z.string() });
const mergeRequest = z.object({
  iid: z.number(),
  web_url: z.string(),
  author: user,
  state: z.string(),
  draft: z.boolean(),
  title: z.string(),
  description: z.string().nullable(),
  source_branch: z.string(),
  target_branch: z.string(),
  source_project_id: z.number().nullable(),
  target_project_id: z.number(),
  sha: z.string().nullable(),
  has_conflicts: z.boolean(),
  merge_status: z.string().optional(),
  detailed_merge_status: z.string(),
  merged_at: z.string().nullable(),
  updated_at: z.string(),
  user_notes_count: z.number(),
  labels: z.array(z.string()),
  reviewers: z.array(user).nullable(),
  head_pipeline: pipeline.nullish(),
});
const status = z.object({
  id: z.number(),
  name: z.string(),
  status: z.string(),
  description: z.string().nullable(),
  allow_failure: z.boolean(),
});

type MergeRequest = z.infer<typeof mergeRequest>;

export class GitLab extends Client {
  readonly #userId = memoize(async (login) =>
    (await this.http.get(`users?username=${escape(login)}`, z.array(user)))[0]?.id
  );
  readonly #isBot = memoize(async (id) =>
    (await this.http.get(`users/${id}`, z.object({ bot: z.boolean().default(false) })).catch(ignoring(404)))?.bot ??
      true
  );
  readonly #member = memoize((path) =>
    this.http.get(path, z.object({ access_level: z.number() })).catch(ignoring(404))
  );
  /** What `getPullRequest` read, which saves the next `listChecks` a request. */
  readonly #justRead = new WeakMap<forge.PullRequest, MergeRequest>();

  constructor(connection: Connection) {
    super(connection, { root: `${connection.url}/api/v4/`, pageSizeParameter: "per_page" });
  }

  protected async fetchAccount(): Promise<string> {
    return (await this.http.get("user", user)).username;
  }

  async listRepositories(owner: string): Promise<forge.Repository[]> {
    const list = (path: string) => this.http.list(`${path}order_by=id&sort=asc`, project);
    const all = await list(`groups/${escape(owner)}/projects?include_subgroups=true&with_shared=false&`)
      .catch(ignoring(404)) ?? await list(`users/${escape(owner)}/projects?`);
    return sortRepositories(
      all.filter((raw) => !(raw.archived || raw.empty_repo || raw.mirror || raw.forked_from_project))
        .map(({ path_with_namespace: path, topics }) => ({ path, cloneUrl: this.cloneUrl(path), topics })),
    );
  }

  async canWrite(repo: forge.RepoPath, login: string): Promise<boolean> {
    const id = await this.#userId(login);
    const member = id === undefined ? undefined : await this.#member(`${projectPath(repo)}/members/all/${id}`);
    return member !== undefined && member.access_level >= DEVELOPER_ACCESS;
  }

  async findPullRequests(repo: forge.RepoPath, branch: string): Promise<forge.PullRequest[]> {
    const account = await this.account();
    const path = `${projectPath(repo)}/merge_requests?state=all&source_branch=${escape(branch)}`;
    return (await this.http.list(path, mergeRequest))
      .filter((raw) => raw.author.username === account && raw.source_project_id === raw.target_project_id)
      .map((raw) => toPullRequest(repo, raw))
      .sort((a, b) => b.number - a.number);
  }

  async readPullRequest({ repo, number }: forge.PullRef): Promise<forge.PullRequest> {
    const { value, time } = await this.http.getWithTime(pullPath({ repo, number }), mergeRequest);
    const activity = activityOf(value.updated_at, [value.user_notes_count], time, UPDATE_RESOLUTION_MS);
    const pull = { ...toPullRequest(repo, value), mergeability: mergeabilityOf(value), activity };
    this.#justRead.set(pull, value);
    return pull;
  }

  protected async postPullRequest(repo: forge.RepoPath, request: forge.NewPullRequest): Promise<forge.PullRequest> {
    const { branch, baseBranch, body, draft } = request;
    const title = draft && !DRAFT_PREFIX.test(request.title) ? `Draft: ${request.title}` : request.title;
    const fields = { source_branch: branch, target_branch: baseBranch, title, description: body };
    return toPullRequest(
      repo,
      await this.http.write("POST", `${projectPath(repo)}/merge_requests`, fields, mergeRequest),
    );
  }

  protected async addLabels(pull: forge.PullRequest, labels: string[]): Promise<string[]> {
    // GitLab would make two labels of a name with a comma.
    const add_labels = labels.filter((label) => !label.includes(",")).join(",");
    return add_labels ? (await this.#update(pull, { add_labels })).labels : [];
  }

  protected async addReviewer(pull: forge.PullRequest, login: string): Promise<void> {
    const id = await this.#userId(login);
    if (id === undefined) throw new ForgeError("there is no such user", 404);
    const idsOf = ({ reviewers }: MergeRequest): number[] => reviewers?.map((reviewer) => reviewer.id) ?? [];
    const present = idsOf(await this.http.get(pullPath(pull), mergeRequest));
    if (present.includes(id) || idsOf(await this.#update(pull, { reviewer_ids: [...present, id] })).includes(id)) {
      return;
    }
    throw new ForgeError("GitLab did not add them. They may lack access, or its plan may allow only one reviewer", 422);
  }

  // The rest of the interface follows in the next commits.
  getRepository({ repo }: forge.RepoRef): Promise<forge.RepoState> {
    return Promise.resolve({ repo, repoId: "", defaultBranch: "main", archived: false, writable: true });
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
  protected async removeReviewer(): Promise<void> {}
  protected async requestReview(): Promise<void> {}
  listCommitChecks = () => Promise.resolve([]);
  parentOf = () => Promise.resolve(undefined);

  async edit(pull: forge.PullRequest, { body: description }: forge.Changes): Promise<void> {
    await this.#update(pull, { description });
  }

  async close(pull: forge.PullRequest): Promise<void> {
    await this.#update(pull, { state_event: "close" });
  }

  #update(pull: forge.PullRequest, fields: object): Promise<MergeRequest> {
    return this.http.set("PUT", pullPath(pull), fields, mergeRequest);
  }

  protected async sendMerge(pull: forge.PullRequest, request: forge.MergeRequest): Promise<forge.MergeResult> {
    const allowed = allowedMethods(await this.http.get(projectPath(pull.repo), mergeSettings));
    const method = request.method ?? allowed[0]!;
    if (!allowed.includes(method)) return blocked(`The project does not allow the method ${method}`);
    const message = `${request.title}\n\n${request.message}`.trim();
    const squash = method === "squash";
    // GitLab ignores `squash: false` in a merge, and a project may turn squashing on by default.
    if (!squash) await this.#update(pull, { squash });
    const messages = { merge_commit_message: message, squash_commit_message: message };
    const fields = { sha: request.commit, squash, ...messages, should_remove_source_branch: true };
    try {
      const { state } = await this.http.write("PUT", `${pullPath(pull)}/merge`, fields, mergeRequest);
      return state === "merged" ? { merged: true } : blocked("GitLab has accepted the merge, but has not made it yet");
    } catch (error) {
      if (hasStatus(error, 409)) return { merged: false, why: "moved", message: error.reason };
      if (!hasStatus(error, 401, 405, 406, 422)) throw error;
      // The refusal names no cause. 401 is also for a user who may not merge; a bad token fails this read too.
      const { detailed_merge_status: cause } = await this.http.get(pullPath(pull), mergeRequest);
      if (error.status === 401) return blocked(`This account may not merge into ${pull.baseBranch}`);
      return {
        merged: false,
        why: cause === "need_rebase" ? "behind" : "blocked",
        message: `${error.reason} (${cause})`,
      };
    }
  }

  async listChecks(pull: forge.PullRequest): Promise<forge.Check[]> {
    const { head_pipeline: pipeline } = this.#justRead.get(pull) ?? await this.http.get(pullPath(pull), mergeRequest);
    this.#justRead.delete(pull);
    if (!pipeline) return [];
    const commit = `${projectPath(pull.repo)}/repository/commits/${escape(pipeline.sha)}`;
    // The pipeline may be an earlier commit's. One for merged results runs on a merge of the branch and its base.
    if (pipeline.sha !== pull.head) {
      if (!/^refs\/merge-requests\/\d+\/(merge|train)$/.test(pipeline.ref)) return [];
      const { parent_ids } = await this.http.get(commit, z.object({ parent_ids: z.array(z.string()) }));
      if (!parent_ids.includes(pull.head)) return [];
    }
    const jobs = (await this.http.list(`${commit}/statuses?pipeline_id=${pipeline.id}`, status)).map((job) => ({
      id: `job/${job.id}`,
      name: job.name,
      state: job.allow_failure ? "passed" : stateOf(job.status),
      description: job.description ?? job.status,
    }));
    // A pipeline can fail or wait with no job to show for it, as for an error in its file or in a child pipeline.
    const state = stateOf(pipeline.status);
    if (state === "passed" || jobs.some((job) => job.state === state)) return jobs;
    return [...jobs, { id: `pipeline/${pipeline.id}`, name: "pipeline", state, description: pipeline.status }];
  }

  async readLog({ repo }: forge.PullRequest, check: forge.Check): Promise<string | undefined> {
    const [kind, id] = check.id.split("/");
    return kind === "job" ? await this.http.log(`${projectPath(repo)}/jobs/${id}/trace`) : undefined;
  }

  async listReviews(pull: forge.PullRequest): Promise<forge.Review[]> {
    const notes = await this.#notes(pull);
    const approvals = z.object({ approved_by: z.array(z.object({ user })) });
    const { approved_by } = await this.http.get(`${pullPath(pull)}/approvals`, approvals);
    const verdicts = findVerdicts(notes, approved_by.map(({ user }) => user.id));
    return await Promise.all(verdicts.map(async (it) => ({ ...await this.#toComment(it), verdict: it.verdict })));
  }

  async listLineComments(pull: forge.PullRequest, review: forge.Review): Promise<forge.LineComment[]> {
    return findLineComments(await this.#notes(pull), review.id);
  }

  async listComments(pull: forge.PullRequest): Promise<forge.Comment[]> {
    const notes = (await this.#notes(pull)).filter(({ system, position }) => !system && !position);
    return await Promise.all(notes.map((it) => this.#toComment(it)));
  }

  protected async postComment(pull: forge.PullRequest, body: string): Promise<void> {
    await this.http.write("POST", `${pullPath(pull)}/notes`, { body });
  }

  #notes(pull: forge.PullRequest): Promise<Note[]> {
    return this.http.list(`${pullPath(pull)}/notes?order_by=created_at&sort=asc`, note);
  }

  async #toComment({ id, author, body, created_at: at }: Note): Promise<forge.Comment> {
    return {
      id: String(id),
      author: { login: author.username, isBot: await this.#isBot(String(author.id)) },
      body,
      at,
    };
  }
}

/** GitLab takes a whole path as one segment, with its slashes escaped. */
function escape(name: string): string {
  return encodeURIComponent(name);
}

function projectPath(repo: forge.RepoPath): string {
  return `projects/${escape(repo)}`;
}

function pullPath({ repo, number }: Pick<forge.PullRequest, "repo" | "number">): string {
  return `${projectPath(repo)}/merge_requests/${number}`;
}

/** A project has one merge method, and a request only chooses whether to squash first. */
function allowedMethods({ merge_method, squash_option }: z.infer<typeof mergeSettings>): forge.MergeMethod[] {
  const own = merge_method === "ff" ? "rebase" : "merge";
  return squash_option === "always" ? ["squash"] : squash_option === "never" ? [own] : ["squash", own];
}

function stateOf(status: string): forge.Check["state"] {
  if (status === "success" || status === "skipped") return "passed";
  return status === "failed" || status === "canceled" ? "failed" : "pending";
}

function mergeabilityOf(raw: MergeRequest): forge.PullRequest["mergeability"] {
  if (raw.has_conflicts) return "conflicts";
  // The detailed status names one obstacle only, which may hide that GitLab is still looking for conflicts.
  const isChecked = (raw.merge_status ?? "can_be_merged") === "can_be_merged";
  if (!isChecked || UNDECIDED.includes(raw.detailed_merge_status)) return "unknown";
  return raw.detailed_merge_status === "need_rebase" ? "behind" : "clean";
}

function toPullRequest(repo: forge.RepoPath, raw: MergeRequest): forge.PullRequest {
  return {
    repo,
    repoId: String(raw.target_project_id),
    archived: false,
    author: raw.author.username,
    isFromFork: false,
    createdAt: new Date().toISOString(),
    updatedAt: new Date().toISOString(),
    labels: [],
    number: raw.iid,
    url: raw.web_url,
    // One that is being merged is `locked`, and may yet open again.
    state: raw.state === "merged" || raw.state === "closed" ? raw.state : "open",
    draft: raw.draft,
    title: raw.title.replace(DRAFT_PREFIX, ""),
    body: raw.description ?? "",
    branch: raw.source_branch,
    baseBranch: raw.target_branch,
    head: raw.sha ?? "",
    mergeability: "unknown",
    mergedAt: raw.merged_at ?? undefined,
  };
}
