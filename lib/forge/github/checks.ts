// A commit's checks on GitHub: statuses, check runs, and the workflow runs that those belong to.
import * as z from "zod";
import type { Check } from "../forge.ts";
import { oid, PAGE_INFO, pageOf, whole } from "./fields.ts";

const OUTCOMES: Record<string, Check["state"]> = {
  SUCCESS: "passed",
  NEUTRAL: "passed",
  PENDING: "pending",
  EXPECTED: "pending",
  SKIPPED: "skipped",
  CANCELLED: "cancelled",
  STALE: "cancelled",
  ACTION_REQUIRED: "action_required",
};

/** A query that uses it declares `CHECKS_VARIABLES`, which name the pages. */
export const CHECKS = `fragment Checks on Commit {
  oid
  statusCheckRollup { contexts(first: 100, after: $afterContext) { ${PAGE_INFO} nodes {
    __typename
    ... on StatusContext { id context state description createdAt }
    ... on CheckRun { databaseId name status conclusion title checkSuite { databaseId } }
  } } }
  checkSuites(first: 50, after: $afterSuite) { ${PAGE_INFO} nodes {
    databaseId status conclusion createdAt branch { name }
    workflowRun { databaseId event workflow { databaseId name } }
  } }
}`;
export const CHECKS_VARIABLES = "$afterContext: String, $afterSuite: String";

const withId = z.object({ databaseId: z.number() });
const progress = withId.extend({ status: z.string(), conclusion: z.string().nullable() });
const status = z.object({
  __typename: z.literal("StatusContext"),
  id: z.string(),
  context: z.string(),
  state: z.string(),
  description: z.string().nullable(),
  createdAt: z.string(),
});
const run = progress.extend({
  __typename: z.literal("CheckRun"),
  name: z.string(),
  title: z.string().nullable(),
  checkSuite: withId,
});
const suite = progress.extend({
  createdAt: z.string(),
  branch: z.object({ name: z.string() }).nullable(),
  workflowRun: withId.extend({ event: z.string(), workflow: withId.extend({ name: z.string() }) }).nullable(),
});
export const commitChecks = oid.extend({
  statusCheckRollup: z.object({ contexts: pageOf(z.union([status, run])) }).nullable(),
  checkSuites: pageOf(suite),
});

export type CommitChecks = z.infer<typeof commitChecks>;
type Run = z.infer<typeof run>;
type Suite = z.infer<typeof suite>;

/** Returns undefined if the commit has more checks than came with it. */
export function checksIfWhole(commit: CommitChecks): Check[] | undefined {
  const isWhole = whole(commit.checkSuites) && (!commit.statusCheckRollup || whole(commit.statusCheckRollup.contexts));
  return isWhole ? checksOf([commit]) : undefined;
}

/** An id is `status/…`, `run/CHECK_RUN`, `job/CHECK_RUN/WORKFLOW_RUN` or `workflow/SUITE/WORKFLOW_RUN`. */
export function checksOf(pages: CommitChecks[]): Check[] {
  const contexts = pages.flatMap((page) => page.statusCheckRollup?.contexts.nodes ?? []);
  const suites = new Map(pages.flatMap((page) => page.checkSuites.nodes).map((suite) => [suite.databaseId, suite]));
  const runs = Map.groupBy(contexts.filter((it) => it.__typename === "CheckRun"), (run) => run.checkSuite.databaseId);
  // A workflow that starts twice for one event, as when a label is added, is listed twice.
  const workflows = newestBy(
    [...suites.values()].filter(({ workflowRun }) => workflowRun),
    ({ workflowRun }) => `${workflowRun?.workflow.databaseId} ${workflowRun?.event}`,
  );
  const ofOtherApps = [...runs].filter(([id]) => !suites.get(id)?.workflowRun).flatMap(([, some]) => latest(some));
  return [
    ...contexts.filter((it) => it.__typename === "StatusContext").map(statusCheck),
    ...ofOtherApps.map((run) => runCheck(run, `run/${run.databaseId}`)),
    ...workflows.flatMap((suite) => workflowChecks(suite, latest(runs.get(suite.databaseId) ?? []))),
  ];
}

/** A run gets its jobs only as they become able to start, so it has a check of its own while they do not tell all. */
function workflowChecks(suite: Suite, runs: Run[]): Check[] {
  const { workflowRun } = suite;
  if (!workflowRun) return [];
  const workflow = `${workflowRun.workflow.name} (${workflowRun.event})`;
  const jobs = runs.map((run) => ({ ...runCheck(run, `job/${run.databaseId}/${workflowRun.databaseId}`), workflow }));
  const outcome = stateOf(suite);
  const state = outcome === "action_required" ? "pending" : outcome;
  const isTold = state === "pending"
    ? jobs.some((job) => job.state === "pending" || job.state === "action_required")
    : jobs.length > 0 || state === "passed" || state === "skipped";
  if (isTold) return jobs;
  const id = `workflow/${suite.databaseId}/${workflowRun.databaseId}`;
  return [...jobs, { id, name: workflow, workflow, state, description: wordFor(suite) }];
}

function statusCheck({ id, context, state, description, createdAt }: z.infer<typeof status>): Check {
  return {
    id: `status/${id}/${createdAt}`,
    name: context,
    state: OUTCOMES[state] ?? "failed",
    description: description ?? "",
  };
}

function runCheck(run: Run, id: string): Check {
  return { id, name: run.name, state: stateOf(run), description: run.title ?? wordFor(run) };
}

/** `WAITING` is a deployment that someone must approve. */
function stateOf({ status, conclusion }: Run | Suite): Check["state"] {
  if (status === "COMPLETED") return OUTCOMES[conclusion ?? ""] ?? "failed";
  return status === "WAITING" ? "action_required" : "pending";
}

function wordFor({ status, conclusion }: Run | Suite): string {
  return (conclusion ?? status).toLowerCase();
}

function latest(runs: Run[]): Run[] {
  return newestBy(runs, ({ name }) => name);
}

function newestBy<T extends { databaseId: number }>(items: T[], keyOf: (item: T) => string): T[] {
  const oldestFirst = items.toSorted((a, b) => a.databaseId - b.databaseId);
  return [...new Map(oldestFirst.map((item) => [keyOf(item), item])).values()];
}
