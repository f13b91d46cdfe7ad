// The names of tools: helix's own, other agents' names for them, and the rules and patterns that name them.
import { matchesWildcard } from "../util/text.ts";
import { UsageError } from "./errors.ts";

export const DELEGATION_TOOLS = ["spawn_agent", "check_agents", "steer_agent"];
export const SWITCH_TOOLS = ["list_projects", "switch_project"];
export const SKILL_TOOL = "activate_skill";

const MAX_NAME_CHARS = 64;

const CLAUDE_CODE_NAMES = new Map([
  ["Read", ["read_file"]],
  ["Write", ["write_file"]],
  ["Edit", ["edit_file"]],
  ["MultiEdit", ["edit_file"]],
  ["Bash", ["bash"]],
  ["Grep", ["grep"]],
  ["Glob", ["glob"]],
  ["LS", ["glob"]],
  ["Skill", [SKILL_TOOL]],
  ["Agent", DELEGATION_TOOLS],
  ["Task", DELEGATION_TOOLS],
  ["ToolSearch", ["tool_search"]],
]);

export const BUILT_IN_NAMES = [...new Set([...CLAUDE_CODE_NAMES.values(), SWITCH_TOOLS].flat())];

/** Claude Code's tools that helix has no equivalent of. A file that names one has not made a mistake. */
const CLAUDE_CODE_ONLY = [
  ...["WebFetch", "WebSearch", "TodoRead", "TodoWrite", "NotebookRead", "NotebookEdit", "LSP", "PowerShell"],
  ...["BashOutput", "KillBash", "KillShell", "Monitor", "SlashCommand", "AskUserQuestion", "SendMessage"],
  ...["Task*", "Team*", "Cron*", "*PlanMode", "*Worktree", "*McpResource*"],
];

/** Claude Code's names for the keys of a tool's input, where they differ from helix's. */
const CLAUDE_CODE_KEYS = new Map([
  ["background", "run_in_background"],
  ["ignore_case", "-i"],
  ["task", "prompt"],
  ["agent", "subagent_type"],
  ["name", "skill"],
  ["arguments", "args"],
]);

/** Returns Claude Code's names for one of helix's tools, the current one first. */
export function claudeCodeNames(tool: string): string[] {
  return [...CLAUDE_CODE_NAMES].filter(([, [first]]) => first === tool).map(([name]) => name);
}

/** Returns a built-in tool's input with each value under Claude Code's key too, for a hook that was written for it. */
export function asClaudeCodeInput(input: object): Record<string, unknown> {
  const renamed = Object.entries(input).map(([key, value]) => [CLAUDE_CODE_KEYS.get(key) ?? key, value]);
  return { ...input, ...Object.fromEntries(renamed) };
}

/** Other agents' names for helix's tools, besides Claude Code's, in lower case and without `_` or `-`. */
const OTHER_NAMES = {
  read_file: ["readfile", "view", "viewimage"],
  write_file: ["writefile", "createfile", "writetofile"],
  edit_file: ["editfile", "replace", "strreplace", "replaceinfile", "applypatch"],
  bash: ["shell", "shellcommand", "execcommand", "runshellcommand", "runcommand", "executecommand", "runterminalcmd"],
  grep: ["grepsearch", "grepfiles", "searchfilecontent"],
  glob: ["listdir", "listdirectory", "listfiles"],
};

/** Returns helix's name for another agent's tool, if it has one. */
export function equivalentTool(name: string): string | undefined {
  const plain = name.toLowerCase().replace(/[_-]/g, "");
  return [...CLAUDE_CODE_NAMES].find(([theirs]) => theirs.toLowerCase() === plain)?.[1][0] ??
    Object.entries(OTHER_NAMES).find(([, theirs]) => theirs.includes(plain))?.[0];
}

/** For each tool, what the pattern of a deny rule on it is matched against. */
export const RULE_TARGETS = new Map<string, "command" | "Read" | "Edit" | "Skill" | "Agent">([
  ["bash", "command"],
  ["read_file", "Read"],
  ["grep", "Read"],
  ["glob", "Read"],
  ["edit_file", "Edit"],
  ["write_file", "Edit"],
  [SKILL_TOOL, "Skill"],
  ["spawn_agent", "Agent"],
]);

/** Reads `Tool` or `Tool(pattern)`, under helix's name for the tool or Claude Code's. */
export function parseRule(rule: string): { tools: string[]; pattern?: string } | undefined {
  const [, name, pattern] = /^(mcp__[^()]+?|[\w*.-]+)\s*(?:\((.*)\))?$/s.exec(rule.trim()) ?? [];
  // People write an MCP tool's name as its server does, so it is made legal here. A pattern on it covers all its calls.
  if (name?.startsWith("mcp__")) return { tools: [name.includes("*") ? name.replace(/[^\w*-]/g, "_") : legal(name)] };
  return name ? { tools: CLAUDE_CODE_NAMES.get(name) ?? [name], pattern: pattern?.trim() } : undefined;
}

