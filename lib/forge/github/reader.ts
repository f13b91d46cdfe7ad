// Reads pull requests and checks through GraphQL, many at once where it can, and keeps what came with each.
import * as z from "zod";
import { ForgeError, ForgeTimeout, hasStatus, ignoring, PullRequestGone } from "../error.ts";
import type * as forge from "../forge.ts";
import type { Answer } from "../http.ts";
import { CHECKS, CHECKS_VARIABLES, checksIfWhole, checksOf, type CommitChecks, commitChecks } from "./checks.ts";
import { type Page, PAGE_INFO, pageOf } from "./fields.ts";
import { type GraphQl, ownerAndName } from "./graphql.ts";
import { headOf, PULL, pull as pullSchema, PULL_VARIABLES, type RawPull, toPullRequest } from "./pull.ts";

/** GitHub ends a query after ten seconds, so a batch that fails is tried again at half the size. */
const BATCH_SIZE = 50;
const MIN_BATCH_SIZE = 10;
const MAX_PAGES = 100;
const PREFETCH_LASTS_MS = 10 * 60_000;

const IN_REPO = "$owner: String!, $name: String!";
const PULLS = `query Pulls($ids: [ID!]!, ${PULL_VARIABLES}) { nodes(ids: $ids) { ...Pull } } ${PULL}`;
const PULL_BY_ID = `query Pull($id: ID!, ${PULL_VARIABLES}) { node(id: $id) { ...Pull } } ${PULL}`;
const PULL_BY_NUMBER = `query Pull(${IN_REPO}, $number: Int!, ${PULL_VARIABLES}) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) { ...Pull } }
} ${PULL}`;
const COMMITS = `query Commits($ids: [ID!]!, ${CHECKS_VARIABLES}) {
  nodes(ids: $ids) { ...Checks ... on Commit { repository { nameWithOwner } } }
} ${CHECKS}`;
const COMMIT = `query Checks(${IN_REPO}, $commit: GitObjectID!, ${CHECKS_VARIABLES}) {
  repository(owner: $owner, name: $name) { object(oid: $commit) { ...Checks } }
} ${CHECKS}`;

const commitInRepo = commitChecks.extend({ repository: z.object({ nameWithOwner: z.string() }) });

export interface Snapshot extends Answer<RawPull> {
  /** By `performance.now()`. */
  readAt: number;
}

/** What is asked about a pull request. The first time for each, the answer comes from its snapshot. */
type Question = "checks" | "rules" | "reviews" | "review comments" | "awaited" | "comments" | "merge";

export class Reader {
  readonly #prefetched = new Map<string, Snapshot>();
  /** By repository and commit. */
  readonly #prefetchedChecks = new Map<string, { checks?: forge.Check[]; readAt: number }>();
  readonly #snapshots = new WeakMap<forge.PullRequest, { snapshot: Snapshot; asked: Set<Question> }>();

  constructor(private readonly graphql: GraphQl, private readonly account: () => Promise<string>) {}

  /** One token must be able to read them all. */
  async prefetch(refs: forge.PullRef[]): Promise<void> {
    const repo = refs[0]?.repo;
    const redBases = new Set<string>();
    const ids = refs.flatMap(({ nodeId }) => nodeId ?? []);
    for await (const { value, time } of this.#inBatches(PULLS, ids, repo, pullSchema)) {
      const { id, state, repository, mergeCommit, baseRef } = value;
      const head = headOf(value);
      this.#prefetched.set(id, { value, time, readAt: performance.now() });
      if (mergeCommit && "checkSuites" in mergeCommit) this.#keepChecks(repository.nameWithOwner, mergeCommit);
      const isRed = state === "open" && head && checksOf([head]).some(({ state }) => state === "failed");
      if (isRed && baseRef?.target) redBases.add(baseRef.target.id);
    }
    for await (const { value } of this.#inBatches(COMMITS, [...redBases], repo, commitInRepo)) {
      this.#keepChecks(value.repository.nameWithOwner, value);
    }
  }

