// Reads the facts of a job's pull request, from its forge and from git. It changes nothing there, and stores nothing
// here. One that nothing has happened to costs no git, and no request but for itself and its checks.
import { PullRequestGone } from "../../forge/error.ts";
import type { Check, Forge, PullRequest } from "../../forge/forge.ts";
import type { FleetServices } from "../context.ts";
import { type Job, wantedDelivery } from "../job/job.ts";
import { withoutLapsedNote } from "../job/pull-needs.ts";
import type { PullMemory, PullState } from "../protocol/job.ts";
import { readChecks } from "./checks.ts";
import { isWriter, type OpenRequest, readDiscussion } from "./discussion.ts";
import { History } from "./history.ts";
import { afterPush, isNewHead, memoryIn } from "./memory.ts";
import { findPull } from "./own.ts";

/** Gitea marks no account as a bot, and a bot may push with a person's token. */
const BOT_NAME = /\[bot\]|\b(bot|dependabot|renovate)\b/i;

export interface Observation {
  pr: PullState;
  /** A `quick` one may be minutes old, and may have skipped the reviews. Nothing is written or merged on it. */
  depth: "quick" | "full";
  /** Only for one that is open, and helix's own. */
  open?: OpenPull;
}

export interface OpenPull {
  forge: Forge;
  pull: PullRequest;
  /** The failed checks that a round may mend. */
  failed: Check[];
  requests: OpenRequest[];
}

/** Returns the state of a pull request of which nothing more has been read. */
export function stateOf(forge: string, pull: PullRequest, memory: PullMemory): PullState {
  const unread = { checks: "none", review: "none", conflicts: false, behind: false, refusal: null } as const;
  return { forge, ...headlineOf(pull), ...unread, memory, approvals: [], requests: [], assigned: true };
}

function headlineOf(pull: PullRequest) {
  const { repo, repoId, nodeId, number, url, state, draft, head, baseBranch, mergedAt = null, mergeCommit } = pull;
  const where = { repo, repoId, nodeId, number, url, head, baseBranch };
  return { ...where, state, draft, mergedAt, mergeCommit, openedAt: pull.createdAt, queue: pull.queue?.is };
}

/** Returns the newer of the forge's memory and this machine's. A person may have saved an old copy over the forge's. */
export function newestMemory(pull: PullRequest, known: PullMemory): PullMemory {
  const there = memoryIn(pull.body);
  return there?.fleet === known.fleet && there.revision > known.revision ? there : known;
}

export async function readPull(
  services: FleetServices,
  job: Job,
  stored: PullState,
  fully = false,
): Promise<Observation> {
  const known = { ...stored, error: undefined, doubt: undefined };
  const found = await findPull(services, job, known, { quick: !fully }).catch((error) => {
    if (!(error instanceof PullRequestGone)) throw error;
  });
  if (!found) return ended({ ...known, state: "closed" }, "It or its repository is deleted, or hidden from helix.");
  const { forge, pull: first, isOwn } = found;
  if (!isOwn) return { pr: { ...known, doubt: "not_own", activity: undefined }, depth: "full" };
  const headline = { ...known, ...headlineOf(first) };
  if (first.state !== "open") return ended(headline, null);
  if (first.archived) return ended({ ...headline, state: "closed" }, "Its repository is archived.");
  // GitHub and GitLab look for conflicts only once they are asked. Where the base is known, git answers sooner.
  const pull = first.baseHead ? first : await forge.awaitMergeability(first);
  if (pull.state !== "open") return ended({ ...known, ...headlineOf(pull) }, null);
  return await readOpen(services, job, { forge, pull, known, fully });
}

function ended(pr: PullState, refusal: string | null): Observation {
  const cleared = { conflicts: false, requests: [], waitingOn: [], queue: undefined, activity: undefined };
  return { pr: { ...pr, ...cleared, refusal }, depth: "full" };
}

