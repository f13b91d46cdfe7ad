import { definedOnly } from "../util/objects.ts";
import { DEFAULTS, type RunSettings } from "./spec.ts";
import { isNamed } from "./tool-names.ts";
import { changesNothing, type Tool } from "./tool.ts";

export interface ToolLimit {
  only?: string[];
  without?: string[];
  /** Drops what can change things, but for MCP tools that `only` names. */
  readOnly?: boolean;
  /** Nothing beyond these. */
  ceiling?: Tool[];
}

/** The one way in which a tool set changes, for flags, agents, switches and children alike. It only ever shrinks. */
export function narrow(tools: Tool[], ...limits: ToolLimit[]): Tool[] {
  return tools.filter((tool) => limits.every((limit) => admits(limit, tool)));
}

function admits({ only, without = [], readOnly, ceiling }: ToolLimit, tool: Tool): boolean {
  if (only && !isNamed(tool.name, only) || isNamed(tool.name, without)) return false;
  if (ceiling && !ceiling.some((held) => held.name === tool.name && held.origin === tool.origin)) return false;
  if (!readOnly) return true;
  return tool.origin === "builtin" ? changesNothing(tool) : only !== undefined;
}

type Ceiling = Pick<RunSettings, "tools" | "readOnly" | "deny">;

/** The flags that hold a run to what both of these allow. */
export function narrowCeiling(outer: Ceiling, inner: Ceiling): Ceiling {
  let tools = outer.tools ?? inner.tools;
  if (outer.tools && inner.tools) {
    tools = [
      ...inner.tools.filter((name) => isNamed(name, outer.tools!)),
      ...outer.tools.filter((name) => isNamed(name, inner.tools!)),
    ];
  } else if (outer.readOnly && !outer.tools) {
    // Naming an MCP tool would admit it, and the outer run has none.
    tools = tools?.filter((name) => !name.startsWith("mcp") && !name.includes("*"));
  }
  return {
    tools,
    readOnly: outer.readOnly || inner.readOnly,
    deny: [...new Set([...outer.deny ?? [], ...inner.deny ?? []])],
  };
}

/** What an API request or a queued job gets: its own choices, within the limits of the process that runs it. */
export function narrowSettings(outer: RunSettings, inner: RunSettings): RunSettings {
  const lowest = (key: "maxCost" | "maxTokens" | "timeoutMs"): number | undefined =>
    outer[key] === undefined ? inner[key] : Math.min(outer[key], inner[key] ?? Infinity);
  const within = (key: keyof typeof DEFAULTS): number => Math.min(outer[key] ?? DEFAULTS[key], inner[key] ?? Infinity);
  return {
    ...outer,
    ...definedOnly(inner),
    ...narrowCeiling(outer, inner),
    maxCost: lowest("maxCost"),
    maxTokens: lowest("maxTokens"),
    timeoutMs: lowest("timeoutMs"),
    maxSteps: within("maxSteps"),
    maxAgents: within("maxAgents"),
    maxDepth: within("maxDepth"),
    concurrency: within("concurrency"),
    sandbox: inner.sandbox === "on" ? "on" : outer.sandbox ?? "auto",
    noContext: outer.noContext || inner.noContext,
    noNetwork: outer.noNetwork || inner.noNetwork,
    baseUrl: outer.baseUrl,
    // Always set, so that they also replace what a resumed run has stored.
    addDirs: outer.addDirs ?? [],
    trust: outer.trust ?? false,
    mcpConfig: outer.mcpConfig,
    contextFile: outer.contextFile,
    keepBackground: outer.keepBackground ?? false,
  };
}
