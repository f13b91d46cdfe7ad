// Loads the instruction files that are in the prompt from the start: the user's, and those from the top folder down.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { UsageError } from "../core/errors.ts";
import type { Place } from "../core/protocol/spec.ts";
import { ancestors, isInside } from "../system/paths.ts";
import { findGitRoot, inSource, linkedGitDir } from "../system/place.ts";
import type { InstructionCollector } from "./instruction-collector.ts";
import type { ContextReader } from "./context-reader.ts";
import { LOCAL_FILE } from "./styles.ts";

/** Lists the working directory and the folders above it up to the git root, nearest first. */
export function foldersUpToGitRoot({ workdir }: Place): string[] {
  const top = findGitRoot(workdir) ?? workdir;
  return ancestors(workdir).filter((folder) => isInside(folder, top));
}

/** Adds the files to the collector, lowest precedence first. */
export function loadStartupInstructions(reader: ContextReader, collector: InstructionCollector): void {
  const { host, options } = reader;
  if (options.file) {
    const file = collector.usable(options.file, null);
    const reason = collector.rows.get(options.file)?.reason ?? "no such file";
    if (!file) throw new UsageError(`--project-context-file ${options.file} cannot be used: ${reason}.`);
    return collector.add(file);
  }
  const folders = walkUp(reader, collector);
  if (!collector.style.layered) {
    for (const folder of folders) {
      if (collector.loaded.length) collector.skipExisting(collector.candidatesIn(folder), "a nearer file wins");
      else collector.add(collector.firstUsable(collector.candidatesIn(folder)));
    }
    return;
  }
  const userFiles = [join(host.home, "AGENTS.md"), join(host.userHome, ".claude/CLAUDE.md")];
  collector.add(collector.firstUsable(userFiles, null), { own: true });
  for (const folder of folders.reverse()) collector.addDirectory(folder);
}

/**
 * Lists the folders whose instruction files apply, nearest first. Above a private clone, the list goes on with the
 * folders above the checkout that it was cloned from.
 */
function walkUp({ host, place }: ContextReader, collector: InstructionCollector): string[] {
  const gitRoot = findGitRoot(place.workdir);
  const own = foldersUpToGitRoot(place);
  const root = inSource(place, own.at(-1)!);
  const top = {
    "/": "/",
    "git root": gitRoot ? root : "/",
    "home": isInside(inSource(place, place.workdir), host.userHome) ? host.userHome : "/",
  }[collector.style.top];

  const nearestCheckouts = new Map<string, string>();
  return [...own, ...ancestors(root).slice(1)].filter((folder) => {
    const source = inSource(place, folder);
    if (!isInside(source, top)) return false;
    const checkout = findGitRoot(source);
    const repository = checkout && repositoryOf(checkout);
    if (!repository || nearestCheckouts.getOrInsert(repository, checkout) === checkout) return true;
    const files = [...collector.candidatesIn(folder), ...collector.rulesIn(folder), join(folder, LOCAL_FILE)];
    collector.skipExisting(files, "replaced by this worktree's files");
    return false;
  });
}

/** Returns the git directory that a checkout shares with its worktrees, or undefined for a bare repository. */
function repositoryOf(checkout: string): string | undefined {
  return linkedGitDir(checkout) ?? (existsSync(join(checkout, ".git/index")) ? join(checkout, ".git") : undefined);
}
