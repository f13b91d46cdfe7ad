// The objects of the fake GitHub's GraphQL API. A field that takes arguments, or costs work, is a function.
import { refuse } from "../server.ts";
import { eventsOf, pullId, time } from "./answers.ts";
import { mergeState, suitesOn } from "./rules.ts";

const OUTCOMES = { passed: "SUCCESS", failed: "FAILURE" };
const ITEM_TYPES = {
  PULL_REQUEST_COMMIT: "PullRequestCommit",
  HEAD_REF_FORCE_PUSHED_EVENT: "HeadRefForcePushedEvent",
  ADDED_TO_MERGE_QUEUE_EVENT: "AddedToMergeQueueEvent",
  REMOVED_FROM_MERGE_QUEUE_EVENT: "RemovedFromMergeQueueEvent",
};

const outcomeOf = (state) => OUTCOMES[state] ?? state.toUpperCase();

/** `items` may be a function, which is called only if the field is asked for. */
function connection(items) {
  return ({ first, last, after }) => {
    const size = first ?? last;
    if (!(size >= 1 && size <= 100)) throw new Error("A connection needs `first` or `last`, from 1 to 100");
    const all = typeof items === "function" ? items() : items;
    const start = last ? Math.max(0, all.length - last) : Number(after ?? 0);
    const nodes = all.slice(start, start + size);
    const end = start + nodes.length;
    const pageInfo = { hasNextPage: end < all.length, endCursor: nodes.length ? String(end) : null };
    return { nodes, totalCount: all.length, pageInfo };
  };
}

export function actorNode(login) {
  return { __typename: login.endsWith("[bot]") ? "Bot" : "User", id: `U_${login}`, login: login.replace("[bot]", "") };
}

export function repoNode(repo) {
  return {
    __typename: "Repository",
    id: `R_${repo.id}`,
    databaseId: repo.id,
    nameWithOwner: repo.path,
    isArchived: Boolean(repo.archived),
    deleteBranchOnMerge: Boolean(repo.deletesBranches),
    squashMergeAllowed: repo.methods.includes("squash"),
    mergeCommitAllowed: repo.methods.includes("merge"),
    rebaseMergeAllowed: repo.methods.includes("rebase"),
    label: ({ name }) => repo.labels.includes(name) ? { id: `LA_${name}` } : null,
    object: ({ oid }) => repo.parentsOf(oid) ? commitNode(repo, oid) : null,
    pullRequest: ({ number }) =>
      pullNode(repo, repo.pulls[number - 1] ?? refuse(404, `Could not resolve to a PullRequest of number ${number}.`)),
  };
}

export function commitNode(repo, oid) {
  const progressOf = (state) => {
    const status = { pending: "IN_PROGRESS", queued: "QUEUED", waiting: "WAITING" }[state];
    return { status: status ?? "COMPLETED", conclusion: status ? null : outcomeOf(state) };
  };
  const suites = () => {
    if (repo.forge.tokenKind === "fine-grained" && !repo.isPublic) {
      refuse(403, "Resource not accessible by personal access token");
    }
    return suitesOn(repo, oid);
  };
  const statuses = () =>
    repo.checksOn(oid).filter(({ log, isRun }) => !log && !isRun).map(({ id, name, state, description, at }) => ({
      __typename: "StatusContext",
      id: `SC_${id}`,
      context: name,
      state: outcomeOf(state),
      description: description || null,
      createdAt: time(at ?? 1),
    }));
  const runsOf = (suite) =>
    suite.jobs.map(({ id, name, state, description }) => ({
      __typename: "CheckRun",
      databaseId: id,
      name,
      title: description || null,
      checkSuite: { databaseId: suite.id },
      ...progressOf(state),
    }));
  const suiteNode = ({ id, app, at, workflow, event, state }) => ({
    databaseId: id,
    createdAt: time(at ?? 1),
    branch: () => [...repo.branches].map(([name, tip]) => ({ name, tip })).find(({ tip }) => tip === oid) ?? null,
    workflowRun: app ? null : { databaseId: id, event, workflow: { databaseId: numberFor(workflow), name: workflow } },
    ...progressOf(state),
  });
  // Each installed app gets a suite for each commit, which stays queued if the app runs no checks.
  const idle = { id: 1, app: "idle", at: Date.UTC(2100), state: "queued" };
  return {
    __typename: "Commit",
    id: `C_${repo.id}_${oid}`,
    oid,
    repository: () => repoNode(repo),
    statusCheckRollup: () => {
      const contexts = [...statuses(), ...suites().flatMap(runsOf)];
      return contexts.length ? { contexts: connection(contexts) } : null;
    },
    checkSuites: connection(() => [...suites(), idle].map(suiteNode)),
  };
}

