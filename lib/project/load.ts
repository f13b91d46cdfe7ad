// This folder reads what a project gives an agent: instructions, skills, agents, deny rules and hooks. It also builds
// the system prompt, and keeps the project registry, trust and memory.
import { join } from "node:path";
import type { Host } from "../core/host.ts";
import type { ContextOptions, Project } from "../core/project.ts";
import type { Place } from "../core/protocol/spec.ts";
import { loadAgents } from "./agents.ts";
import { loadStartupInstructions } from "./startup-instructions.ts";
import { InstructionCollector } from "./instruction-collector.ts";
import { loadSettings } from "./claude-settings.ts";
import { frontMatter } from "./front-matter.ts";
import { memoryPath } from "./memory.ts";
import { ContextReader } from "./context-reader.ts";
import { loadSkills } from "./skills.ts";
import { LOCAL_FILE } from "./styles.ts";
import { scanSubtree, type Subfolder } from "./subtree.ts";

/** Reads the project at a place. A file that cannot be used is reported as a problem, and the rest still load. */
export async function loadProject(host: Host, place: Place, options: ContextOptions): Promise<Project> {
  const reader = new ContextReader(host, place, options);
  const collector = new InstructionCollector(reader);
  const wanted = new Set([...collector.style.names, LOCAL_FILE, ".claude", ".agents", ".mcp.json"]);
  const subtree = reader.inBundle(place.workdir) ? [] : await scanSubtree(reader, wanted);
  const holding = (...names: string[]): string[] =>
    subtree.filter((folder) => folder.names.some((name) => names.includes(name))).map((folder) => folder.path);

  if (!options.disabled) loadStartupInstructions(reader, collector);
  const indexed = options.disabled || options.file || !collector.style.layered ? [] : indexSubtree(collector, subtree);
  return {
    place,
    options,
    instructions: collector.loaded,
    index: [...new Set([...indexed, ...collector.oversize])].sort(),
    scopedRules: collector.scoped,
    rows: [...collector.rows.values()],
    skills: loadSkills(reader, holding(".claude", ".agents")),
    agents: loadAgents(reader),
    persona: reader.readOwn(join(host.home, "persona.md")),
    memory: reader.readOwn(memoryPath(host, place)) ?? "",
    subtreeMcpFiles: holding(".mcp.json").reverse().map((folder) => join(folder, ".mcp.json")),
    subtreeClaudeFolders: holding(".claude"),
    ...loadSettings(reader),
    problems: reader.problems,
  };
}

/** Adds a manifest row for each nested instruction file, and returns the files that the prompt lists. */
function indexSubtree(collector: InstructionCollector, subtree: Subfolder[]): string[] {
  const listed: string[] = [];
  for (const { path: folder, names } of subtree) {
    const present = collector.style.names.filter((name) => names.includes(name.split("/")[0]!));
    const winner = collector.firstUsable(collector.candidatesIn(folder, present));
    if (winner && collector.defer(winner, `below ${folder}`)) listed.push(winner.path);
    for (const path of names.includes(".claude") ? collector.rulesIn(folder) : []) {
      const rule = collector.usable(path);
      const globs = rule && frontMatter(rule.text).list("paths")?.join(", ");
      if (rule) collector.defer(rule, `${globs ? `for ${globs} ` : ""}below ${folder}`);
    }
    const local = names.includes(LOCAL_FILE) && collector.usable(join(folder, LOCAL_FILE));
    if (local) collector.defer(local, `below ${folder}`);
  }
  return listed;
}
