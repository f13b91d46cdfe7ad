// Reads what a forge says of a job's pull request. It changes nothing there, and stores nothing here.
import { Failure } from "../../core/errors.ts";
import {
  ASKS_HELIX,
  type Author,
  type Check,
  type Comment,
  type Forge,
  type PullRequest,
  type Review,
} from "../../forge/forge.ts";
import { wouldConflict } from "../../git/merge.ts";
import type { FleetServices } from "../context.ts";
import type { PullMemory, PullState } from "../protocol/job.ts";
import type { Located } from "../repos/sources.ts";
import { afterPush, answeredIn, memoryIn } from "./memory.ts";
import type { Request } from "./text.ts";

export interface Observation {
  forge: Forge;
  pull: PullRequest;
  pr: PullState;
  depth: "quick" | "full";
  failed: Check[];
  /** The unanswered requests, each of which reads its line comments only when it is called. */
  requests: (() => Promise<Request>)[];
}

/** Returns the state of a pull request of which nothing more has been read. */
export function stateOf(forge: string, pull: PullRequest, memory: PullMemory): PullState {
  const { repo, number, url, state, draft, head, baseBranch, mergedAt = null } = pull;
  const unread = { checks: "none", review: "none", conflicts: false, behind: false, refusal: null } as const;
  const known = { forge, repo, number, url, state, draft, head, baseBranch, mergedAt, memory };
  return { ...known, ...unread, approvals: [], requests: [], assigned: true };
}

/** Returns the newer of the forge's memory and this machine's. A person may have edited the forge's away. */
export function newestMemory(pull: PullRequest, known: PullMemory): PullMemory {
  const there = memoryIn(pull.body);
  return there?.fleet === known.fleet && there.revision > known.revision ? there : known;
}

/** With `fully`, reviews and comments are read even if the forge says that nothing has happened. */
export async function readPull(
  services: FleetServices,
  job: Located,
  known: PullState,
  fully = false,
): Promise<Observation> {
  const forge = await services.forges.connect(services.forges.named(known.forge));
  const first = await forge.getPullRequest(known.repo, known.number);
  // GitHub and GitLab look for conflicts only once they are asked. Where the base is known, git answers sooner.
  const pull = first.baseHead ? first : await forge.awaitMergeability(first);
  const { url, state, draft, head, baseBranch, mergedAt = null, activity } = pull;
  const refusal = state === "open" && head === known.head && activity === known.activity ? known.refusal : null;
  const base = { ...known, url, state, draft, head, baseBranch, mergedAt, refusal, error: undefined };
  if (state !== "open") {
    return { forge, pull, pr: { ...base, conflicts: false, requests: [] }, depth: "full", failed: [], requests: [] };
  }

  const checks = await forge.listChecks(pull);
  const isQuiet = !fully && activity !== undefined && activity === known.activity && !known.requests.length;
  const { requests, ...discussion } = isQuiet ? { requests: [] } : await readDiscussion(forge, pull);
  const failed = checks.filter(({ state }) => state === "failed");
  const pr = {
    ...base,
    ...discussion,
    ...await findConflicts(services, job, pull, known),
    memory: afterPush(newestMemory(pull, known.memory), head),
    checks: summarise(checks),
    failure: failed.length ? failureOf(head, failed) : undefined,
    // Gitea tells of this only by refusing a merge, so what was learnt holds until the branch moves.
    behind: pull.mergeability === "behind" || known.behind && known.head === head,
    requests: requests.map(({ id }) => id),
    activity,
  };
  return { forge, pull, pr, depth: fully ? "full" : "quick", failed, requests: requests.map(({ read }) => read) };
}

/** Identifies a failure of the checks. A check that is run again and fails again is another. */
function failureOf(head: string, failed: Check[]): string {
  return Bun.SHA256.hash([head, ...failed.map(({ id }) => id).sort()].join(" "), "hex").slice(0, 16);
}

function summarise(checks: Check[]): PullState["checks"] {
  return (["failed", "pending", "passed"] as const).find((state) => checks.some((check) => check.state === state)) ??
    "none";
}

interface Discussion extends Pick<PullState, "review" | "approvals"> {
  requests: { id: string; read(): Promise<Request> }[];
}

/** Only people who can write to the repository count. Nothing that anyone else wrote leaves this function. */
async function readDiscussion(forge: Forge, pull: PullRequest): Promise<Discussion> {
  const counts = async ({ login, isBot }: Author): Promise<boolean> => !isBot && await forge.canWrite(pull.repo, login);
  const comments = await forge.listComments(pull);
  const answered = await answeredAmong(forge, comments);
  const reviews: Review[] = [];
  for (const review of await forge.listReviews(pull)) if (await counts(review.author)) reviews.push(review);
  const latest = new Map(reviews.map((review) => [review.author.login, review]));

  const requests: Discussion["requests"] = [];
  for (const [at, review] of reviews.entries()) {
    const { author: { login: author }, body: text, verdict } = review;
    const id = `review:${review.id}`;
    const isWithdrawn = reviews.slice(at).some((later) =>
      later.author.login === author && later.verdict === "approved"
    );
    if (verdict !== "changes_requested" || isWithdrawn || answered.has(id)) continue;
    requests.push({ id, read: async () => ({ id, author, text, lines: await forge.listLineComments(pull, review) }) });
  }
  for (const { id: number, author, body } of comments) {
    const id = `comment:${number}`;
    if (!ASKS_HELIX.test(body) || answered.has(id) || !await counts(author)) continue;
    const request = { id, author: author.login, text: body.replace(ASKS_HELIX, "").trim(), lines: [] };
    requests.push({ id, read: () => Promise.resolve(request) });
  }

  const { approved = [], changes_requested } = Object.groupBy(latest.values(), ({ verdict }) => verdict);
  const review = changes_requested ? "changes_requested" : approved.length ? "approved" : "none";
  return { review, approvals: approved.map(({ id, commit }) => ({ id, commit })), requests };
}

/** Returns the requests that helix's own comments say they answer. */
export async function answeredAmong(forge: Forge, comments: Comment[]): Promise<Set<string>> {
  const account = await forge.account();
  return new Set(comments.filter(({ author }) => author.login === account).flatMap(({ body }) => answeredIn(body)));
}

/** A forge may say "conflicts" while it is still looking, and says nothing of a draft, so git has the last word. */
async function findConflicts(
  { sources }: FleetServices,
  job: Located,
  pull: PullRequest,
  known: PullState,
): Promise<Pick<PullState, "conflicts" | "compared">> {
  const { mergeability, head, baseHead } = pull;
  const compared = `${head} ${baseHead ?? mergeability}`;
  const holdsBase = head === known.memory.ownHeads.at(-1) && baseHead === known.memory.base;
  if (holdsBase || mergeability === "clean" || mergeability === "behind") {
    return { conflicts: false, compared: undefined };
  }
  if (compared === known.compared && (baseHead || known.conflicts)) return { conflicts: known.conflicts, compared };

  const [ours, theirs] = [await sources.fetchTip(job, pull.branch), await sources.fetchTip(job, pull.baseBranch)];
  if (!ours || !theirs) {
    throw new Failure("branch_missing", `${ours ? pull.baseBranch : pull.branch} is not on origin.`);
  }
  const source = await sources.open(job);
  await sources.relate(source, ours, theirs);
  return { conflicts: await wouldConflict(source.git, ours, theirs) ?? mergeability === "conflicts", compared };
}
