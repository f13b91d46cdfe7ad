import { basename, join } from "node:path";
import { BUNDLED_AGENTS } from "../../bundle/mod.ts";
import type { AgentDefinition } from "../core/protocol/manifest.ts";
import { toolPatterns } from "../core/tool-names.ts";
import { bundlePath } from "../system/unpack.ts";
import { oneLine } from "../util/text.ts";
import { foldersUpToGitRoot } from "./chain.ts";
import { frontMatter } from "./front-matter.ts";
import type { Reader } from "./reader.ts";

const MAX_DESCRIPTION_CHARS = 300;

/** The first agent of a name wins. */
export function loadAgents(reader: Reader): AgentDefinition[] {
  const { host, place } = reader;
  const personal = [join(host.home, "agents"), join(host.userHome, ".claude/agents")];
  const found: AgentDefinition[] = [];
  for (const home of [...foldersUpToGitRoot(place).map((folder) => join(folder, ".claude/agents")), ...personal]) {
    for (const path of reader.markdownBelow(home)) {
      const file = reader.read(path, { owner: personal.includes(home) ? null : path });
      if (file && "text" in file && basename(path) !== "README.md") found.push(parseAgent(path, file.text, false));
    }
  }
  for (const [name, text] of Object.entries(BUNDLED_AGENTS)) {
    found.push(parseAgent(bundlePath(host, `agents/${name}.md`), text, true));
  }
  return found.filter((agent, index) => found.findIndex(({ name }) => name === agent.name) === index);
}

function parseAgent(path: string, document: string, bundled: boolean): AgentDefinition {
  const { text, prose, list, body } = frontMatter(document);
  const tools = (key: string): string[] | undefined => {
    const names = list(key)?.flatMap((item) => item.match(/[^\s(]+(?: ?\([^)]*\)?)?/g) ?? []);
    return names && toolPatterns(names);
  };
  const model = text("model");
  return {
    name: oneLine(text("name") ?? basename(path, ".md"), 100),
    description: oneLine(prose("description") ?? "", MAX_DESCRIPTION_CHARS),
    path,
    prompt: body,
    tools: tools("tools"),
    withoutTools: tools("disallowedTools"),
    // Claude Code's "inherit", "opus" and the like name no provider, so they mean the run's own model.
    model: model?.includes("/") ? model : undefined,
    bundled,
  };
}