export function pullNode(repo, pull) {
  const judgement = pull.state === "open" ? repo.judgement(pull) : undefined;
  const state = mergeState(repo, pull, judgement);
  if (pull.state === "open") repo.judge(pull);
  const remark = ({ id, author, body, at }) => ({
    fullDatabaseId: String(id),
    author: actorNode(author),
    body,
    createdAt: time(at),
  });
  const team = { __typename: "Team", slug: () => refuse(403, "The 'slug' field requires the scope 'read:org'") };
  return {
    __typename: "PullRequest",
    id: pullId(repo, pull),
    number: pull.number,
    url: repo.forge.pullUrl(repo, pull),
    state: pull.state.toUpperCase(),
    isDraft: Boolean(pull.draft),
    title: pull.title,
    body: pull.body ?? "",
    createdAt: time(pull.pushes[0].at),
    updatedAt: time(pull.updatedAt),
    mergedAt: time(pull.mergedAt),
    author: actorNode(pull.author),
    headRefName: pull.branch,
    headRefOid: pull.head,
    baseRefName: pull.baseBranch,
    isCrossRepository: false,
    mergeable: { UNKNOWN: "UNKNOWN", DIRTY: "CONFLICTING" }[state] ?? "MERGEABLE",
    mergeStateStatus: state,
    reviewDecision: repo.lacksApprovals(pull) ? "REVIEW_REQUIRED" : null,
    isMergeQueueEnabled: Boolean(repo.protection.queue),
    isInMergeQueue: Boolean(pull.queued),
    repository: repoNode(repo),
    baseRef: () => repo.branches.has(pull.baseBranch) ? refNode(repo, pull.baseBranch) : null,
    labels: connection(pull.labels.map((name) => ({ name }))),
    commits: (args) => ({
      ...connection([{ commit: commitNode(repo, pull.head) }])(args),
      totalCount: pull.pushes.length - Math.max(0, pull.pushes.findLastIndex(({ isForce }) => isForce)),
    }),
    mergeCommit: pull.mergeCommit ? commitNode(repo, pull.mergeCommit) : null,
    comments: connection(eventsOf(pull, "comment").map(remark)),
    reviews: connection(
      eventsOf(pull, "review").map((review) => ({
        ...remark(review),
        submittedAt: time(review.at),
        state: review.isDismissed ? "DISMISSED" : review.verdict.toUpperCase(),
        commit: { oid: shownCommit(pull, review) },
        authorCanPushToRepository: repo.canWrite(review.author),
      })),
    ),
    reviewThreads: connection(eventsOf(pull, "line")),
    reviewRequests: connection(
      [...repo.awaited(pull).map(actorNode), ...pull.teams.map(() => team)].map((it) => ({ requestedReviewer: it })),
    ),
    timelineItems: ({ itemTypes, ...args }) =>
      connection(
        pull.events.flatMap(timelineItem).filter((it) => itemTypes.some((type) => ITEM_TYPES[type] === it.__typename)),
      )(args),
  };
}

/** An approval of the head moves on with it, when that is forced or merged into. */
function shownCommit({ pushes }, { commit, verdict, at }) {
  return pushes.reduce((shown, push, index) => {
    const moves = verdict === "approved" && push.at > at && (push.isForce || push.isMerge);
    return moves && pushes[index - 1]?.commit === shown ? push.commit : shown;
  }, commit);
}

function timelineItem({ kind, id, author, isForce, reason, commit }) {
  if (kind === "push") return { __typename: isForce ? "HeadRefForcePushedEvent" : "PullRequestCommit" };
  if (kind === "enqueue") return { __typename: "AddedToMergeQueueEvent" };
  if (kind !== "dequeue") return [];
  return {
    __typename: "RemovedFromMergeQueueEvent",
    id: `RFMQE_${id}`,
    reason: reason ?? "manual",
    actor: actorNode(reason ? "github-merge-queue[bot]" : author),
    beforeCommit: commit ? { oid: commit } : null,
  };
}

function refNode(repo, branch) {
  const { checks, ruleset, methods, linear = false } = repo.protection;
  const rules = [
    checks && {
      type: "REQUIRED_STATUS_CHECKS",
      parameters: {
        __typename: "RequiredStatusChecksParameters",
        requiredStatusChecks: checks.map((context) => ({ context })),
      },
    },
    methods && {
      type: "PULL_REQUEST",
      parameters: { __typename: "PullRequestParameters", allowedMergeMethods: methods.map((it) => it.toUpperCase()) },
    },
    linear && { type: "REQUIRED_LINEAR_HISTORY" },
  ];
  const hasProtection = !ruleset && Object.keys(repo.protection).length > 0;
  return {
    target: commitNode(repo, repo.branches.get(branch)),
    refUpdateRule: hasProtection ? { requiredStatusCheckContexts: checks, requiresLinearHistory: linear } : null,
    rules: repo.isOnFreePlan
      ? () => refuse(403, "Upgrade to GitHub Pro or make this repository public to enable this feature.")
      : connection(ruleset ? rules.filter(Boolean) : []),
  };
}

function numberFor(name) {
  return Bun.hash.crc32(name) >>> 1;
}
