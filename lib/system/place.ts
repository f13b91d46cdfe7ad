import { existsSync, realpathSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { UsageError } from "../core/errors.ts";
import type { Place } from "../core/protocol/spec.ts";
import { attempt } from "../util/errors.ts";
import { listFolder, readDocument } from "./files.ts";
import { ancestors, isDirectory, isInside, realPath } from "./paths.ts";

export function findGitRoot(folder: string): string | undefined {
  return ancestors(folder).find((candidate) => existsSync(join(candidate, ".git")));
}

/** Returns the real path of a directory that the user named, or throws what is wrong with it. */
export function realDirectory(path: string): string {
  if (!isDirectory(path)) {
    throw new UsageError(`${path} ${existsSync(path) ? "is not a directory" : "does not exist"}.`);
  }
  return realpathSync(path);
}

/** Returns the real path of anything that the user named, or throws if there is no such thing. */
export function existingPath(path: string): string {
  if (!existsSync(path)) throw new UsageError(`${path} does not exist.`);
  return realPath(path);
}

/** Returns a place in this folder that may write to the whole repository around it. */
export function placeAround(folder: string): Place {
  const workdir = realDirectory(folder);
  return { ...placeHeldTo(findGitRoot(workdir) ?? workdir), workdir };
}

/** Returns a place that may write to this folder alone. */
export function placeHeldTo(folder: string): Place {
  const root = realDirectory(folder);
  const gitDir = linkedGitDir(root);
  return { workdir: root, root, gitDirs: gitDir ? [gitDir] : [] };
}

/**
 * Returns the shared git directory of a linked worktree, or a submodule's own. An agent can edit the `.git` file that
 * names it, so it counts only if it points back to this worktree or lies in a parent repository's `.git/modules`.
 */
export function linkedGitDir(root: string): string | undefined {
  const follow = (folder: string, file: string): string | undefined =>
    attempt(() => realpathSync(resolve(folder, readDocument(join(folder, file)).replace(/^gitdir:/, "").trim())));
  const gitDir = isDirectory(join(root, ".git")) ? undefined : follow(root, ".git");
  if (!gitDir) return undefined;
  if (follow(gitDir, "gitdir") === join(root, ".git")) {
    const shared = follow(gitDir, "commondir");
    return shared && shared === resolve(gitDir, "../..") && !isInside(gitDir, root) ? shared : undefined;
  }
  return ancestors(root).some((folder) => isInside(gitDir, join(folder, ".git/modules"))) ? gitDir : undefined;
}

/**
 * Returns the folders of other repositories that hold git objects for this place. The project can edit the file that
 * names them, so this must be called before an agent has worked there. For a clone, its source is asked instead.
 */
export function borrowedObjects({ root, mirror }: Place): string[] {
  const own = mirror ? objectFolders(mirror.source) : objectFolders(findGitRoot(root) ?? root);
  const all = new Set(own);
  for (const folder of all) {
    const alternates = attempt(() => readDocument(join(folder, "info/alternates"))) ?? "";
    for (const line of alternates.split("\n").filter((line) => /^[^#]/.test(line))) {
      const objects = attempt(() => realpathSync(resolve(folder, line)));
      if (objects && basename(objects) === "objects" && existsSync(join(objects, "../HEAD"))) all.add(objects);
    }
  }
  return [...all].filter((folder) => mirror || !own.includes(folder));
}

/** Returns the folders with a repository's git objects, and its submodules'. The repository may be bare. */
export function objectFolders(repository: string): string[] {
  const within = (folder: string): string[] =>
    existsSync(join(folder, "HEAD"))
      ? [join(folder, "objects"), ...within(join(folder, "modules"))]
      : listFolder(folder).filter((entry) => entry.isDirectory()).flatMap(({ name }) => within(join(folder, name)));
  const candidates = [linkedGitDir(repository) ?? join(repository, ".git"), repository];
  const gitDir = candidates.find((folder) => existsSync(join(folder, "HEAD")));
  return gitDir ? within(gitDir) : [];
}

/** Returns where a path in a private clone would be in the checkout that was cloned. */
export function inSource(place: Place, path: string): string {
  const { mirror } = place;
  return mirror && isInside(path, mirror.clone) ? mirror.source + path.slice(mirror.clone.length) : path;
}
