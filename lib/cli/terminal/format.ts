import type { Usage } from "../../core/protocol/outcome.ts";
import { formatCost, totalTokens } from "../../core/usage.ts";
import { oneLine } from "../../util/text.ts";
import { type Colour, sanitize } from "./streams.ts";

/** Makes untrusted text safe and short enough for one line of a terminal. */
export function cell(text: string, limit = 100): string {
  return oneLine(sanitize(text.slice(0, limit * 8)), limit);
}

export function formatTokens(count: number): string {
  return count < 1000 ? String(count) : count < 1e6 ? `${(count / 1e3).toFixed(1)}k` : `${(count / 1e6).toFixed(2)}M`;
}

export function formatUsage(usage: Usage): string {
  return `${formatTokens(totalTokens(usage))} tokens, ${formatCost(usage.costUsd)}`;
}

export function colourOf(status: string): Colour {
  if (["completed", "changed", "revised", "merged", "loaded", "enabled", "ok"].includes(status)) return "green";
  if (status === "failed" || status === "halted") return "red";
  if (["limit", "cancelled", "interrupted", "unfinished", "stopped", "warning"].includes(status)) return "yellow";
  return status === "running" || status === "on-demand" ? "cyan" : "dim";
}

export function projectContextLine(chars: number): string {
  return `Project ctx: ${chars ? `${chars} chars` : "(none)"}`;
}
