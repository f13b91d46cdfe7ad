import { matchesWildcard } from "../util/text.ts";
import { UsageError } from "./errors.ts";

export const DELEGATION_TOOLS = ["spawn_agent", "check_agents", "steer_agent"];
export const SWITCH_TOOLS = ["list_projects", "switch_project"];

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
  ["Skill", ["activate_skill"]],
  ["Task", DELEGATION_TOOLS],
  ["Agent", DELEGATION_TOOLS],
]);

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

/** What the pattern of a deny rule on each of these tools is matched against. */
export const RULE_TARGETS = new Map<string, "command" | "Read" | "Edit">([
  ["bash", "command"],
  ["read_file", "Read"],
  ["grep", "Read"],
  ["glob", "Read"],
  ["edit_file", "Edit"],
  ["write_file", "Edit"],
]);

/** Reads `Tool` or `Tool(pattern)`, under helix's name for the tool or Claude Code's. */
export function parseRule(rule: string): { tools: string[]; pattern?: string } | undefined {
  const [, name, pattern] = /^(mcp__[^()]+?|[\w*.-]+)\s*(?:\((.*)\))?$/s.exec(rule.trim()) ?? [];
  // People name a server's tool as the server does. Its arguments mean nothing to helix, so a pattern covers them all.
  if (name?.startsWith("mcp__")) return { tools: [name.includes("*") ? name.replace(/[^\w*-]/g, "_") : legal(name)] };
  return name ? { tools: CLAUDE_CODE_NAMES.get(name) ?? [name], pattern: pattern?.trim() } : undefined;
}

export function toolPatterns(names: string[]): string[] {
  return names.flatMap((name) => parseRule(name)?.tools ?? name);
}

/** The tools that deny rules without a pattern take away. */
export function deniedTools(rules: string[]): string[] {
  const tools = rules.map(parseRule).flatMap((rule) => rule && !rule.pattern ? rule.tools : []);
  return tools.includes("edit_file") ? [...tools, "write_file"] : tools;
}

/** `mcp__db` is short for `mcp__db__*`. */
export function isNamed(tool: string, patterns: string[]): boolean {
  return patterns.some((pattern) =>
    matchesWildcard(pattern, tool) || /^mcp__(?!.*__)/.test(pattern) && tool.startsWith(`${pattern}__`)
  );
}

export function mcpToolName(server: string, tool: string): string {
  return legal(`mcp__${server}__${tool}`);
}

/** A name that every provider takes. */
function legal(name: string): string {
  const plain = name.replace(/[^\w-]/g, "_");
  if (plain.length <= MAX_NAME_CHARS) return plain;
  return `${plain.slice(0, MAX_NAME_CHARS - 9)}_${Bun.SHA256.hash(plain, "hex").slice(0, 8)}`;
}

/** Whether any tool of this server could fit the patterns, which can be told without starting it. */
export function mayName(server: string, patterns: string[]): boolean {
  const prefix = mcpToolName(server, "");
  return patterns.some((pattern) =>
    `${pattern}__`.startsWith(prefix) || pattern.includes("*") && prefix.startsWith(pattern.split("*")[0]!)
  );
}

/** A list of tools as a user gives it. `Bash(ls)` would read as a limit, and grant all of bash. */
export function wholeTools(names: string[]): string[] {
  const limited = names.find((name) => !parseRule(name) || name.includes("("));
  if (limited) {
    throw new UsageError(`tools: "${limited}" is not a tool's name. To limit what a tool may do, use a deny rule.`);
  }
  return toolPatterns(names);
}
