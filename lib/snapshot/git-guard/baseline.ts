// Notes the files that decide which programs git runs for a repository, and where it sends data.
import { readlinkSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import type { Git } from "../../git/git.ts";
import { readRegularFile } from "../../system/files.ts";
import { isInside, realPath, resolveTyped } from "../../system/paths.ts";
import { attempt } from "../../util/errors.ts";
import { decodeNames, lstat, pathsIn, raw } from "../disk.ts";
import { gitDirsIn } from "../private-git.ts";
import { parseSettings, type Settings } from "./settings.ts";

const MAX_BYTES = 64 * 1024 * 1024;
const CONFIG_FILES = ["config", "config.worktree"];
/** Besides hooks: a file that names another git folder, and the two old ways to define a remote. */
const OTHER_FILES = ["hooks", "commondir", "remotes", "branches"];

/** A file's bytes in base64, or a link's target. It has neither if it is something else, or cannot be read. */
export interface Saved {
  mode: number;
  bytes?: string;
  target?: string;
}

export interface Baseline {
  /** A git folder, or the place of a checkout's `.git`, where there may be a file or nothing. */
  path: string;
  /** The top of the checkout. */
  top: string;
  /** The git folders at and below `path`: its own, its submodules' and its linked worktrees'. */
  gitDirs: string[];
  /** The files in the project that its configuration includes, or is a link to. */
  included: string[];
  files: Record<string, Saved>;
}

export async function readBaseline(path: string, top: string, git: Git): Promise<Baseline> {
  const gitDirs = gitDirsIn(path);
  const configs = new Set(configFilesOf(gitDirs));
  const included: string[] = [];
  // The loop reaches those that it adds, too.
  for (const config of configs) {
    for (const file of await filesNamedBy(config, git)) {
      if (configs.has(file) || !isInside(file, top) && !isInside(file, path)) continue;
      configs.add(file);
      included.push(file);
    }
  }
  const files = [path, ...guardedFilesOf(gitDirs), ...included].flatMap((file) => {
    const saved = readSaved(file);
    return saved ? [[file, saved]] : [];
  });
  return { path, top, gitDirs, included, files: Object.fromEntries(files) };
}

export function configFilesOf(gitDirs: string[]): string[] {
  return gitDirs.flatMap((gitDir) => CONFIG_FILES.map((name) => join(gitDir, name)));
}

export function guardedFilesOf(gitDirs: string[]): string[] {
  const below = (path: string): string[] => lstat(path)?.isDirectory() ? (pathsIn(path) ?? []).flatMap(below) : [path];
  const others = gitDirs.flatMap((gitDir) => OTHER_FILES.flatMap((name) => below(join(gitDir, name))));
  return [...configFilesOf(gitDirs), ...others.filter((path) => !basename(path).endsWith(".sample"))];
}

/** Returns undefined if there is nothing at the path, or a folder. */
export function readSaved(path: string): Saved | undefined {
  const stats = lstat(path);
  if (!stats || stats.isDirectory()) return undefined;
  const mode = stats.mode & 0o7777;
  if (stats.isSymbolicLink()) return { mode, target: decodeNames(Buffer.from(readlinkSync(raw(path), "buffer"))) };
  return { mode, bytes: attempt(() => readRegularFile(path, MAX_BYTES).toString("base64")) };
}

/** Has git parse a file's own settings. It follows no include, and runs nothing. */
export async function settingsIn(git: Git, bytes = ""): Promise<Settings> {
  const listing = await git.bytes(
    ["config", "--file", "-", "--no-includes", "--list", "-z"],
    Buffer.from(bytes, "base64"),
  );
  return parseSettings(listing.toString());
}

async function filesNamedBy(config: string, git: Git): Promise<string[]> {
  const { bytes = "", target } = readSaved(config) ?? {};
  const hasIncludes = /\[\s*include/i.test(atob(bytes));
  const settings = hasIncludes ? [...await settingsIn(git, bytes).catch(() => [])] : [];
  const named = settings.filter(([key]) => /^include(if\..*)?\.path$/.test(key)).flatMap(([, values]) => values);
  return [...named, ...target ? [target] : []]
    .flatMap((file) => attempt(() => realPath(resolveTyped(file, dirname(config), git.host.userHome))) ?? []);
}
