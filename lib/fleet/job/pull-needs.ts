// Says why a pull request needs a person, and what would let it go on. It is worked out afresh from each reading.
import { oneLine, plural } from "../../util/text.ts";
import type { NeedCause, PullMemory, PullState } from "../protocol/job.ts";
import type { Trouble } from "../protocol/pull-facts.ts";
import type { Job, Request } from "./job.ts";

export interface PersonNeed {
  cause: NeedCause | "not_own" | "no_record" | "other_base" | "rewritten_base" | "method";
  why: string;
  remedy: string;
}

/** A need that the record keeps, since it comes from what helix has tried, and the forge does not show it. */
export type Note = PersonNeed & { cause: NeedCause };

const MAX_OVERTAKEN = 3;

const BY_HAND = "merge it by hand";
const REMEDIES: Record<PersonNeed["cause"], string> = {
  request: "Push to this branch, or ask again with a comment that starts with `/helix`.",
  conflict: "Merge the base into this branch, and push it.",
  checks:
    "Get its checks to pass, by running them again or with a push, or ask helix in a comment that starts with `/helix`.",
  revision: "The fleet's owner must revise it again, or reject it.",
  not_own: "helix leaves it alone. If the token is another account's than it was, go back to the first.",
  no_record: `Restore the description from its history, or ${BY_HAND}.`,
  other_base: `Point it back, or ${BY_HAND}.`,
  rewritten_base: "The fleet's owner must reject the job, and then resume it by name to start from the new base.",
  method: `Rebase this branch onto its base, or ${BY_HAND}.`,
};

const TROUBLES: Record<Trouble["is"], string> = {
  failed: "Its checks have failed, and a round could not mend them",
  failed_on_base: "A check fails on its base too",
  cancelled: "A check was cancelled",
  action_required: "A check awaits someone's action",
  missing: "A required check has not reported in an hour",
};

export function need<Cause extends PersonNeed["cause"]>(cause: Cause, why: string): PersonNeed & { cause: Cause } {
  return { cause, why, remedy: REMEDIES[cause] };
}

/** Returns why helix may neither work on a pull request nor merge it, whatever is asked or waived. */
export function doubtAbout({ delivery }: Job, { doubt, base, baseBranch }: PullState): PersonNeed | undefined {
  if (doubt === "not_own") return need(doubt, "Its author, its branch or its repository is not this job's.");
  if (doubt === "no_record") return need(doubt, "Its description has lost helix's hidden record.");
  if (base?.is === "other") {
    return need("other_base", `It points at ${baseBranch}, and the job's base is ${delivery.branch?.baseBranch}.`);
  }
  if (base?.is !== "rewritten") return undefined;
  return need("rewritten_base", `${baseBranch} has been rewritten, and a merge could bring back what was taken out.`);
}

export function needOf(job: Job, pull: PullState): PersonNeed | undefined {
  const doubt = doubtAbout(job, pull);
  if (doubt || pull.heldBy || pull.queue === "queued") return doubt;
  const { memory } = pull;
  // A person's request is worth a round, whatever an earlier one came to.
  if (memory.needs && !pull.requests.length) return need(causeOfNote(memory), memory.needs);
  const cause = causeOfRound(pull);
  if (cause) {
    const noModel = whyNoModel(job, pull);
    return noModel ? need(cause, `${ROUND_CAUSES[cause]}, and ${noModel}.`) : undefined;
  }
  const [trouble] = pull.troubles ?? [];
  if (trouble) {
    const names = pull.troubles?.filter(({ is }) => is === trouble.is).map(({ name }) => name) ?? [];
    return need("checks", `${TROUBLES[trouble.is]}: ${oneLine(names.join(", "), 300)}.`);
  }
  if (pull.needsRebase !== pull.head) return undefined;
  return need("method", "It holds a merge of its base, which a rebase merge cannot take.");
}

/** Names a need, so that one comment tells of it however often it is found. */
export function keyOf({ cause }: PersonNeed, { head, memory }: PullState): string {
  const isOfHead = cause === "checks" || cause === "conflict" || cause === "method";
  return `needs:${cause}:${isOfHead ? head : memory.ownHeads.at(-1)}`;
}

/** Tells whether helix has nothing more to say of a need. It says nothing on a pull request that is not its own. */
export function isTold(need: PersonNeed, pull: PullState): boolean {
  if (pull.doubt === "not_own") return true;
  return Boolean(pull.told?.includes(keyOf(need, pull))) && !(refusesRequests(need) && pull.requests.length);
}

/** Under any other need, a request waits for its round. */
export function refusesRequests(need: PersonNeed): need is Note {
  return need.cause === "request" || need.cause === "revision";
}

const ROUND_CAUSES = { request: "A change is requested", conflict: "It conflicts", checks: "Its checks have failed" };

export function causeOfRound(pull: PullState): keyof typeof ROUND_CAUSES | undefined {
  if (pull.requests.length) return "request";
  if (pull.conflicts) return "conflict";
  return hasNewFailure(pull) ? "checks" : undefined;
}

export function hasNewFailure({ checks, failure, memory }: PullState): boolean {
  return checks === "failed" && failure !== undefined && failure !== memory.failure;
}

export function whyNoModel(
  { plan: { steps, revert, maxRounds } }: Job,
  { requests, memory }: PullState,
): string | undefined {
  if (!steps.task && !revert) return "the job has no task, and so no agent";
  // The agent itself may be what pushes, and a request that it never gets to answer would cost rounds for ever.
  if ((memory.overtaken ?? 0) >= MAX_OVERTAKEN) return `its branch has moved during ${MAX_OVERTAKEN} rounds in a row`;
  // A person's request begins a fresh count.
  const used = requests.length ? 0 : memory.modelRounds;
  return used >= maxRounds ? `helix has had the ${plural(maxRounds, "round")} that maxRounds allows` : undefined;
}

export function causeOfRequest({ cause, requests, mergeBase }: Request): NeedCause {
  if (cause !== "sync") return "revision";
  if (requests?.length) return "request";
  return mergeBase ? "conflict" : "checks";
}

/** Tells whether what a round failed to mend is still there. Nothing on a forge shows that a request has been met. */
export function isStillThere(cause: NeedCause, failure: string | undefined, pull: PullState): boolean {
  if (cause === "conflict") return pull.conflicts || pull.behind;
  return cause !== "checks" || pull.checks === "failed" && (!failure || failure === pull.failure);
}

/** Drops the record's note of a round that came to nothing, once its cause has gone. */
export function withoutLapsedNote(pull: PullState): PullState {
  const { memory } = pull;
  // The first records name a failure in another way.
  if (!memory.needs || isStillThere(causeOfNote(memory), memory.needsFor && memory.failure, pull)) return pull;
  return { ...pull, memory: { ...memory, needs: undefined, needsFor: undefined } };
}

/** The first records have only the note's words. */
function causeOfNote({ needs = "", needsFor, failure }: PullMemory): NeedCause {
  if (needsFor) return needsFor;
  if (needs.startsWith("A revision")) return "revision";
  if (/^It (conflicts|cannot be merged)/.test(needs)) return "conflict";
  return needs.startsWith("Its checks") || failure && needs.startsWith("A round") ? "checks" : "request";
}
