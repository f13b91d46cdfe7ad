// What the clients of all forges do in the same way, above all making a write happen only once.
import { KeyedMutex } from "../util/waiting.ts";
import { ForgeError, ForgeTimeout, hasStatus, PullRequestGone } from "./error.ts";
import type * as forge from "./forge.ts";
import { type Api, type Connection, Http, TIMING } from "./http.ts";

/** How many times helix waits for a forge to finish looking for conflicts. */
export const MAX_RECHECKS = 3;

export const QUEUED: forge.MergeResult = { merged: false, why: "queued", message: "It is in the merge queue" };

/** Remembers what each key's lookup gave. A lookup that fails is forgotten. */
export function memoize<T>(lookUp: (key: string) => Promise<T>): (key?: string) => Promise<T> {
  const answers = new Map<string, Promise<T>>();
  return (key = "") => {
    const answer = answers.get(key) ?? lookUp(key).catch((error) => {
      answers.delete(key);
      throw error;
    });
    answers.set(key, answer);
    return answer;
  };
}

/** Compares logins, or labels, as forges do. */
export function isSameName(a: string, b: string): boolean {
  return a.toLowerCase() === b.toLowerCase();
}

/** Sorts by path, and drops repeats, which appear when a repository is made between two pages. */
export function sortRepositories(repositories: forge.Repository[]): forge.Repository[] {
  const byPath = new Map(repositories.map((repository) => [repository.path, repository]));
  return [...byPath.keys()].sort().map((path) => byPath.get(path)!);
}

/**
 * Returns a pull request's `activity`, once a further change would be sure to move its time of update.
 * `resolutionMs` is how long after one change a second may leave that time as it is.
 */
export function activityOf(updatedAt: string, counts: number[], now: number, resolutionMs = 1000): string | undefined {
  return now - Date.parse(updatedAt) > resolutionMs ? [updatedAt, ...counts].join(" ") : undefined;
}

export function blocked(message: string): forge.MergeResult {
  return { merged: false, why: "blocked", message };
}

/** Returns the method that was asked for or else the default, or the refusal if that is not allowed. */
export function chooseMethod(
  allowed: forge.MergeMethod[],
  { method = allowed[0] }: forge.MergeRequest,
): forge.MergeMethod | forge.MergeResult {
  return method && allowed.includes(method) ? method : notAllowed(method);
}

export function notAllowed(method?: forge.MergeMethod): forge.MergeResult {
  return blocked(`The repository does not allow ${method ? `the method ${method}` : "any merge method"}`);
}

/**
 * Returns the commit that a branch had at some time, given its pushes, oldest first. It is undefined if a push came at
 * that very time, or within `doubtMs` before it, since either may then have been first.
 */
export function commitAt(pushes: { commit: string; at: string }[], time: string, doubtMs = 0): string | undefined {
  const last = pushes.findLast(({ at }) => Date.parse(at) <= Date.parse(time));
  return last && Date.parse(time) - Date.parse(last.at) > doubtMs ? last.commit : undefined;
}

export abstract class Client implements forge.Forge {
  readonly #merges = new KeyedMutex<forge.RepoPath>();
  protected readonly http: Http;
  readonly account: () => Promise<string> = memoize(() =>
    this.fetchAccount().catch((error) => {
      // Every forge has this route, so what answered is not the API.
      if (!hasStatus(error, 404)) throw error;
      throw new ForgeError(`${error.message.replace(/\.$/, "")}. Check the forge's api and url`, 404, error.reason);
    })
  );

  constructor(protected readonly connection: Connection, api: Api) {
    this.http = new Http(connection, api);
  }

  abstract listRepositories(owner: string): Promise<forge.Repository[]>;
  abstract getRepository(ref: forge.RepoRef): Promise<forge.RepoState | undefined>;
  abstract canWrite(repo: forge.RepoPath, login: string): Promise<boolean>;
  abstract findPullRequests(repo: forge.RepoPath, branch: string): Promise<forge.PullRequest[]>;
  abstract readPullRequest(ref: forge.PullRef, options?: forge.ReadOptions): Promise<forge.PullRequest>;
  abstract pusherOf(pull: forge.PullRequest): Promise<forge.Author | undefined>;
  abstract isBaseRenamed(pull: forge.PullRequest, oldName: string): Promise<boolean>;
  abstract edit(pull: forge.PullRequest, changes: forge.Changes): Promise<void>;
  abstract close(pull: forge.PullRequest): Promise<void>;
  abstract getRules(pull: forge.PullRequest): Promise<forge.Rules>;
  abstract listChecks(pull: forge.PullRequest): Promise<forge.Check[]>;
  abstract listCommitChecks(repo: forge.RepoPath, commit: string, options?: forge.ReadOptions): Promise<forge.Check[]>;
  abstract parentOf(repo: forge.RepoPath, commit: string): Promise<string | undefined>;
  abstract readLog(where: forge.RepoRef, check: forge.Check): Promise<string | undefined>;
  abstract listReviews(pull: forge.PullRequest): Promise<forge.Review[]>;
  abstract listLineComments(pull: forge.PullRequest, review: forge.Review): Promise<forge.LineComment[]>;
  abstract listReviewComments(pull: forge.PullRequest): Promise<forge.ReviewComment[]>;
  abstract listAwaitedReviewers(pull: forge.PullRequest): Promise<string[]>;
  abstract listComments(pull: forge.PullRequest): Promise<forge.Comment[]>;

