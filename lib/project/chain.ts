import { existsSync } from "node:fs";
import { join } from "node:path";
import { UsageError } from "../core/errors.ts";
import type { Place } from "../core/protocol/spec.ts";
import { ancestors, isInside } from "../system/paths.ts";
import { findGitRoot, inSource, linkedGitDir } from "../system/place.ts";
import type { Collector } from "./collector.ts";
import type { Reader } from "./reader.ts";
import { LOCAL_FILE } from "./styles.ts";

/** The working directory and those above it up to the git root, nearest first. */
export function foldersUpToGitRoot({ workdir }: Place): string[] {
  const top = findGitRoot(workdir) ?? workdir;
  return ancestors(workdir).filter((folder) => isInside(folder, top));
}

/** Loads what is in the prompt from the start, weakest first. */
export function loadChain(reader: Reader, collector: Collector): void {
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
      else collector.add(collector.winner(collector.candidatesIn(folder)));
    }
    return;
  }
  const userFiles = [join(host.home, "AGENTS.md"), join(host.userHome, ".claude/CLAUDE.md")];
  collector.add(collector.winner(userFiles, null), { own: true });
  for (const folder of folders.reverse()) collector.addDirectory(folder);
}

/** Nearest first. Above a private clone the walk goes on from the checkout that the clone stands in for. */
function walkUp({ host, place }: Reader, collector: Collector): string[] {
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

/** The git directory that a checkout shares with its worktrees. The folder around a bare one is no checkout. */
function repositoryOf(checkout: string): string | undefined {
  return linkedGitDir(checkout) ?? (existsSync(join(checkout, ".git/index")) ? join(checkout, ".git") : undefined);
}
