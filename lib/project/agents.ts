// Finds and reads the definitions of agents, which are in Claude Code's format.
import { basename, join } from "node:path";
import { BUNDLED_AGENTS } from "../../bundle/mod.ts";
import type { AgentDefinition } from "../core/protocol/manifest.ts";
import { isKnownToClaudeCode, isNamed, namesATool, parseRule, toolPatterns } from "../core/tool-names.ts";
import { bundlePath } from "../system/unpack.ts";
import { oneLine } from "../util/text.ts";
import { foldersUpToGitRoot } from "./startup-instructions.ts";
import { type FrontMatter, frontMatter, unappliedKeys } from "./front-matter.ts";
import type { ContextReader } from "./context-reader.ts";

const MAX_DESCRIPTION_CHARS = 300;
/** Restrictions that Claude Code applies to an agent and helix does not. */
const UNAPPLIED_KEYS = ["hooks", "maxTurns", "isolation"];

/** Returns the project's, the user's and the bundled agents. Of several with one name, the first in that order wins. */
export function loadAgents(reader: ContextReader): AgentDefinition[] {
  const { host, place } = reader;
  const personal = [join(host.home, "agents"), join(host.userHome, ".claude/agents")];
  const agents = new Map<string, AgentDefinition>();
  const add = (path: string, document: string, bundled: boolean): void => {
    const fields = frontMatter(document);
    const agent = parseAgent(path, fields, bundled);
    if (agents.getOrInsert(agent.name, agent) !== agent) return;
    for (const warning of warningsFor(fields)) reader.report(`${path}: ${warning}`, false);
  };
  for (const home of [...foldersUpToGitRoot(place).map((folder) => join(folder, ".claude/agents")), ...personal]) {
    for (const path of reader.markdownBelow(home)) {
      const file = reader.read(path, { owner: personal.includes(home) ? null : path });
      if (file && "text" in file && basename(path) !== "README.md") add(path, file.text, false);
    }
  }
  for (const [name, text] of Object.entries(BUNDLED_AGENTS)) {
    add(bundlePath(host.home, `agents/${name}.md`), text, true);
  }
  return [...agents.values()];
}

function parseAgent(path: string, fields: FrontMatter, bundled: boolean): AgentDefinition {
  const { text, prose, body } = fields;
  const [tools, withoutTools] = ["tools", "disallowedTools"].map((key) => toolsIn(fields, key));
  const model = text("model");
  return {
    name: oneLine(text("name") ?? basename(path, ".md"), 100),
    description: oneLine(prose("description") ?? "", MAX_DESCRIPTION_CHARS),
    path,
    prompt: body,
    tools: tools && !tools.includes("*") ? toolPatterns(tools) : undefined,
    commands: tools && commandsIn(tools),
    withoutTools: withoutTools && toolPatterns(withoutTools),
    readOnly: text("permissionMode")?.toLowerCase() === "plan" || undefined,
    // Claude Code's "inherit", "opus" and the like name no provider, so they mean the run's own model.
    model: model?.includes("/") ? model : undefined,
    bundled,
  };
}

/** Returns the entries of a list of tools as they are written, such as `Read` and `Bash(git diff:*)`. */
function toolsIn({ list }: FrontMatter, key: string): string[] | undefined {
  return list(key)?.flatMap((item) =>
    /^all( tools)?$/i.test(item) ? "*" : item.match(/[^\s(]+(?: ?\((?:[^()]|\([^()]*\)?)*\)?)?/g) ?? []
  );
}

/** Returns the patterns of entries such as `Bash(git diff:*)`, unless there are none or another grants all of bash. */
function commandsIn(tools: string[]): string[] | undefined {
  const patterns = tools.filter(grantsBash).map((entry) => parseRule(entry)?.pattern ?? "*");
  if (!patterns.length || patterns.includes("*")) return undefined;
  // People also list several in one entry: "Bash(git diff:*, git log:*)".
  return patterns.flatMap((pattern) => pattern.split(/(?<=:\*)\s*,\s*/));
}

function grantsBash(entry: string): boolean {
  return isNamed("bash", toolPatterns([entry]));
}

/** Describes what the definition asks for and will not get. */
function warningsFor(fields: FrontMatter): string[] {
  const granted = toolsIn(fields, "tools") ?? [];
  const limited = granted.filter((entry) =>
    parseRule(entry)?.pattern?.replace("*", "") && namesATool(entry) && !grantsBash(entry)
  );
  const unknown = [...granted, ...toolsIn(fields, "disallowedTools") ?? []]
    .filter((entry) => !namesATool(entry) && !isKnownToClaudeCode(entry));
  return [
    limited.length &&
    `the limits in ${limited.join(", ")} are not applied, so the agent has the whole tool. Use deny rules instead.`,
    unknown.length && `no tool matches ${unknown.join(", ")}.`,
    unappliedKeys(fields, UNAPPLIED_KEYS),
  ].flatMap((warning) => warning || []);
}
