import type { Outcome } from "./protocol/outcome.ts";

export function exitCodeOf({ status, error }: Pick<Outcome, "status" | "error">): number {
  if (status === "cancelled" && error?.code === "sigint") return 130;
  if (status === "cancelled" && error?.code === "sigterm") return 143;
  return { completed: 0, failed: 1, cancelled: 1, limit: 3 }[status];
}

/** Describes a sub-agent's outcome to its parent's model. */
export function describeOutcome({ run, status, text, error, branch }: Outcome): string {
  return [
    `Sub-agent ${run}: ${status}${error ? ` (${error.code}: ${error.message})` : ""}`,
    branch && `Its work is on the branch ${branch}.`,
    text,
  ].filter(Boolean).join("\n");
}
