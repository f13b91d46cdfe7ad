// The client for GitHub and GitHub Enterprise. It reads pull requests through GraphQL, and mostly writes through REST.
import * as z from "zod";
import { isSameName, sortRepositories } from "../client.ts";
import { ForgeError, hasStatus, ignoring } from "../error.ts";
import type * as forge from "../forge.ts";
import { GitHubStyleClient, issuePath, pullPath, reviewersOf } from "../github-style.ts";
import { type Connection, route, segment, withoutLog } from "../http.ts";
import { excerptOf } from "../log.ts";
import { apiOf } from "./api.ts";
import { assignAtOnce } from "./assign.ts";
import { checksIfWhole } from "./checks.ts";
import { Discussion } from "./discussion.ts";
import { GraphQl } from "./graphql.ts";
import { Merger } from "./merger.ts";
import { headOf, toRules } from "./pull.ts";
import { Reader } from "./reader.ts";
import { getRepository, listActive, requireWholeInstallation } from "./repositories.ts";
import * as rest from "./rest.ts";

const TO_DRAFT = `mutation ToDraft($id: ID!) {
  convertPullRequestToDraft(input: { pullRequestId: $id }) { clientMutationId }
}`;
const TO_READY = `mutation ToReady($id: ID!) {
  markPullRequestReadyForReview(input: { pullRequestId: $id }) { clientMutationId }
}`;

export class GitHub extends GitHubStyleClient {
  readonly #graphql = new GraphQl(this.http);
  readonly #reader = new Reader(this.#graphql, this.account);
  readonly #discussion = new Discussion(this.http, this.#reader);
  readonly #merger = new Merger(this.http, this.#graphql, this.#reader);

  constructor(connection: Connection) {
    super(connection, apiOf(connection.url));
  }

