// The client for GitLab.
import * as z from "zod";
import { activityOf, blocked, chooseMethod, Client, memoize, QUEUED, sortRepositories } from "../client.ts";
import { ForgeError, hasStatus, ignoring, PullRequestGone } from "../error.ts";
import type * as forge from "../forge.ts";
import { type Connection, segment } from "../http.ts";
import * as answers from "./answers.ts";
import { type MergeRequest, mergeRequest, projectPath, pullPath, trainPath, user } from "./answers.ts";
import { Discussion } from "./discussion.ts";
import { Pipelines } from "./pipelines.ts";

const DEVELOPER_ACCESS = 30;
/** A note moves `updated_at` at most once a minute. */
const UPDATE_RESOLUTION_MS = 62_000;
const ON_TRAIN = ["idle", "fresh", "stale", "merging"];

export class GitLab extends Client {
  readonly #discussion = new Discussion(this.http);
  readonly #pipelines = new Pipelines(this.http);
  readonly #self = memoize(() => this.http.get("user", user.extend({ is_admin: z.boolean().optional() })));
  readonly #userId = memoize(async (login) =>
    (await this.http.get(`users?username=${segment(login)}`, z.array(user)))[0]?.id
  );
  readonly #member = memoize((path) =>
    this.http.get(path, z.object({ access_level: z.number() })).catch(ignoring(404))
  );
  /** The pipeline that came with a pull request, which saves the next `listChecks` a request. */
  readonly #justRead = new WeakMap<forge.PullRequest, Pick<MergeRequest, "head_pipeline"> & forge.ReadOptions>();

  constructor(connection: Connection) {
    super(connection, { root: `${connection.url}/api/v4/`, pageSizeParameter: "per_page" });
  }

  protected async fetchAccount(): Promise<string> {
    return (await this.#self()).username;
  }

  async listRepositories(owner: string): Promise<forge.Repository[]> {
    const list = (path: string) => this.http.list(`${path}order_by=id&sort=asc`, answers.listedProject);
    const all = await list(`groups/${segment(owner)}/projects?include_subgroups=true&with_shared=false&`)
      .catch(ignoring(404)) ?? await list(`users/${segment(owner)}/projects?`);
    return sortRepositories(
      all.filter((raw) => !(raw.archived || raw.empty_repo || raw.mirror || raw.forked_from_project))
        .map(({ path_with_namespace: path, topics }) => ({ path, cloneUrl: this.cloneUrl(path), topics })),
    );
  }

  async getRepository(ref: forge.RepoRef): Promise<forge.RepoState | undefined> {
    const raw = await this.#project(ref).catch(ignoring(404));
    if (!raw) return undefined;
    const { path_with_namespace: repo, archived } = raw;
    const { id, is_admin } = await this.#self();
    const writable = !archived && (is_admin || await this.#isDeveloper(repo, id));
    return { repo, repoId: String(raw.id), defaultBranch: raw.default_branch ?? "", archived, writable };
  }

  #project(ref: forge.RepoRef): Promise<answers.Project> {
    return this.http.get(projectPath(ref), answers.project);
  }

  async canWrite(repo: forge.RepoPath, login: string): Promise<boolean> {
    const id = await this.#userId(login);
    return id !== undefined && await this.#isDeveloper(repo, id);
  }

  async #isDeveloper(repo: forge.RepoPath, id: number): Promise<boolean> {
    return ((await this.#member(`${projectPath({ repo })}/members/all/${id}`))?.access_level ?? 0) >= DEVELOPER_ACCESS;
  }

  async findPullRequests(repo: forge.RepoPath, branch: string): Promise<forge.PullRequest[]> {
    const account = await this.account();
    const path = `${projectPath({ repo })}/merge_requests?state=all&source_branch=${segment(branch)}`;
    return (await this.http.list(path, mergeRequest)).map(answers.toPullRequest)
      .filter((pull) => pull.author === account && !pull.isFromFork)
      .sort((a, b) => b.number - a.number);
  }

  async readPullRequest(ref: forge.PullRef, { quick }: forge.ReadOptions = {}): Promise<forge.PullRequest> {
    const answer = await this.http.getWithTime(pullPath(ref), mergeRequest).catch(ignoring(404));
    if (!answer) throw new PullRequestGone(ref);
    const { value: raw, time } = answer;
    const isOpen = raw.state === "opened" || raw.state === "locked";
    // No one can merge in an archived project, so a quick read need not otherwise ask about it.
    const project = isOpen && (!quick || !raw.user?.can_merge) ? await this.#project(ref) : undefined;
    const hasTrain = !quick && project && answers.toRules(project).hasQueue;
    const pull = {
      ...answers.toPullRequest(raw),
      archived: project?.archived ?? false,
      mergeability: answers.mergeabilityOf(raw),
      activity: activityOf(raw.updated_at, [raw.user_notes_count], time, UPDATE_RESOLUTION_MS),
      blocked: answers.obstacleOf(raw),
      queue: isOpen ? await this.#queueState(ref, raw, hasTrain) : undefined,
    };
    this.#justRead.set(pull, { head_pipeline: raw.head_pipeline, quick });
    return pull;
  }

  async #queueState(ref: forge.PullRef, raw: MergeRequest, hasTrain?: boolean): Promise<forge.QueueState | undefined> {
    const trial = raw.head_pipeline?.ref === `refs/merge-requests/${raw.iid}/train` ? raw.head_pipeline.sha : undefined;
    if (!hasTrain && !trial && !raw.merge_when_pipeline_succeeds) return undefined;
    if (await this.#isOnTrain(ref)) return { is: "queued" };
    return await this.#discussion.removalFromTrain(ref, await this.account(), trial);
  }

  /** A plan without trains answers 403. */
  async #isOnTrain(ref: forge.PullRef): Promise<boolean> {
    const car = await this.http.get(trainPath(ref), z.object({ status: z.string() })).catch(ignoring(403, 404));
    return ON_TRAIN.includes(car?.status ?? "");
  }

  pusherOf(pull: forge.PullRequest): Promise<forge.Author | undefined> {
    return this.#discussion.pusherOf(pull);
  }

  /** GitLab cannot rename a branch. */
  isBaseRenamed(): Promise<boolean> {
    return Promise.resolve(false);
  }

  protected async postPullRequest(repo: forge.RepoPath, request: forge.NewPullRequest): Promise<forge.PullRequest> {
    const { branch, baseBranch, body } = request;
    const fields = {
      source_branch: branch,
      target_branch: baseBranch,
      title: answers.DRAFT.titleOf(request),
      description: body,
    };
    const path = `${projectPath({ repo })}/merge_requests`;
    return answers.toPullRequest(await this.http.write("POST", path, fields, mergeRequest));
  }

  async edit(pull: forge.PullRequest, changes: forge.Changes): Promise<void> {
    await this.#update(pull, { title: answers.DRAFT.titleAfter(pull, changes), description: changes.body });
  }

  async close(pull: forge.PullRequest): Promise<void> {
    await this.#update(pull, { state_event: "close" });
  }

  /** GitLab would make two labels of a name with a comma. */
  protected async addLabels(pull: forge.PullRequest, labels: string[]): Promise<string[]> {
    const add_labels = labels.filter((label) => !label.includes(",")).join(",");
    return add_labels ? (await this.#update(pull, { add_labels })).labels : [];
  }

  protected async removeLabel(pull: forge.PullRequest, label: string): Promise<void> {
    if (!label.includes(",")) await this.#update(pull, { remove_labels: label });
  }

  protected async addReviewer(pull: forge.PullRequest, login: string): Promise<void> {
    const id = await this.#requireUser(login);
    const present = reviewersOf(await this.http.get(pullPath(pull), mergeRequest));
    if (present.includes(id)) return;
    if (reviewersOf(await this.#update(pull, { reviewer_ids: [...present, id] })).includes(id)) return;
    throw new ForgeError("GitLab did not add them. They may lack access, or its plan may allow only one reviewer", 422);
  }

  protected async removeReviewer(pull: forge.PullRequest, login: string): Promise<void> {
    const id = await this.#requireUser(login);
    const present = reviewersOf(await this.http.get(pullPath(pull), mergeRequest));
    if (present.includes(id)) await this.#update(pull, { reviewer_ids: present.filter((other) => other !== id) });
  }

  /** REST has only a quick action for this. A note with nothing else in it is not kept. */
  protected async requestReview(pull: forge.PullRequest, login: string): Promise<void> {
    await this.#requireUser(login);
    await this.http.set("POST", `${pullPath(pull)}/notes`, { body: `/request_review @${login}` });
  }

  async #requireUser(login: string): Promise<number> {
    const id = await this.#userId(login);
    if (id === undefined) throw new ForgeError("there is no such user", 404);
    return id;
  }

  #update(pull: forge.PullRequest, fields: object): Promise<MergeRequest> {
    return this.http.set("PUT", pullPath(pull), fields, mergeRequest);
  }

  async getRules(pull: forge.PullRequest): Promise<forge.Rules> {
    return answers.toRules(await this.#project(pull));
  }

  /** Where there is a train, the plain merge would go around it. */
  protected async sendMerge(pull: forge.PullRequest, request: forge.MergeRequest): Promise<forge.MergeResult> {
    if (pull.blocked) return blocked(pull.blocked);
    const { methods, hasQueue } = await this.getRules(pull);
    const method = chooseMethod(methods, request);
    if (typeof method !== "string") return method;
    const fields = { sha: request.commit, squash: method === "squash" };
    // GitLab ignores `squash: false` in a merge. A train takes no wish about the branch but the merge request's own.
    if (!fields.squash || hasQueue) await this.#update(pull, { squash: fields.squash, remove_source_branch: true });
    try {
      if (hasQueue) return await this.http.write("POST", trainPath(pull), fields).then(() => QUEUED);
      const message = `${request.title}\n\n${request.message}`.trim();
      const merge = {
        ...fields,
        merge_commit_message: message,
        squash_commit_message: message,
        should_remove_source_branch: true,
      };
      const after = answers.toPullRequest(await this.http.write("PUT", `${pullPath(pull)}/merge`, merge, mergeRequest));
      if (after.state === "merged") return { merged: true, commit: after.mergeCommit };
      return blocked("GitLab has accepted the merge, but has not made it yet");
    } catch (error) {
      if (hasStatus(error, 409)) return { merged: false, why: "moved", message: error.reason };
      if (!hasStatus(error, 400, 401, 405, 406, 422)) throw error;
      // The refusal names no cause. 401 is also for a user who may not merge; a bad token fails this read too.
      const { detailed_merge_status: cause } = await this.http.get(pullPath(pull), mergeRequest);
      if (error.status === 401) return blocked(answers.mayNotMerge(pull.baseBranch));
      const why = cause === "need_rebase" ? "behind" : "blocked";
      return { merged: false, why, message: `${error.reason} (${cause})` };
    }
  }

  override async leaveQueue(pull: forge.PullRequest): Promise<void> {
    if (!await this.#isOnTrain(pull)) return;
    await this.http.set("POST", `${pullPath(pull)}/cancel_merge_when_pipeline_succeeds`).catch(ignoring(406));
    // GitLab also answers 201 when it could not cancel.
    if (await this.#isOnTrain(pull)) throw this.http.error(`has kept ${pull.repo}!${pull.number} on its train`, 409);
  }

  async listChecks(pull: forge.PullRequest): Promise<forge.Check[]> {
    const read = this.#justRead.get(pull);
    this.#justRead.delete(pull);
    const { head_pipeline: pipeline } = read ?? await this.http.get(pullPath(pull), mergeRequest);
    if (!pipeline || !await this.#pipelines.isOfHead(pull, pipeline)) return [];
    return await this.#pipelines.checksOf(pull, pipeline, read?.quick);
  }

  async listCommitChecks(repo: forge.RepoPath, commit: string): Promise<forge.Check[]> {
    const { last_pipeline: pipeline } = await this.#pipelines.getCommit({ repo }, commit);
    return pipeline ? await this.#pipelines.checksOf({ repo }, pipeline) : [];
  }

  async parentOf(repo: forge.RepoPath, commit: string): Promise<string | undefined> {
    return (await this.#pipelines.getCommit({ repo }, commit)).parent_ids[0];
  }

  override rerun(repo: forge.RepoPath, checks: forge.Check[]): Promise<forge.Rerun> {
    return this.#pipelines.rerun({ repo }, checks);
  }

  readLog(where: forge.RepoRef, check: forge.Check): Promise<string | undefined> {
    return this.#pipelines.readLog(where, check);
  }

  listReviews(pull: forge.PullRequest): Promise<forge.Review[]> {
    return this.#discussion.listReviews(pull);
  }

  listLineComments(pull: forge.PullRequest, review: forge.Review): Promise<forge.LineComment[]> {
    return this.#discussion.listLineComments(pull, review);
  }

  listReviewComments(pull: forge.PullRequest): Promise<forge.ReviewComment[]> {
    return this.#discussion.listReviewComments(pull);
  }

  listAwaitedReviewers(pull: forge.PullRequest): Promise<string[]> {
    return this.#discussion.listAwaitedReviewers(pull);
  }

  listComments(pull: forge.PullRequest): Promise<forge.Comment[]> {
    return this.#discussion.listComments(pull);
  }

  protected async postComment(pull: forge.PullRequest, body: string): Promise<void> {
    await this.http.write("POST", `${pullPath(pull)}/notes`, { body });
  }
}

function reviewersOf({ reviewers }: MergeRequest): number[] {
  return reviewers?.map(({ id }) => id) ?? [];
}
