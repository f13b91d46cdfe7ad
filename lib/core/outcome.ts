// What a run's outcome means for the exit code and for a parent agent.
import type { Outcome } from "./protocol/outcome.ts";

const MAX_LISTED_FILES = 100;

/** Tells whether the outcome's text is meant for the user: an accepted answer, or the model's reason for giving up. */
export function hasAnswer({ status, error }: Pick<Outcome, "status" | "error">): boolean {
  return status === "completed" || error?.code === "gave_up";
}

export function exitCodeOf({ status, error }: Pick<Outcome, "status" | "error">): number {
  if (status === "cancelled" && error?.code === "sigint") return 130;
  if (status === "cancelled" && error?.code === "sigterm") return 143;
  return { completed: 0, failed: 1, cancelled: 1, limit: 3 }[status];
}

/** Describes a sub-agent's outcome to its parent's model. */
export function describeOutcome({ run, status, text, error, branch, handover }: Outcome): string {
  const { wrote = [], lastWords } = handover ?? {};
  const more = wrote.length > MAX_LISTED_FILES ? ` and ${wrote.length - MAX_LISTED_FILES} more` : "";
  return [
    `Sub-agent ${run}: ${status}${error ? ` (${error.code}: ${error.message})` : ""}`,
    branch && `Its work is on the branch ${branch}.`,
    wrote.length && `With file tools it wrote: ${wrote.slice(0, MAX_LISTED_FILES).join(", ")}${more}`,
    text || lastWords && `Its last words: ${lastWords}`,
  ].filter(Boolean).join("\n");
}
