// All that one GraphQL request reads of a pull request, and what it means.
import * as z from "zod";
import { activityOf, isSameName } from "../client.ts";
import { MERGE_METHODS, type PullRequest, type QueueState, type Rules } from "../forge.ts";
import { CHECKS, CHECKS_VARIABLES, type CommitChecks, commitChecks } from "./checks.ts";
import { ACTOR, actor, count, nodesOf, oid, PAGE_INFO, pageOf, toAuthor } from "./fields.ts";

/** The values of `mergeStateStatus` in which no rule stands in the way. `UNSTABLE` is for a check that is not required. */
export const UNBLOCKED = ["CLEAN", "UNSTABLE", "HAS_HOOKS"];
const REVIEW_OBSTACLES: Record<string, string> = {
  REVIEW_REQUIRED: "Branch protection requires a further approval",
  CHANGES_REQUESTED: "Branch protection holds it while changes are requested",
};

export const COMMENT = `fullDatabaseId author ${ACTOR} body createdAt`;
export const REVIEW = `${COMMENT} submittedAt state commit { oid } authorCanPushToRepository`;

export const PULL_VARIABLES = `${CHECKS_VARIABLES}, $withChecks: Boolean = true`;
/** It names no field of a team, since a token without the scope `read:org` would be refused the whole query. */
export const PULL = `fragment Pull on PullRequest {
  id number url state isDraft title body createdAt updatedAt mergedAt author ${ACTOR}
  headRefName headRefOid baseRefName isCrossRepository
  mergeable mergeStateStatus reviewDecision isMergeQueueEnabled isInMergeQueue
  repository {
    id databaseId nameWithOwner isArchived deleteBranchOnMerge
    squashMergeAllowed mergeCommitAllowed rebaseMergeAllowed
  }
  baseRef {
    target { id oid }
    refUpdateRule { requiredStatusCheckContexts requiresLinearHistory }
    rules(first: 100) { nodes { type parameters {
      ... on RequiredStatusChecksParameters { requiredStatusChecks { context } }
      ... on PullRequestParameters { allowedMergeMethods }
    } } }
  }
  labels(first: 100) { nodes { name } }
  commits(last: 1) { totalCount nodes { commit { oid ...Checks @include(if: $withChecks) } } }
  mergeCommit { oid ...Checks @include(if: $withChecks) }
  reviews(first: 50) { ${PAGE_INFO} nodes { ${REVIEW} } }
  comments(first: 30) { ${PAGE_INFO} nodes { ${COMMENT} } }
  reviewCount: reviews(first: 1) { totalCount }
  commentCount: comments(first: 1) { totalCount }
  reviewThreads(first: 1) { totalCount }
  reviewRequests(first: 30) { ${PAGE_INFO} nodes { requestedReviewer { ... on User { login } } } }
  forcePushes: timelineItems(last: 1, itemTypes: [HEAD_REF_FORCE_PUSHED_EVENT]) { nodes { __typename } }
  lastMove: timelineItems(last: 1, itemTypes: [
    PULL_REQUEST_COMMIT, HEAD_REF_FORCE_PUSHED_EVENT, ADDED_TO_MERGE_QUEUE_EVENT, REMOVED_FROM_MERGE_QUEUE_EVENT
  ]) { nodes { ... on RemovedFromMergeQueueEvent { id reason actor ${ACTOR} beforeCommit { oid } } } }
}
${CHECKS}`;

export const comment = z.object({ fullDatabaseId: z.string(), author: actor, body: z.string(), createdAt: z.string() });
export const review = comment.extend({
  submittedAt: z.string().nullable(),
  state: z.string(),
  commit: oid.nullable(),
  authorCanPushToRepository: z.boolean(),
});
const rule = z.object({
  type: z.string(),
  parameters: z.object({
    requiredStatusChecks: z.array(z.object({ context: z.string() })).optional(),
    allowedMergeMethods: z.array(z.string()).nullish(),
  }).nullable(),
});
const commit = z.union([commitChecks, oid]);
const removal = z.object({ id: z.string(), reason: z.string().nullable(), actor, beforeCommit: oid.nullable() });
export const pull = z.object({
  id: z.string(),
  number: z.number(),
  url: z.string(),
  state: z.string().toLowerCase().pipe(z.enum(["open", "merged", "closed"])),
  isDraft: z.boolean(),
  title: z.string(),
  body: z.string(),
  createdAt: z.string(),
  updatedAt: z.string(),
  mergedAt: z.string().nullable(),
  author: actor,
  headRefName: z.string(),
  headRefOid: z.string(),
  baseRefName: z.string(),
  isCrossRepository: z.boolean(),
  mergeable: z.string(),
  mergeStateStatus: z.string(),
  reviewDecision: z.string().nullable(),
  isMergeQueueEnabled: z.boolean(),
  isInMergeQueue: z.boolean(),
  repository: z.object({
    id: z.string(),
    databaseId: z.number(),
    nameWithOwner: z.string(),
    isArchived: z.boolean(),
    deleteBranchOnMerge: z.boolean(),
    squashMergeAllowed: z.boolean(),
    mergeCommitAllowed: z.boolean(),
    rebaseMergeAllowed: z.boolean(),
  }),
  baseRef: z.object({
    target: oid.extend({ id: z.string() }).nullable(),
    refUpdateRule: z.object({
      requiredStatusCheckContexts: z.array(z.string()).nullable(),
      requiresLinearHistory: z.boolean(),
    }).nullable(),
    rules: nodesOf(rule).nullable(),
  }).nullable(),
  labels: nodesOf(z.object({ name: z.string() })).nullable(),
  commits: nodesOf(z.object({ commit })).extend(count.shape),
  mergeCommit: commit.nullable(),
  reviews: pageOf(review),
  comments: pageOf(comment),
  reviewCount: count,
  commentCount: count,
  reviewThreads: count,
  reviewRequests: pageOf(z.object({ requestedReviewer: z.object({ login: z.string().optional() }).nullable() })),
  forcePushes: nodesOf(z.unknown()),
  lastMove: nodesOf(removal.partial()),
});

