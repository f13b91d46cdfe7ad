import { MAX_RESULT_CHARS, type ToolResult } from "../core/tool.ts";
import { clip } from "../util/text.ts";
import type { Agent } from "./agent.ts";

/** Cuts text to fit a tool result, and adds the path of a file that holds all of it. */
export function truncate(
  agent: Agent,
  { text, wholeAt }: Pick<ToolResult, "text" | "wholeAt">,
  limit = MAX_RESULT_CHARS,
): string {
  if (text.length <= limit && !wholeAt) return text;
  const note = `\n[… Cut here. The whole output is in ${wholeAt ?? agent.spill(text)} …]\n`;
  return clip(text, Math.min(limit, text.length - 1), note);
}