  protected abstract fetchAccount(): Promise<string>;
  protected abstract postPullRequest(repo: forge.RepoPath, request: forge.NewPullRequest): Promise<forge.PullRequest>;
  protected abstract postComment(pull: forge.PullRequest, body: string): Promise<void>;
  /** Returns the labels that the pull request has afterwards. */
  protected abstract addLabels(pull: forge.PullRequest, labels: string[]): Promise<string[]>;
  protected abstract removeLabel(pull: forge.PullRequest, label: string): Promise<void>;
  protected abstract addReviewer(pull: forge.PullRequest, login: string): Promise<void>;
  protected abstract removeReviewer(pull: forge.PullRequest, login: string): Promise<void>;
  /** Asks for a review, also of someone who has given one. */
  protected abstract requestReview(pull: forge.PullRequest, login: string): Promise<void>;
  /** Merges a pull request that has just been read, and was open at the judged commit. */
  protected abstract sendMerge(pull: forge.PullRequest, request: forge.MergeRequest): Promise<forge.MergeResult>;
  /** Deletes the branch of a merged pull request, on a forge that does not do so as part of the merge. */
  protected deleteBranch?(pull: forge.PullRequest): Promise<void>;

  /** Returns the pull request as it is now. */
  protected readForMerge(pull: forge.PullRequest): Promise<forge.PullRequest> {
    return this.readPullRequest(pull);
  }

  protected async presentPath(ref: forge.PullRef): Promise<forge.RepoPath> {
    const found = await this.getRepository(ref);
    if (!found) throw new PullRequestGone(ref);
    return found.repo;
  }

  protected cloneUrl(repo: forge.RepoPath): string {
    return `${this.connection.url}/${repo}.git`;
  }

  // These three are for a forge that has no such thing.
  async prefetch(_pulls: forge.PullRef[]): Promise<void> {}

  async leaveQueue(_pull: forge.PullRequest): Promise<void> {}

  rerun(_repo: forge.RepoPath, _checks: forge.Check[]): Promise<forge.Rerun> {
    return Promise.resolve("unable");
  }

  openPullRequest(repo: forge.RepoPath, request: forge.NewPullRequest): Promise<forge.PullRequest> {
    const find = async () => (await this.findPullRequests(repo, request.branch)).find(({ state }) => state === "open");
    const post = () =>
      this.postPullRequest(repo, request).catch(async (error) => {
        // These are how forges refuse a second pull request from one branch.
        const existing = hasStatus(error, 409, 422) && await find();
        if (existing) return existing;
        throw error;
      });
    return this.#writeOnce(post, find);
  }