  async *#inBatches<T>(
    text: string,
    ids: string[],
    repo: string | undefined,
    node: z.ZodType<T>,
  ): AsyncGenerator<Answer<T>> {
    for (let done = 0, size = BATCH_SIZE; done < ids.length && size >= MIN_BATCH_SIZE;) {
      const variables = { ids: ids.slice(done, done + size) };
      try {
        const { value, time } = await this.graphql.nodes({ text, variables, repo }, node);
        yield* value.map((value) => ({ value, time }));
        done += size;
      } catch (error) {
        if (!(error instanceof ForgeError)) throw error;
        if (!error.isTransient || error instanceof ForgeTimeout || variables.ids.length < MIN_BATCH_SIZE) return;
        size >>= 1;
      }
    }
  }

  #keepChecks(repo: forge.RepoPath, commit: CommitChecks): void {
    this.#prefetchedChecks.set(`${repo} ${commit.oid}`, { checks: checksIfWhole(commit), readAt: performance.now() });
  }

  async read(ref: forge.PullRef, { quick }: forge.ReadOptions = {}): Promise<forge.PullRequest> {
    const prefetched = this.#prefetched.get(ref.nodeId ?? "");
    this.#prefetched.delete(ref.nodeId ?? "");
    const snapshot = quick && prefetched && isRecent(prefetched) ? prefetched : await this.snapshot(ref);
    const pull = toPullRequest(snapshot.value, snapshot.time, await this.account());
    this.#snapshots.set(pull, { snapshot, asked: new Set(quick ? ["merge"] : []) });
    return pull;
  }

  /** A token that may not read checks can do all else, so it fails only when they are asked for. */
  async snapshot(ref: forge.PullRef): Promise<Snapshot> {
    const { repo, number, nodeId } = ref;
    const byId = z.object({ node: pullSchema }).transform(({ node }) => node);
    const byNumber = z.object({ repository: z.object({ pullRequest: pullSchema }) })
      .transform(({ repository }) => repository.pullRequest);
    const read = (withChecks: boolean): Promise<Answer<RawPull>> => {
      if (nodeId) return this.graphql.get({ text: PULL_BY_ID, variables: { id: nodeId, withChecks }, repo }, byId);
      const variables = { ...ownerAndName(repo), number, withChecks };
      return this.graphql.get({ text: PULL_BY_NUMBER, variables, repo }, byNumber);
    };
    const answer = await read(true).catch((error) => hasStatus(error, 403) ? read(false) : Promise.reject(error))
      .catch(ignoring(404));
    if (!answer) throw new PullRequestGone(ref);
    return { ...answer, readAt: performance.now() };
  }

  /** Returns what came with the pull request, unless this question has had it. */
  take(pull: forge.PullRequest, question: Question): Snapshot | undefined {
    const { snapshot, asked } = this.#snapshots.get(pull) ?? {};
    if (!asked || asked.has(question)) return undefined;
    asked.add(question);
    return snapshot;
  }

  /** Returns what came with the pull request, for facts that it does not matter to have afresh. */
  async peek(pull: forge.PullRequest): Promise<Snapshot> {
    return this.#snapshots.get(pull)?.snapshot ?? await this.snapshot(pull);
  }

  async commitChecks(repo: forge.RepoPath, commit: string, options?: forge.ReadOptions): Promise<forge.Check[]> {
    const key = `${repo} ${commit}`;
    const prefetched = this.#prefetchedChecks.get(key);
    if (options?.quick && prefetched?.checks && isRecent(prefetched)) return prefetched.checks;
    this.#prefetchedChecks.delete(key);

    const schema = z.object({ repository: z.object({ object: commitChecks.nullable() }) });
    const pages: CommitChecks[] = [];
    for (let afterContext, afterSuite; pages.length < MAX_PAGES;) {
      const variables: object = { ...ownerAndName(repo), commit, afterContext, afterSuite };
      const page = (await this.graphql.get({ text: COMMIT, variables, repo }, schema)).value.repository.object;
      if (!page) throw new ForgeError(`${repo} has no commit ${commit}`, 404);
      pages.push(page);
      const [contexts, suites] = [page.statusCheckRollup?.contexts.pageInfo, page.checkSuites.pageInfo];
      if (!contexts?.hasNextPage && !suites.hasNextPage) return checksOf(pages);
      afterContext = contexts?.endCursor ?? afterContext;
      afterSuite = suites.endCursor ?? afterSuite;
    }
    throw new ForgeError(`${repo} has over ${MAX_PAGES} pages of checks on ${commit}`, 400);
  }

  /** Reads every page of one of a pull request's lists. */
  async list<T>({ repo, number }: forge.PullRef, name: string, fields: string, node: z.ZodType<T>): Promise<T[]> {
    const text = `query List(${IN_REPO}, $number: Int!, $after: String) {
      repository(owner: $owner, name: $name) { pullRequest(number: $number) {
        page: ${name}(first: 100, after: $after) { ${PAGE_INFO} nodes { ${fields} } }
      } }
    }`;
    const schema = z.object({ repository: z.object({ pullRequest: z.object({ page: pageOf(node) }) }) });
    const pages: Page<T>[] = [];
    while (pages.at(-1)?.pageInfo.hasNextPage ?? true) {
      if (pages.length === MAX_PAGES) throw new ForgeError(`${repo}#${number} has too many ${name}`, 400);
      const variables = { ...ownerAndName(repo), number, after: pages.at(-1)?.pageInfo.endCursor };
      pages.push((await this.graphql.get({ text, variables, repo }, schema)).value.repository.pullRequest.page);
    }
    return pages.flatMap(({ nodes }) => nodes);
  }
}

function isRecent({ readAt }: { readAt: number }): boolean {
  return performance.now() - readAt < PREFETCH_LASTS_MS;
}
