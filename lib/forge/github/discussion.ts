// What people have said and done on a pull request on GitHub: reviews, comments and pushes.
import * as z from "zod";
import { commitAt, memoize } from "../client.ts";
import { ignoring } from "../error.ts";
import type * as forge from "../forge.ts";
import { pullPath } from "../github-style.ts";
import { type Http, route } from "../http.ts";
import { toAuthor, whole } from "./fields.ts";
import { COMMENT, comment, headOf, type RawPull, REVIEW, review } from "./pull.ts";
import type { Reader } from "./reader.ts";
import * as rest from "./rest.ts";

type RawReview = z.infer<typeof review>;

export class Discussion {
  /** What reviews have told of their authors, by repository and login. */
  readonly #canPush = new Map<string, boolean>();
  readonly #permission = memoize((path) =>
    this.http.get(path, z.object({ permission: z.string() })).catch(ignoring(404))
  );

  constructor(private readonly http: Http, private readonly reader: Reader) {}

  async canWrite(repo: forge.RepoPath, login: string): Promise<boolean> {
    const known = this.#canPush.get(`${repo} ${login}`);
    if (known !== undefined) return known;
    const answer = await this.#permission(route`repos/${repo}/collaborators/${login}/permission`);
    return answer?.permission === "admin" || answer?.permission === "write";
  }

  /** After a push, GitHub may point an earlier approval at the new head, so the commit that it names is checked. */
  async listReviews(pull: forge.PullRequest): Promise<forge.Review[]> {
    const snapshot = this.reader.take(pull, "reviews")?.value;
    const early = whole(snapshot?.reviews);
    const pushes = memoize(() => this.#pushes(pull));
    const commitOf = async ({ commit, submittedAt }: RawReview): Promise<string | undefined> => {
      if (!commit || !submittedAt) return undefined;
      if (early && snapshot && wasHeadBefore(snapshot, commit.oid, submittedAt)) return commit.oid;
      const all = (await pushes()).map(({ after, timestamp }) => ({ commit: after, at: timestamp }));
      const lastPush = all.findLast((push) => push.commit === commit.oid);
      if (!lastPush) return undefined;
      return isBefore(lastPush.at, submittedAt) ? commit.oid : commitAt(all, submittedAt);
    };
    const found: forge.Review[] = [];
    for (const raw of await this.#reviews(pull, early)) {
      if (raw.state === "APPROVED") found.push({ ...textOf(raw), verdict: "approved", commit: await commitOf(raw) });
      if (raw.state === "CHANGES_REQUESTED") found.push({ ...textOf(raw), verdict: "changes_requested" });
    }
    return found;
  }

  /** The list of one review's comments gives places in the diff, and only the list of all gives lines. */
  async listLineComments(pull: forge.PullRequest, { id }: forge.Review): Promise<forge.LineComment[]> {
    const all = await this.#lineComments(pull);
    return all.filter((raw) => String(raw.pull_request_review_id) === id).map(rest.toLineComment);
  }

  async listReviewComments(pull: forge.PullRequest): Promise<forge.ReviewComment[]> {
    const snapshot = this.reader.take(pull, "review comments")?.value;
    const reviews = await this.#reviews(pull, whole(snapshot?.reviews));
    const lines = snapshot?.reviewThreads.totalCount === 0 ? [] : await this.#lineComments(pull);
    const linesOf = Map.groupBy(lines, (raw) => String(raw.pull_request_review_id));
    return reviews.filter(({ state }) => state === "COMMENTED" || state === "APPROVED").flatMap((raw) => [
      ...raw.body ? [{ ...textOf(raw), id: `review/${raw.fullDatabaseId}` }] : [],
      ...(linesOf.get(raw.fullDatabaseId) ?? []).map((line) => ({
        ...rest.toLineComment(line),
        id: `line/${line.id}`,
        author: rest.toAuthor(line.user),
        at: line.created_at,
      })),
    ]);
  }

  async listAwaitedReviewers(pull: forge.PullRequest): Promise<string[]> {
    const requests = whole(this.reader.take(pull, "awaited")?.value.reviewRequests);
    const logins = requests?.map(({ requestedReviewer }) => requestedReviewer?.login);
    if (logins?.every((login) => login !== undefined)) return logins;
    const schema = z.object({ users: z.array(rest.user), teams: z.array(z.object({ slug: z.string() })) });
    const { users, teams } = await this.http.get(`${pullPath(pull)}/requested_reviewers`, schema);
    return [...users.map(({ login }) => login), ...teams.map(({ slug }) => `${pull.repo.split("/")[0]}/${slug}`)];
  }

  async listComments(pull: forge.PullRequest): Promise<forge.Comment[]> {
    const early = whole(this.reader.take(pull, "comments")?.value.comments);
    return (early ?? await this.reader.list(pull, "comments", COMMENT, comment)).map(toComment);
  }

  async pusherOf(pull: forge.PullRequest): Promise<forge.Author | undefined> {
    const push = (await this.#pushes(pull)).findLast(({ after }) => after === pull.head);
    return push?.actor ? rest.toAuthor(push.actor) : undefined;
  }

  async #reviews(pull: forge.PullRequest, early?: RawReview[]): Promise<RawReview[]> {
    const all = early ?? await this.reader.list(pull, "reviews", REVIEW, review);
    for (const raw of all) {
      this.#canPush.set(`${pull.repo} ${toAuthor(raw.author).login}`, raw.authorCanPushToRepository);
    }
    // They come in the order in which they were begun.
    return all.toSorted((a, b) => Date.parse(textOf(a).at) - Date.parse(textOf(b).at));
  }

  #lineComments(pull: forge.PullRequest): Promise<z.infer<typeof rest.lineComment>[]> {
    return this.http.list(`${pullPath(pull)}/comments`, rest.lineComment);
  }

  /** Returns the last hundred, oldest first. */
  async #pushes({ repo, branch }: forge.PullRequest): Promise<z.infer<typeof rest.push>[]> {
    const path = route`repos/${repo}/activity?ref=refs/heads/${branch}&per_page=100`;
    return (await this.http.get(path, z.array(rest.push))).reverse();
  }
}

/** Tells from a snapshot alone that a commit was on the branch before a time: it always was, or its checks had begun. */
function wasHeadBefore(raw: RawPull, commit: string, time: string): boolean {
  const head = headOf(raw);
  if (head?.oid !== commit || raw.forcePushes.nodes.length) return false;
  return raw.commits.totalCount === 1 ||
    head.checkSuites.nodes.some(({ branch, createdAt }) =>
      branch?.name === raw.headRefName && isBefore(createdAt, time)
    );
}

function isBefore(earlier: string, later: string): boolean {
  return Date.parse(earlier) < Date.parse(later);
}

function toComment({ fullDatabaseId, author, body, createdAt }: z.infer<typeof comment>): forge.Comment {
  return { id: fullDatabaseId, author: toAuthor(author), body, at: createdAt };
}

function textOf(raw: RawReview): forge.Comment {
  return toComment({ ...raw, createdAt: raw.submittedAt ?? raw.createdAt });
}