interface Reading {
  forge: Forge;
  pull: PullRequest;
  known: PullState;
  fully: boolean;
}

async function readOpen({ sources }: FleetServices, job: Job, reading: Reading): Promise<Observation> {
  const { forge, pull, known, fully } = reading;
  const { head, baseBranch, activity } = pull;
  const history = new History(sources, job, forge, pull);
  const isAsBefore = head === known.head && baseBranch === known.baseBranch && activity === known.activity;
  // One without `rules` has never been read by this version.
  const isQuiet = !fully && isAsBefore && activity !== undefined && !known.requests.length && known.rules !== undefined;
  const { requests, ...discussion } = isQuiet ? { requests: [] } : await readDiscussion(forge, pull);
  const rules = isQuiet && known.rules && !isHeldByRules(known) ? known.rules : await readRules(forge, pull);
  const { failed, ...checks } = await readChecks({
    forge,
    pull,
    known,
    required: rules.requiredChecks,
    ignored: wantedDelivery(job).pr?.ignoreChecks ?? [],
    quick: !fully,
    baseHead: () => history.baseHead(),
  });
  const seen: PullState = {
    ...known,
    ...headlineOf(pull),
    ...discussion,
    ...checks,
    ...await history.conflicts(known),
    rules,
    activity,
    doubt: memoryIn(pull.body)?.fleet === known.memory.fleet ? undefined : "no_record",
    memory: await memoryAfterPush(job, reading, history),
    requests: requests.map(({ id }) => id),
    // Gitea tells of this only by refusing a merge, so what was learnt holds until the branch moves.
    behind: pull.mergeability === "behind" || known.behind && known.head === head,
  };
  const blocked = pull.blocked ?? whyRulesBlock(seen);
  const isRefusedStill = known.refusal === known.blocked ? known.blocked === blocked : isAsBefore;
  const seemsReady = seen.checks === "passed" && seen.approvals.length > 0 && pull.baseHead !== undefined;
  const base = await history.base(seen, fully || seemsReady);
  const sameChange = await history.sameChange(seen, base?.commit !== known.base?.commit);
  const pr = withoutLapsedNote({ ...seen, blocked, refusal: isRefusedStill ? known.refusal : null, base, sameChange });
  return { pr, depth: fully ? "full" : "quick", open: { forge, pull, failed, requests } };
}

async function readRules(forge: Forge, pull: PullRequest): Promise<NonNullable<PullState["rules"]>> {
  const { requiredChecks, requiredApprovals, mayMerge, methods } = await forge.getRules(pull);
  return { requiredChecks, requiredApprovals, mayMerge, methods };
}

/** Nothing on a pull request shows that a rule has been lifted, so the rules are read while they are what it waits for. */
function isHeldByRules({ blocked, refusal, approvals, troubles = [] }: PullState): boolean {
  return Boolean(blocked && (refusal || approvals.length)) || troubles.some(({ is }) => is === "missing");
}

function whyRulesBlock({ rules, approvals }: PullState): string | undefined {
  if (!rules) return undefined;
  if (!rules.mayMerge) return "Branch protection does not let helix's account merge.";
  return approvals.length < rules.requiredApprovals ? "Branch protection requires more approvals." : undefined;
}

/** Who has pushed is asked only if that would let helix go on. What comes in mid-round may be the agent's own push. */
async function memoryAfterPush({ work }: Job, { forge, pull, known }: Reading, history: History): Promise<PullMemory> {
  const memory = newestMemory(pull, known.memory);
  if (!isNewHead(memory, pull.head)) return memory;
  const matters = (memory.modelRounds > 0 || memory.needs !== undefined) && work.is !== "open";
  const pusher = matters && await forge.pusherOf(pull);
  const isByPerson = pusher && pusher.login !== pull.author && await isWriter(forge, pull, pusher) &&
    !BOT_NAME.test(`${pusher.login} ${await history.makersOfHead()}`);
  return afterPush(memory, pull.head, Boolean(isByPerson));
}
