// Runs git on a repository's data, but in a git folder of helix's own. So git never reads the repository's
// configuration or hooks, which an agent could have written, and can safely run outside the sandbox.
import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { basename, join, relative } from "node:path";
import type { Host } from "../core/host.ts";
import { Git } from "../git/git.ts";
import { readDocument } from "../system/files.ts";
import { isInside } from "../system/paths.ts";
import { attempt } from "../util/errors.ts";
import { lstat, pathsIn } from "./disk.ts";

/** The settings that say how a repository's data is stored. */
const FORMATS = /^\s*(objectformat\s*=\s*sha256|refstorage\s*=\s*reftable)\s*$/gim;

/** Where a checkout's git data is. The two differ in a linked worktree. */
export interface GitDirs {
  /** Has `HEAD` and the index. */
  own: string;
  /** Has the objects, refs and configuration. */
  common: string;
}

/** Returns a git that reads no configuration, finds no repository, and is not a program from one of `roots`. */
export function plainGit(host: Host, roots: string[], signal: AbortSignal): Git {
  const isTrusted = (folder: string): boolean => folder[0] === "/" && !roots.some((root) => isInside(folder, root));
  const env = {
    PATH: host.env.PATH?.split(":").filter(isTrusted).join(":") || undefined,
    GIT_DIR: "/dev/null",
    GIT_CONFIG_NOSYSTEM: "1",
    GIT_ATTR_NOSYSTEM: "1",
    GIT_NO_REPLACE_OBJECTS: "1",
    GIT_COMMITTER_NAME: "helix",
    GIT_COMMITTER_EMAIL: "helix@localhost",
  };
  return new Git(host, { cwd: host.home, env }, signal);
}

export interface ViewOptions {
  /** The repository whose refs and index it shows. Changing a ref in the view changes it there. */
  of: GitDirs;
  /** The folders in which to find objects. */
  objects: string[];
  /** Ignore patterns, besides those in the working tree. */
  ignores?: string;
  /** The git folder whose reftable it shows, if not the common one. */
  tableIn?: string;
}

/** Makes a git folder that shows a repository through links. */
export function makeView(view: string, options: ViewOptions): void {
  const { of: { own, common }, objects, ignores = "", tableIn = common } = options;
  makeGitDir(view, common);
  symlinkSync(relative(join(view, "info"), join(common, "info/attributes")), join(view, "info/attributes"));
  writeFileSync(join(view, "info/exclude"), ignores);
  const alternates = objects.map((folder) => `${relative(join(view, "objects"), folder)}\n`);
  writeFileSync(join(view, "objects/info/alternates"), alternates.join(""));
  const shared = ["refs", "packed-refs", "logs", "shallow"].map((name) => join(common, name));
  for (const path of [...shared, join(tableIn, "reftable"), ...indexFilesIn(own)]) {
    symlinkSync(relative(view, path), join(view, basename(path)));
  }
}

/** Makes a git folder, but for its refs, that stores data in the same format as the one in `like`. */
export function makeGitDir(folder: string, like: string): void {
  for (const name of ["objects/info", "info"]) mkdirSync(join(folder, name), { recursive: true });
  const formats = attempt(() => readDocument(join(like, "config")))?.match(FORMATS) ?? [];
  const config = ["[core]", "repositoryformatversion = 1", "logAllRefUpdates = true", "[extensions]", ...formats];
  writeFileSync(join(folder, "config"), `${config.join("\n")}\n`);
  writeFileSync(join(folder, "HEAD"), "ref: refs/heads/helix-no-branch\n");
}

/** Lists the git folders at and below a path, without following a link. */
export function gitDirsIn(path: string): string[] {
  if (!lstat(path)?.isDirectory()) return [];
  // A submodule's name can have slashes, so its git folder can lie deep.
  const within = (folder: string): string[] =>
    (lstat(folder)?.isDirectory() && pathsIn(folder) || [])
      .flatMap((child) => lstat(join(child, "HEAD")) ? gitDirsIn(child) : within(child));
  return [path, ...within(join(path, "modules")), ...within(join(path, "worktrees"))];
}

/** Lists the index, with the files that hold the rest of it if it is split. */
export function indexFilesIn(gitDir: string): string[] {
  return pathsIn(gitDir)?.filter((path) => /^(index|sharedindex\.\w+)$/.test(basename(path))) ?? [];
}

/** Returns the commit or the ref that the file `HEAD` names. Every whole git folder has one. */
export function headFileOf(gitDir: string): string | undefined {
  return attempt(() => /^(?:ref: *)?(refs\/\S+|[0-9a-f]{40,64})$/.exec(readDocument(join(gitDir, "HEAD")).trim())?.[1]);
}