/** Tells whether a rule or a name is about one of helix's tools, or about what could be an MCP server's. */
export function namesATool(rule: string): boolean {
  const tools = parseRule(rule)?.tools ?? [];
  return tools.some((tool) => /^mcp(__|_?\*)/.test(tool)) || BUILT_IN_NAMES.some((name) => isNamed(name, tools));
}

/** Tells whether a rule or a name is about a tool that Claude Code has and helix lacks. */
export function isKnownToClaudeCode(rule: string): boolean {
  return parseRule(rule)?.tools.some((tool) => isNamed(tool, CLAUDE_CODE_ONLY)) ?? false;
}

/** Returns the bundled agent that does the job of one of Claude Code's built-in agents, or else the name as it is. */
export function equivalentAgent(name: string): string {
  return /^general-purpose$/i.test(name) ? "worker" : name === "Explore" ? "explore" : name;
}

/** Returns the deny rule, such as `Skill(deploy)`, that refuses this skill or agent. */
export function ruleAgainst(deny: string[], kind: "Skill" | "Agent", name: string): string | undefined {
  return deny.find((rule) => {
    const { tools: [tool = ""] = [], pattern } = parseRule(rule) ?? {};
    if (!pattern || takesWholeTool(rule) || RULE_TARGETS.get(tool) !== kind) return false;
    return pattern.split(",").some((item) => {
      // What follows a skill's name, as in "deploy *" or "deploy:*", is about its arguments.
      const written = item.trim().replace(/^\/|:\*$/g, "");
      const readings = kind === "Skill" ? [written, written.split(" ")[0]!] : [written, equivalentAgent(written)];
      return readings.some((reading) => matchesWildcard(reading.toLowerCase(), name.toLowerCase()));
    });
  });
}

/** Throws if a deny rule refuses this skill or agent. */
export function refuseIfDenied(deny: string[], kind: "Skill" | "Agent", name: string): void {
  const rule = ruleAgainst(deny, kind, name);
  if (rule) throw new UsageError(`The ${kind.toLowerCase()} ${name} is refused by the deny rule ${rule}.`, "forbidden");
}

/** A rule without a pattern takes its tool away, and so does one that denies every skill or every agent. */
function takesWholeTool(rule: string): boolean {
  return !parseRule(rule)?.pattern || /^(Skill|Agent|Task)\s*\(\s*\*\s*\)$/.test(rule.trim());
}

/** Translates names that may be Claude Code's into helix's, and drops their patterns. */
export function toolPatterns(names: string[]): string[] {
  return names.flatMap((name) => parseRule(name)?.tools ?? name);
}

/** Returns the tools that deny rules take away whole. */
export function deniedTools(rules: string[]): string[] {
  return toolsCoveredBy(rules.filter(takesWholeTool).flatMap((rule) => parseRule(rule)?.tools ?? []));
}

/** A rule on `Edit` covers writing too, as in Claude Code. */
export function toolsCoveredBy(tools: string[]): string[] {
  return tools.includes("edit_file") ? [...tools, "write_file"] : tools;
}

/** Tells whether a tool's name fits any of the patterns. `mcp__db` is short for `mcp__db__*`. */
export function isNamed(tool: string, patterns: string[]): boolean {
  return patterns.some((pattern) =>
    matchesWildcard(pattern, tool) || /^mcp__(?!.*__)/.test(pattern) && tool.startsWith(`${pattern}__`)
  );
}

export function mcpToolName(server: string, tool: string): string {
  return legal(`mcp__${server}__${tool}`);
}

/** Returns a name that every provider takes: only safe characters, and at most 64 of them. */
function legal(name: string): string {
  const plain = name.replace(/[^\w-]/g, "_");
  if (plain.length <= MAX_NAME_CHARS) return plain;
  return `${plain.slice(0, MAX_NAME_CHARS - 9)}_${Bun.SHA256.hash(plain, "hex").slice(0, 8)}`;
}

/** Tells whether any tool of this server could fit the patterns, without starting the server. */
export function mayName(server: string, patterns: string[]): boolean {
  const prefix = mcpToolName(server, "");
  return patterns.some((pattern) =>
    `${pattern}__`.startsWith(prefix) || pattern.includes("*") && prefix.startsWith(pattern.split("*")[0]!)
  );
}

/** Translates a user's list of tools. It refuses `Bash(ls)`, which looks like a limit but would grant all of bash. */
export function wholeTools(names: string[]): string[] {
  const limited = names.find((name) => !parseRule(name) || name.includes("("));
  if (limited) {
    throw new UsageError(`tools: "${limited}" is not a tool's name. To limit what a tool may do, use a deny rule.`);
  }
  return toolPatterns(names);
}