  protected async fetchAccount(): Promise<string> {
    const { credentials } = this.connection;
    if (credentials.appLogin) return await credentials.appLogin(this.connection);
    const own = await this.http.get("user", rest.user).catch(ignoring(403));
    if (own) return own.login;
    // An App's token, such as that of Actions, is no user's. Only GraphQL tells its login.
    const schema = z.object({ viewer: z.object({ login: z.string() }) });
    return (await this.#graphql.get({ text: "query Account { viewer { login } }" }, schema)).value.viewer.login;
  }

  async listRepositories(owner: string): Promise<forge.Repository[]> {
    if ((await this.account()).endsWith("[bot]")) await requireWholeInstallation(this.http, owner);
    const active = await listActive(this.http, owner);
    return sortRepositories(
      active.map(({ full_name: path, topics }) => ({ path, cloneUrl: this.cloneUrl(path), topics })),
    );
  }

  getRepository(ref: forge.RepoRef): Promise<forge.RepoState | undefined> {
    return getRepository(this.http, ref);
  }

  canWrite(repo: forge.RepoPath, login: string): Promise<boolean> {
    return this.#discussion.canWrite(repo, login);
  }

  async findPullRequests(repo: forge.RepoPath, branch: string): Promise<forge.PullRequest[]> {
    const account = await this.account();
    const path = route`repos/${repo}/pulls?state=all&head=${repo.split("/")[0] ?? ""}:${branch}`;
    return (await this.http.list(path, rest.pull)).map(rest.toPullRequest)
      .filter((pull) => pull.author === account && pull.branch === branch && !pull.isFromFork)
      .sort((a, b) => b.number - a.number);
  }

  override async prefetch(pulls: forge.PullRef[]): Promise<void> {
    const { appLogin } = this.connection.credentials;
    const byToken = Map.groupBy(pulls, ({ repo }) => appLogin && repo.split("/")[0]);
    for (const some of byToken.values()) await this.#reader.prefetch(some);
  }

  async readPullRequest(ref: forge.PullRef, options?: forge.ReadOptions): Promise<forge.PullRequest> {
    const repo = ref.repoId && !ref.nodeId ? await this.presentPath(ref) : ref.repo;
    return await this.#reader.read({ ...ref, repo }, options);
  }

  pusherOf(pull: forge.PullRequest): Promise<forge.Author | undefined> {
    return this.#discussion.pusherOf(pull);
  }

  /** A branch's old name redirects to it. */
  async isBaseRenamed({ repo, baseBranch }: forge.PullRequest, oldName: string): Promise<boolean> {
    const branch = await this.http.get(route`repos/${repo}/branches/${oldName}`, z.object({ name: z.string() }))
      .catch(ignoring(404));
    return branch?.name === baseBranch;
  }

  protected async postPullRequest(repo: forge.RepoPath, request: forge.NewPullRequest): Promise<forge.PullRequest> {
    const { branch: head, baseBranch: base, title, body, draft } = request;
    const fields = { head, base, title, body, draft };
    return rest.toPullRequest(await this.http.write("POST", route`repos/${repo}/pulls`, fields, rest.pull));
  }

  async edit(pull: forge.PullRequest, { title, body, draft }: forge.Changes): Promise<void> {
    if (title !== undefined || body !== undefined) await this.http.set("PATCH", pullPath(pull), { title, body });
    if (draft === undefined) return;
    const operation = { text: draft ? TO_DRAFT : TO_READY, variables: { id: pull.nodeId }, repo: pull.repo };
    await this.#graphql.get(operation, z.unknown());
  }

  /** If anything is refused, each is set alone, which tells what it was. */
  override async assign(pull: forge.PullRequest, wanted: forge.Assignment): Promise<string[]> {
    const { labels, reviewers } = wanted;
    const refused = ignoring(403, 404, 422);
    const hasBoth = labels.length > 0 && reviewers.length > 0;
    if (hasBoth && await assignAtOnce(this.#graphql, pull, wanted).catch(refused)) return [];
    const areAsked = reviewers.length > 1 && await this.#ask(pull, reviewers).catch(refused);
    return await super.assign(pull, { labels, reviewers: areAsked ? [] : reviewers });
  }

  protected async addReviewer(pull: forge.PullRequest, login: string): Promise<void> {
    if (!await this.#ask(pull, [login])) throw new ForgeError("GitHub did not add them", 422);
  }

  /** Returns whether all the people among them were asked. */
  async #ask(pull: forge.PullRequest, names: string[]): Promise<boolean> {
    const body = reviewersOf(names);
    const schema = z.object({ requested_reviewers: z.array(rest.user).nullish() });
    const { requested_reviewers } = await this.http.set("POST", `${pullPath(pull)}/requested_reviewers`, body, schema);
    return body.reviewers.every((name) => requested_reviewers?.some(({ login }) => isSameName(login, name)));
  }

  protected async removeLabel(pull: forge.PullRequest, label: string): Promise<void> {
    await this.http.set("DELETE", `${issuePath(pull)}/labels/${segment(label)}`).catch(ignoring(404));
  }

  async getRules(pull: forge.PullRequest): Promise<forge.Rules> {
    return toRules((this.#reader.take(pull, "rules") ?? await this.#reader.snapshot(pull)).value);
  }

  protected override async readForMerge(pull: forge.PullRequest): Promise<forge.PullRequest> {
    return this.#reader.take(pull, "merge") ? pull : await this.readPullRequest(pull);
  }

  protected sendMerge(pull: forge.PullRequest, request: forge.MergeRequest): Promise<forge.MergeResult> {
    return this.#merger.merge(pull, request);
  }

  protected override deleteBranch(pull: forge.PullRequest): Promise<void> {
    return this.#merger.deleteBranch(pull);
  }

  override leaveQueue(pull: forge.PullRequest): Promise<void> {
    return this.#merger.leaveQueue(pull);
  }

  async listChecks(pull: forge.PullRequest): Promise<forge.Check[]> {
    const raw = this.#reader.take(pull, "checks")?.value;
    const head = raw && headOf(raw);
    const early = head && checksIfWhole(head);
    return early ?? await this.listCommitChecks(pull.repo, pull.head);
  }

  listCommitChecks(repo: forge.RepoPath, commit: string, options?: forge.ReadOptions): Promise<forge.Check[]> {
    return this.#reader.commitChecks(repo, commit, options);
  }

  /** Another app's checks can be run again only by that app. */
  override async rerun(repo: forge.RepoPath, checks: forge.Check[]): Promise<forge.Rerun> {
    const runs = new Set(checks.flatMap(({ id }) => /^job\/\d+\/(\d+)$/.exec(id)?.[1] ?? []));
    const paths = [...runs].map((run) => route`repos/${repo}/actions/runs/${run}`);
    for (const path of paths) {
      const run = await this.http.get(path, z.object({ status: z.string().nullable() })).catch(ignoring(403, 404));
      if (run && run.status !== "completed") return "later";
    }
    let result: forge.Rerun = "unable";
    for (const path of paths) {
      try {
        await this.http.write("POST", `${path}/rerun-failed-jobs`, {});
        result = "started";
      } catch (error) {
        if (!hasStatus(error, 403, 404)) throw error;
      }
    }
    return result;
  }

  /** A check run that is no job has only what its app wrote in it. */
  async readLog({ repo }: forge.RepoRef, check: forge.Check): Promise<string | undefined> {
    const [kind, id = ""] = check.id.split("/");
    if (kind !== "job" && kind !== "run") return undefined;
    const log = kind === "job" && await this.http.log(route`repos/${repo}/actions/jobs/${id}/logs`);
    if (log) return log;
    const schema = z.object({ output: z.object({ summary: z.string().nullable(), text: z.string().nullable() }) });
    const run = await this.http.get(route`repos/${repo}/check-runs/${id}`, schema).catch(withoutLog);
    return await excerptOf([[run?.output.summary, run?.output.text].filter(Boolean).join("\n\n")]) || undefined;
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
}