  async comment(pull: forge.PullRequest, body: string): Promise<void> {
    const account = await this.account();
    const normalize = (text: string): string => text.replaceAll("\r", "").trim();
    const isCopy = (comment: forge.Comment): boolean =>
      isSameName(comment.author.login, account) && normalize(comment.body) === normalize(body);
    // An earlier comment may have the same words, so only a new one shows that this one arrived.
    const earlier = new Set((await this.listComments(pull)).map(({ id }) => id));
    await this.#writeOnce<unknown>(
      () => this.postComment(pull, body),
      async () => (await this.listComments(pull)).find((comment) => isCopy(comment) && !earlier.has(comment.id)),
    );
  }

  async assign(pull: forge.PullRequest, wanted: forge.Assignment): Promise<string[]> {
    const warnings: string[] = [];
    if (wanted.labels.length) {
      const present = await this.addLabels(pull, wanted.labels).catch(refusalOf);
      const isRefused = typeof present === "string";
      for (const label of wanted.labels.filter((label) => isRefused || !present.some((it) => isSameName(it, label)))) {
        warnings.push(
          `Could not add the label "${label}": ${isRefused ? present : "the repository has no such label"}`,
        );
      }
    }
    return [...warnings, ...await warningsOf(wanted.reviewers, askFor, (login) => this.addReviewer(pull, login))];
  }

  async unassign(pull: forge.PullRequest, { labels, reviewers }: forge.Assignment): Promise<string[]> {
    return [
      ...await warningsOf(labels, (label) => `remove the label "${label}"`, (label) => this.removeLabel(pull, label)),
      ...await warningsOf(reviewers, (login) => `remove ${login}`, (login) => this.removeReviewer(pull, login)),
    ];
  }

  askAgain(pull: forge.PullRequest, logins: string[]): Promise<string[]> {
    return warningsOf(logins, askFor, (login) => this.requestReview(pull, login));
  }

  async awaitMergeability(pull: forge.PullRequest): Promise<forge.PullRequest> {
    for (let rechecks = 0; rechecks < MAX_RECHECKS; rechecks++) {
      if (pull.mergeability !== "unknown" || pull.state !== "open") break;
      await this.http.sleep(TIMING.recheckMs);
      pull = await this.readPullRequest(pull);
    }
    return pull;
  }

  /** A repository's merges go one at a time, since each moves the base, and a forge refuses those that race with it. */
  merge(pull: forge.PullRequest, request: forge.MergeRequest): Promise<forge.MergeResult> {
    return this.#merges.run(pull.repo, () => this.#mergeAndDelete(pull, request));
  }

  async #mergeAndDelete(judged: forge.PullRequest, request: forge.MergeRequest): Promise<forge.MergeResult> {
    const first = await this.readForMerge(judged);
    const pull = resultWithoutAsking(first, judged, request) ? first : await this.awaitMergeability(first);
    const result = resultWithoutAsking(pull, judged, request) ?? await this.#mergeOnce(pull, request);
    if (!result.merged) return result;
    const failure = await this.deleteBranch?.(pull).catch((error) => {
      if (error instanceof ForgeError) return error.reason;
      throw error;
    });
    return failure ? { ...result, warning: `Could not delete the branch ${pull.branch}: ${failure}` } : result;
  }

  async #mergeOnce(pull: forge.PullRequest, request: forge.MergeRequest): Promise<forge.MergeResult> {
    const look = async () => resultWithoutAsking(await this.readPullRequest(pull), pull, request);
    const result = await this.#writeOnce(() => this.sendMerge(pull, request), look);
    // A refusal may be for a push that has just come, or for a repeat: `fetch` sends a PUT again if its connection drops.
    return !result.merged && result.why === "blocked" ? await look() ?? result : result;
  }

  /** Makes a write that must not happen twice. After a failure that leaves it unclear, `look` tells if it happened. */
  async #writeOnce<T>(write: () => Promise<T>, look: () => Promise<T | undefined>): Promise<T> {
    for (let tries = 0;; tries++) {
      try {
        return await write();
      } catch (error) {
        if (!(error instanceof ForgeError && error.isTransient)) throw error;
        const delay = error instanceof ForgeTimeout ? undefined : TIMING.retryDelaysMs[tries];
        await this.http.sleep(delay ?? 0);
        const done = await look();
        if (done !== undefined) return done;
        if (delay === undefined) throw error;
      }
    }
  }
}

function resultWithoutAsking(
  pull: forge.PullRequest,
  judged: forge.PullRequest,
  { commit }: forge.MergeRequest,
): forge.MergeResult | undefined {
  if (pull.state === "merged") return { merged: true, commit: pull.mergeCommit };
  if (pull.state === "closed") return blocked("It is closed");
  if (pull.head !== commit) return { merged: false, why: "moved", message: "Its branch has a newer commit" };
  if (pull.baseBranch !== judged.baseBranch) return { merged: false, why: "moved", message: "It has another base" };
  if (pull.queue?.is === "queued") return QUEUED;
  if (pull.draft) return blocked("It is a draft");
  if (pull.mergeability === "conflicts") return blocked("It conflicts with its base");
  if (pull.mergeability === "behind") {
    return { merged: false, why: "behind", message: "Its branch must be up to date with its base" };
  }
}

/** Does something for each name, one at a time, since a forge refuses them all for one that is wrong. */
async function warningsOf(
  names: string[],
  what: (name: string) => string,
  act: (name: string) => Promise<void>,
): Promise<string[]> {
  const warnings: string[] = [];
  for (const name of names) {
    const refusal = await act(name).catch(refusalOf);
    if (refusal) warnings.push(`Could not ${what(name)}: ${refusal}`);
  }
  return warnings;
}

function askFor(login: string): string {
  return `ask ${login} for a review`;
}

/** Returns the forge's words for refusing a request. Any other failure is thrown again, since a repeat may work. */
function refusalOf(error: unknown): string {
  if (hasStatus(error, 400, 403, 404, 409, 422)) return error.reason || error.message;
  throw error;
}
