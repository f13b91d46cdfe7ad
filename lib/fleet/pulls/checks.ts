// Reads a pull request's checks, and works out which of them count.
import { ignoring } from "../../forge/error.ts";
import { type Check, type Forge, isNamed, type PullRequest } from "../../forge/forge.ts";
import type { PullState } from "../protocol/job.ts";
import type { Expected, Trouble } from "../protocol/pull-facts.ts";

/** How long a check that has not reported is waited for. */
const PATIENCE_MS = 60 * 60_000;
/** The check that stands for having been thrown out of a merge queue. */
export const QUEUE_CHECK = "merge queue";

export interface Reported {
  checks: Check[];
  /** The checks of the base's newest commit. */
  onBase: Check[];
  required: string[];
  /** Those that reported on the commit before. */
  earlier: Expected["checks"];
  ignored: string[];
  isOverdue: boolean;
}

export interface Verdict {
  checks: PullState["checks"];
  troubles: Trouble[];
  /** The failures that a round may mend. */
  failed: Check[];
}

export function judgeChecks({ checks, onBase, required, earlier, ignored, isOverdue }: Reported): Verdict {
  const counts = (check: Check): boolean =>
    required.some((name) => isNamed(check, name)) || !ignored.some((glob) => isNamed(check, glob));
  // A workflow that had no jobs yet is listed under its own name.
  const isReported = ({ name, workflow }: Expected["checks"][number]): boolean =>
    checks.some((check) => check.isSummary || check.workflow === workflow && [check.name, workflow].includes(name));
  const failsOnBase = (check: Check): boolean =>
    onBase.some((other) => other.state === "failed" && other.name === check.name && isSameWorkflow(check, other));

  const counted = checks.filter((check) => check.isSummary || counts(check));
  const missing = required.filter((name) => !checks.some((check) => isNamed(check, name)));
  const isAwaited = !isOverdue &&
    earlier.some((check) => !isReported(check) && counts({ ...check, id: "", state: "pending", description: "" }));
  const troubles = counted.flatMap((check): Trouble[] => {
    const { state } = check;
    if (state === "pending" || state === "passed" || state === "skipped") return [];
    return [{ name: labelOf(check), is: state === "failed" && failsOnBase(check) ? "failed_on_base" : state }];
  });
  const has = (...states: Check["state"][]): boolean => counted.some(({ state }) => states.includes(state));
  const summaries: [boolean, PullState["checks"]][] = [
    [has("failed", "cancelled"), "failed"],
    [has("pending", "action_required") || missing.length > 0 || isAwaited, "pending"],
    [has("passed"), "passed"],
  ];
  // A required check often waits for the others, and then reports.
  const overdue = isOverdue && !has("pending") ? missing : [];
  return {
    checks: summaries.find(([holds]) => holds)?.[1] ?? "none",
    troubles: [...troubles, ...overdue.map((name) => ({ name, is: "missing" as const }))],
    failed: counted.filter((check) => check.state === "failed" && !failsOnBase(check)),
  };
}

/** A workflow runs on the base for another event than on a pull request. */
function isSameWorkflow(first: Check, second: Check): boolean {
  const withoutEvent = ({ workflow }: Check): string | undefined => workflow?.replace(/ \(\w+\)$/, "");
  return withoutEvent(first) === withoutEvent(second);
}

export function labelOf({ name, workflow }: Check): string {
  return workflow && workflow !== name ? `${workflow} / ${name}` : name;
}

export interface ChecksQuery {
  forge: Forge;
  pull: PullRequest;
  known: PullState;
  required: string[];
  ignored: string[];
  quick: boolean;
  baseHead(): Promise<string | undefined>;
}

export async function readChecks(query: ChecksQuery): Promise<Verdict & Pick<PullState, "expected" | "failure">> {
  const { forge, pull, known, required, ignored, quick } = query;
  const checks = [...await checksOnHead(query), ...queueFailure(pull)];
  const expected = await expectedOn(forge, pull, known);
  const isOverdue = Date.now() - Date.parse(expected.since) > PATIENCE_MS;
  const reported = { checks, onBase: [], required, earlier: expected.checks, ignored, isOverdue };
  let verdict = judgeChecks(reported);
  // A failure that a person has been told of, and that is not the base's, is worth no request in each pass.
  const isSettled = quick && known.told?.some((key) => key.endsWith(pull.head)) &&
    Bun.deepEquals(known.troubles, verdict.troubles);
  const baseHead = verdict.failed.length > 0 && !isSettled && await query.baseHead();
  if (baseHead) {
    verdict = judgeChecks({ ...reported, onBase: await forge.listCommitChecks(pull.repo, baseHead, { quick }) });
  }
  return { ...verdict, expected, failure: failureOf(pull.head, verdict.failed) };
}

/** A summary cannot tell which job has failed, or whether the one that is still running is ignored. */
async function checksOnHead({ forge, pull, ignored }: ChecksQuery): Promise<Check[]> {
  const checks = await forge.listChecks(pull);
  const isVague = ({ isSummary, state }: Check): boolean =>
    Boolean(isSummary) && state !== "passed" && (state !== "pending" || ignored.length > 0);
  return checks.some(isVague) ? await forge.listCommitChecks(pull.repo, pull.head) : checks;
}

function queueFailure({ queue }: PullRequest): Check[] {
  if (queue?.is !== "removed") return [];
  return [{
    id: queue.id,
    name: QUEUE_CHECK,
    state: queue.byPerson ? "cancelled" : "failed",
    description: queue.reason,
  }];
}

/** Asks once for each head what reported on the one before. A check that was still awaited there is awaited here. */
async function expectedOn(forge: Forge, pull: PullRequest, { expected, memory }: PullState): Promise<Expected> {
  const { repo, head } = pull;
  if (expected?.head === head) return expected;
  const { ownHeads } = memory;
  const earlier = ownHeads.includes(head) ? ownHeads.slice(0, ownHeads.indexOf(head)) : ownHeads;
  const reported = await checksOnLast(forge, repo, expected ? [expected.head] : earlier);
  const awaited = expected && Date.now() - Date.parse(expected.since) <= PATIENCE_MS ? expected.checks : [];
  const named = [...reported.filter(({ state }) => state !== "skipped"), ...awaited]
    .map(({ name, workflow }) => [`${workflow} ${name}`, { name, workflow }] as const);
  // A machine that starts empty each night would otherwise never see an hour go by.
  const since = expected ? new Date().toISOString() : pull.updatedAt;
  return { head, since, checks: [...new Map(named).values()] };
}

/** A commit is entered before it is pushed, so after a kill the forge may lack it. */
async function checksOnLast(forge: Forge, repo: string, commits: string[]): Promise<Check[]> {
  for (const commit of commits.toReversed()) {
    const checks = await forge.listCommitChecks(repo, commit).catch(ignoring(404));
    if (checks) return checks;
  }
  return [];
}

/** Identifies a failure, so that it gets one round however often its checks are run. */
function failureOf(head: string, failed: Check[]): string | undefined {
  if (!failed.length) return undefined;
  return Bun.SHA256.hash(JSON.stringify([head, failed.map(labelOf).sort()]), "hex").slice(0, 16);
}
