// Judges a merge by its checks and its age. It is pure.
import type { Check } from "../../forge/forge.ts";
import type { Health } from "../protocol/job.ts";

/** A check may start late, so a merge that has passed is read for this long. */
const WATCH_MS = 30 * 60_000;

export interface MergeFacts {
  checks: Check[];
  /** Those of the merge commit's parent. They are needed only if one of its own `needsParent`. */
  parentChecks: Check[];
  soakEnd: number;
  now: number;
  hasCommand: boolean;
}

/** Returns the failures that the merge is to blame for. One whose parent's run has yet to end is not known to be. */
export function newFailures({ checks, parentChecks }: Pick<MergeFacts, "checks" | "parentChecks">): Check[] {
  const excused = parentChecks.filter(({ state }) => state === "failed" || state === "pending").map(keyOf);
  return checks.filter((check) => check.state === "failed" && !excused.includes(keyOf(check)));
}

/** A failure, or a wait for someone's approval, counts only if the parent does not have it too. */
export function needsParent({ state }: Check): boolean {
  return state === "failed" || state === "action_required";
}

export function keyOf({ workflow, name }: Check): string {
  return workflow ? `${workflow} / ${name}` : name;
}

/** Returns the state of a merge that is not known to be unhealthy. */
export function stateOf(before: Health["state"] | undefined, facts: MergeFacts): Health["state"] {
  const { checks, parentChecks, soakEnd, now, hasCommand } = facts;
  const isAsOnParent = (check: Check): boolean =>
    parentChecks.some((other) => keyOf(other) === keyOf(check) && other.state === check.state);
  const isOpen = checks.some((check) => check.state === "pending" || needsParent(check) && !isAsOnParent(check));
  if (before === "healthy") return isOpen || now < soakEnd + WATCH_MS ? "healthy" : "final";
  if (isOpen || now < soakEnd) return "pending";
  return hasCommand ? "checked" : "healthy";
}
