// Narrows a set of tools.
import { isNamed } from "./tool-names.ts";
import { changesNothing, type Tool } from "./tool.ts";

export interface ToolLimit {
  only?: string[];
  without?: string[];
  /** Drops the tools that can change things, except MCP tools that `only` names. */
  readOnly?: boolean;
  /** Drops every tool that is not among these. */
  ceiling?: Tool[];
}

/** Returns the tools that every limit admits. Flags, agents, switches and sub-agents all shrink a tool set this way. */
export function limitTools(tools: Tool[], ...limits: ToolLimit[]): Tool[] {
  return tools.filter((tool) => limits.every((limit) => admits(limit, tool)));
}

function admits({ only, without = [], readOnly, ceiling }: ToolLimit, tool: Tool): boolean {
  if (only && !isNamed(tool.name, only) || isNamed(tool.name, without)) return false;
  if (ceiling && !ceiling.some((held) => held.name === tool.name && held.origin === tool.origin)) return false;
  if (!readOnly) return true;
  return tool.origin === "builtin" ? changesNothing(tool) : only !== undefined;
}
