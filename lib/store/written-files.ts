import type { Host } from "../core/host.ts";
import { readState } from "./runs.ts";

/**
 * Returns the real paths of the files that a run and its sub-agents wrote with a file tool, over all their turns.
 * An isolated sub-agent is left out with all below it, since its files are in a clone of its own.
 */
export function filesWrittenBy(host: Host, run: string): string[] {
  const state = readState(host, run);
  if (!state) return [];
  const children = [...state.children.values()].filter((child) => !child.spec.isolated);
  return [...new Set([...state.written, ...children.flatMap((child) => filesWrittenBy(host, child.run))])];
}
