// Puts a repository's hooks and guarded settings back as its baseline has them.
import { chmodSync, mkdirSync, readFileSync, renameSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import type { Git } from "../../git/git.ts";
import { isInside, realPath, resolveTyped } from "../../system/paths.ts";
import { linkedGitDir } from "../../system/place.ts";
import { attempt } from "../../util/errors.ts";
import { copyEntry, Disk, draftFor, lstat, openToOwner, raw } from "../disk.ts";
import { gitDirsIn } from "../private-git.ts";
import { type Baseline, configFilesOf, guardedFilesOf, readSaved, type Saved, settingsIn } from "./baseline.ts";
import { keysToTakeBack, type Settings } from "./settings.ts";

const HOOKS_PATH = "core.hookspath";

export interface TakeBackOptions {
  /** A git that reads no configuration. */
  git: Git;
  /** The folders in which the user has allowed such changes. */
  allowed: string[];
  /** Gets a copy of each file as the run left it, under the file's whole path. */
  keepIn: string;
}

export interface TakenBack {
  /** The files and settings that were put back. */
  names: string[];
  /** The folder in the project that `core.hooksPath` has been pointed at, which stays. */
  hooksPath?: string;
}

export async function takeBack(baseline: Baseline, options: TakeBackOptions): Promise<TakenBack> {
  const { top, included, files } = baseline;
  const disk = new Disk(options.git.signal);
  const result: TakenBack = { names: [] };
  if (!disk.isFolder(dirname(baseline.path))) return result;
  const isAllowed = (path: string): boolean => options.allowed.some((folder) => isInside(path, folder));
  // A folder that cannot be listed would hide its hooks, and one that cannot be written would keep them.
  for (const folder of [baseline.path, ...baseline.gitDirs.flatMap((dir) => [dir, join(dir, "hooks")])]) {
    openToOwner(folder, disk.look(folder));
  }
  const gitDirs = gitDirsIn(baseline.path);
  const configs = new Set([...configFilesOf(gitDirs), ...included]);
  const gitDirOf = (path: string): string | undefined =>
    [...baseline.gitDirs, ...gitDirs].filter((dir) => isInside(path, dir)).sort((a, b) => b.length - a.length)[0];

  // A link comes before the files that it has replaced, since the shorter path sorts first.
  const paths = new Set([
    baseline.path,
    ...baseline.gitDirs,
    ...guardedFilesOf(gitDirs),
    ...included,
    ...Object.keys(files),
  ]);
  for (const path of [...paths].sort()) {
    const gitDir = gitDirOf(path);
    // What has gone with its whole git folder is for `undo` to bring back.
    if (isAllowed(path) || gitDir && gitDir !== path && !gitDirs.includes(gitDir)) continue;
    const [before, now] = [files[path], readSaved(path)];
    if (Bun.deepEquals(before, now) || isRoutine(path, now, baseline)) continue;
    const name = isInside(path, top) ? relative(top, path) : path;
    const isNew = gitDir !== undefined && !baseline.gitDirs.includes(gitDir);
    const canEdit = configs.has(path) && now?.bytes !== undefined && !before?.target;
    // If git cannot read or edit the file, all of it goes back.
    const edit = canEdit ? await editedConfig(before, now, isNew, top, options).catch(() => undefined) : undefined;
    result.hooksPath ??= edit?.hooksPath;
    if (edit && !edit.keys.length) continue;
    keepCopy(path, options.keepIn);
    restore(path, edit ? edit.saved : before);
    result.names.push(...edit ? edit.keys.map((key) => `${key} in ${name}`) : [name]);
  }
  return result;
}

/** Tells whether git makes this change by itself, as it adds, moves or removes a worktree or a submodule. */
function isRoutine(path: string, now: Saved | undefined, { path: dotGit, top }: Baseline): boolean {
  if (path === dotGit) return !now || now.bytes !== undefined && linkedGitDir(top) !== undefined;
  const isOfWorktree = basename(path) === "commondir" && basename(join(path, "../..")) === "worktrees";
  return isOfWorktree && now?.bytes === btoa("../..\n");
}

/** Returns a configuration file with only its guarded settings put back. */
async function editedConfig(
  original: Saved | undefined,
  now: Saved,
  isNew: boolean,
  top: string,
  { git, keepIn }: TakeBackOptions,
): Promise<{ keys: string[]; saved?: Saved; hooksPath?: string }> {
  const [before, after] = await Promise.all([settingsIn(git, original?.bytes), settingsIn(git, now.bytes)]);
  const changed = keysToTakeBack(after, { before, isNew });
  const hooksPath = changed.includes(HOOKS_PATH) ? hooksInProject(after, top, git.host.userHome) : undefined;
  const keys = changed.filter((key) => key !== HOOKS_PATH || !hooksPath);
  if (!keys.length) return { keys, hooksPath };

  const draft = `${keepIn}.config`;
  using cleanUp = new DisposableStack();
  cleanUp.defer(() => rmSync(draft, { force: true }));
  writeFileSync(draft, Buffer.from(now.bytes ?? "", "base64"), { mode: 0o600 });
  for (const key of keys) {
    if (after.has(key)) await git.text(["config", "--file", draft, "--unset-all", "--", key]);
    for (const value of before.get(key) ?? []) await git.text(["config", "--file", draft, "--add", "--", key, value]);
  }
  const saved = { mode: now.mode, bytes: readFileSync(draft, "base64") };
  const isAsBefore = Bun.deepEquals(await settingsIn(git, saved.bytes), before);
  return { keys, hooksPath, saved: isAsBefore ? original : saved };
}

/** Returns `core.hooksPath` if it is among the project's own files, where a change to a hook shows in a diff. */
function hooksInProject(settings: Settings, top: string, userHome: string): string | undefined {
  const named = settings.get(HOOKS_PATH)?.at(-1);
  const folder = named && /^[^~%]|^~\//.test(named) && attempt(() => realPath(resolveTyped(named, top, userHome)));
  return folder && isInside(folder, top) && !relative(top, folder).split("/").includes(".git") ? folder : undefined;
}

function keepCopy(path: string, folder: string): void {
  const stats = lstat(path);
  if (!stats) return;
  rmSync(raw(folder + path), { recursive: true, force: true });
  attempt(() => stats.isFile() && !(stats.mode & 0o400) && chmodSync(raw(path), stats.mode | 0o400));
  copyEntry(path, folder + path, stats);
}

function restore(path: string, saved: Saved | undefined): void {
  const draft = raw(draftFor(path));
  // Of a file that could not be read there is no copy, and the change to it must not stay.
  if (saved?.bytes === undefined && !saved?.target) return rmSync(raw(path), { force: true });
  mkdirSync(raw(dirname(path)), { recursive: true });
  rmSync(draft, { recursive: true, force: true });
  if (saved.target) symlinkSync(raw(saved.target), draft);
  else {
    writeFileSync(draft, Buffer.from(saved.bytes ?? "", "base64"), { flag: "wx" });
    chmodSync(draft, saved.mode);
  }
  if (lstat(path)?.isDirectory()) rmSync(raw(path), { recursive: true });
  renameSync(draft, raw(path));
}