export type RawPull = z.infer<typeof pull>;

/** Returns the head commit, if it was read with its checks. */
export function headOf({ commits, headRefOid }: RawPull): CommitChecks | undefined {
  const commit = commits.nodes[0]?.commit;
  return commit?.oid === headRefOid && "checkSuites" in commit ? commit : undefined;
}

/** `time` is GitHub's, at the moment of the read. `account` is helix's own. */
export function toPullRequest(raw: RawPull, time: number, account: string): PullRequest {
  return {
    repo: raw.repository.nameWithOwner,
    repoId: String(raw.repository.databaseId),
    archived: raw.repository.isArchived,
    nodeId: raw.id,
    number: raw.number,
    url: raw.url,
    author: toAuthor(raw.author).login,
    isFromFork: raw.isCrossRepository,
    createdAt: raw.createdAt,
    updatedAt: raw.updatedAt,
    labels: raw.labels?.nodes.map(({ name }) => name) ?? [],
    state: raw.state,
    draft: raw.isDraft,
    title: raw.title,
    body: raw.body,
    branch: raw.headRefName,
    baseBranch: raw.baseRefName,
    head: raw.headRefOid,
    mergeability: mergeabilityOf(raw),
    baseHead: raw.baseRef?.target?.oid,
    activity: activityOf(raw.updatedAt, [raw.commentCount.totalCount, raw.reviewCount.totalCount], time),
    blocked: obstacleOf(raw),
    queue: raw.state === "open" ? queueStateOf(raw, account) : undefined,
    mergedAt: raw.mergedAt ?? undefined,
    mergeCommit: raw.mergeCommit?.oid,
  };
}

/** A queue brings a branch up to date by itself. */
function mergeabilityOf({ mergeable, mergeStateStatus, isMergeQueueEnabled }: RawPull): PullRequest["mergeability"] {
  if (mergeable === "CONFLICTING") return "conflicts";
  if (mergeable !== "MERGEABLE" || mergeStateStatus === "UNKNOWN") return "unknown";
  return mergeStateStatus === "BEHIND" && !isMergeQueueEnabled ? "behind" : "clean";
}

/** A queue can itself be the rule that blocks a direct merge. It refuses a pull request that is not ready. */
function obstacleOf({ mergeStateStatus, reviewDecision, isMergeQueueEnabled }: RawPull): string | undefined {
  if (mergeStateStatus !== "BLOCKED") return undefined;
  const other = isMergeQueueEnabled ? undefined : "Branch protection does not allow it yet";
  return REVIEW_OBSTACLES[reviewDecision ?? ""] ?? other;
}

function queueStateOf({ isInMergeQueue, lastMove }: RawPull, account: string): QueueState | undefined {
  if (isInMergeQueue) return { is: "queued" };
  const { id, reason, actor = null, beforeCommit } = lastMove.nodes[0] ?? {};
  if (!id) return undefined;
  // It also leaves the queue to be merged, and may be seen in between.
  if (/^merged?$/i.test(reason ?? "")) return { is: "queued" };
  const { login, isBot } = toAuthor(actor);
  // An event may also name the one who added the pull request, where the queue threw it out.
  const isByHand = !reason || /manual/i.test(reason);
  if (isByHand && isSameName(login, account)) return undefined;
  return { is: "removed", id, reason: reason ?? "", byPerson: isByHand && !isBot, commit: beforeCommit?.oid };
}

export function toRules({ baseRef, repository, isMergeQueueEnabled }: RawPull): Rules {
  const rules = baseRef?.rules?.nodes ?? [];
  const protection = baseRef?.refUpdateRule;
  const ofRulesets = rules.flatMap(({ parameters }) => parameters?.requiredStatusChecks ?? []).map((it) => it.context);
  const isLinear = protection?.requiresLinearHistory || rules.some(({ type }) => type === "REQUIRED_LINEAR_HISTORY");
  const isAllowed = {
    squash: repository.squashMergeAllowed,
    merge: repository.mergeCommitAllowed && !isLinear,
    rebase: repository.rebaseMergeAllowed,
  };
  const rulesAllow = (method: string): boolean =>
    rules.every(({ parameters }) => parameters?.allowedMergeMethods?.includes(method.toUpperCase()) ?? true);
  return {
    requiredChecks: [...new Set([...protection?.requiredStatusCheckContexts ?? [], ...ofRulesets])],
    requiredApprovals: 0,
    mayMerge: true,
    methods: MERGE_METHODS.filter((method) => isAllowed[method] && rulesAllow(method)),
    hasQueue: isMergeQueueEnabled,
  };
}
