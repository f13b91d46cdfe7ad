// Finds the instruction files and rules that load when an agent first touches a path.
import { basename, dirname, relative } from "node:path";
import type { Host } from "../core/host.ts";
import type { Project, ScopedRule } from "../core/project.ts";
import type { Attachment } from "../core/protocol/message.ts";
import { ancestors, globMatcher, isInside } from "../system/paths.ts";
import { block } from "./prompt-blocks.ts";
import { InstructionCollector } from "./instruction-collector.ts";
import { ContextReader } from "./context-reader.ts";
import { NEVER_ENTERED } from "./subtree.ts";

/**
 * Returns the rules for `paths` that are not in the prompt, lowest precedence first. `addDirs` count as the project's.
 */
export function nestedRules(
  host: Host,
  project: Project,
  paths: string[],
  addDirs: string[],
): { rules: Attachment[]; warnings: string[] } {
  const { place, options } = project;
  const reader = new ContextReader(host, place, options);
  const collector = new InstructionCollector(reader, project.instructions);
  if (options.file || options.disabled || !collector.style.layered) return { rules: [], warnings: [] };

  const isNested = (folder: string): boolean =>
    // What `.claude` holds belongs to the folder above it.
    !isInside(place.workdir, folder) && basename(folder) !== ".claude" &&
    [place.root, ...addDirs].some((top) =>
      isInside(folder, top) && !relative(top, folder).split("/").some((name) => NEVER_ENTERED.includes(name))
    );
  for (const folder of new Set(paths.flatMap((path) => ancestors(dirname(path)).filter(isNested).reverse()))) {
    collector.addDirectory(folder);
  }
  for (const rule of [...project.scopedRules, ...collector.scoped]) {
    if (paths.some((path) => governs(rule, path))) collector.add(rule);
  }
  const rules = collector.loaded.map(({ path, real, text }) => ({
    key: real,
    text: block("project_instructions", { path }, text),
  }));
  const unloaded = collector.oversize.map((path) => ({
    key: path,
    text: `${path} also applies, but is too large to include. Read it.`,
  }));
  return { rules: [...rules, ...unloaded], warnings: reader.problems.map((problem) => problem.message) };
}

function governs({ base, globs }: ScopedRule, path: string): boolean {
  if (!isInside(path, base)) return false;
  const matches = (glob: string): boolean => {
    const pattern = glob.replace(/^!/, "").replace(/\/$/, "");
    const rooted = pattern.includes("/") ? pattern.replace(/^\.?\//, "") : `**/${pattern}`;
    return [rooted, `${rooted}/**`].some((form) => globMatcher(form)(relative(base, path)));
  };
  return globs.findLast(matches)?.startsWith("!") === false;
}
