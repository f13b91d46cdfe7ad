// Decides which files of a private clone are work, and turns them into a tree.
import { existsSync, lstatSync, lutimesSync, rmSync } from "node:fs";
import { join } from "node:path";
import { Failure } from "../core/errors.ts";
import { readRegularFile } from "../system/files.ts";
import { isInside, realPath } from "../system/paths.ts";
import { readRealFile, writeRealFile } from "../system/real-files.ts";
import { attempt, messageOf } from "../util/errors.ts";
import { blobHash } from "./blobs.ts";
import { diffTrees, type Entry, SUBMODULE_MODE } from "./diff-trees.ts";
import type { Git } from "./git.ts";
import { litterAmong } from "./litter.ts";
import { isPublishedSubmodule, submodulesOf } from "./submodules.ts";

/** Only the repository's own ignore files, and not the user's personal list. */
const REPOSITORY_IGNORES = "--exclude-per-directory=.gitignore";
const MAX_COMPARED_BYTES = 8 * 1024 * 1024;
const MAX_INDEX_BYTES = 1024 ** 3;

export interface StageOptions {
  /** Untracked paths that commands such as `setup` left, which are not work. */
  leftovers?: string[];
  /** Paths that an agent wrote with a file tool. They are work, whoever made them first. */
  written?: Set<string>;
  /** If given, caches and backups are left out too, unless one of these commits has files of the same kind. */
  withoutLitterOf?: string[];
}

export interface Staged {
  tree: string;
  /** How the tree differs from the commit that the work began at. */
  entries: Entry[];
  /** Files that the repository does not ignore, and that the tree lacks. */
  leftOut: string[];
  /** The untracked paths that were not taken for work. */
  leftovers: Set<string>;
}

/**
 * Makes a tree of the clone's files, whether or not they have been committed there. It stages in a copy of the index,
 * since an agent may go on working.
 */
export async function stageWork(clone: Git, start: string, options: StageOptions = {}): Promise<Staged> {
  const index = join(clone.options.env.TMPDIR ?? "/tmp", `index-${crypto.randomUUID()}`);
  try {
    copyIndex(clone, index);
    const git = clone.withEnv({ GIT_INDEX_FILE: index });
    await settle(git);
    return await stage(git, start, options);
  } finally {
    rmSync(index, { force: true });
  }
}

/** The agent could have put a link on the way to either file. If there is no index, git starts an empty one. */
function copyIndex(clone: Git, copy: string): void {
  if (!isPresent(clone, ".git/index")) return;
  try {
    const real = realPath(join(clone.dir, ".git/index"));
    if (!isInside(real, realPath(clone.dir))) throw new Error("it is a link that leads out of the clone");
    const { mtime } = lstatSync(real);
    writeRealFile(copy, readRealFile(real, MAX_INDEX_BYTES));
    // Git tells by this date which files it must read again.
    lutimesSync(copy, mtime, mtime);
  } catch (error) {
    throw new Failure("git_failed", `The index cannot be copied: ${messageOf(error)}`);
  }
}

/**
 * Git doubts each file that is as new as the index, and `add` would store them all again, since it cannot touch the
 * source's copies. A refresh only reads them, and marks those that differ. A later date then spares the rest.
 */
async function settle(clone: Git): Promise<void> {
  const { code } = await clone.result(["update-index", "-q", "--unmerged", "--refresh", "--force-write-index"]);
  if (code === 0) postdate(clone);
}

/** Dates the index later than every file. Call it only when git has just compared them all. */
function postdate(clone: Git): void {
  const later = new Date(Date.now() + 2000);
  lutimesSync(clone.options.env.GIT_INDEX_FILE!, later, later);
}

async function stage(clone: Git, start: string, options: StageOptions): Promise<Staged> {
  const { written = new Set(), withoutLitterOf } = options;
  const leftovers = new Set(options.leftovers).difference(written);
  // Git lists a nested repository as a folder, and cannot add one that has no commit.
  const nested = [...leftovers].filter((path) => path.endsWith("/")).map((path) => `:(exclude,literal)${path}`);
  await clone.text(["add", "--all", "--", ".", ...nested]);
  postdate(clone);
  // What is still untracked is matched by the user's personal ignore list alone.
  const personal = new Set(await clone.paths(["ls-files", "--others", REPOSITORY_IGNORES, "-z"]));
  await updateIndex(clone, "--add", [...personal.intersection(written)]);
  await updateIndex(clone, "--force-remove", [...leftovers].map((path) => path.replace(/\/$/, "")));

  let { tree, entries } = await writeTree(clone, start);
  const untouched = await untouchedAmong(clone, start, entries);
  const unwritten = withoutLitterOf ? entries.filter(({ path }) => !written.has(path)) : [];
  const litter = await litterAmong(clone, unwritten, withoutLitterOf ?? []);
  const undone = [...untouched, ...litter.entries];
  if (undone.length) {
    const lines = undone.map(({ oldMode, oldId, path }) => `${oldMode} ${oldId}\t${path}\0`);
    await clone.text(["update-index", "-z", "--index-info"], lines.join(""));
    ({ tree, entries } = await writeTree(clone, start));
  }
  // A leftover that the user's own list ignores is no surprise to them.
  const named = [...leftovers].filter((path) => (!personal.has(path) || path.endsWith("/")) && isPresent(clone, path));
  const leftOut = [...named, ...litter.names, ...personal.difference(written).difference(leftovers)].sort();
  return { tree, entries, leftOut, leftovers };
}

/** Lists the files that git does not track and the repository does not ignore, those in submodules too. */
export async function untrackedFiles(clone: Git): Promise<string[]> {
  const files = await clone.paths(["ls-files", "--others", REPOSITORY_IGNORES, "-z"]);
  for (const [path, submodule] of await submodulesOf(clone)) {
    for (const file of await untrackedFiles(submodule)) files.push(`${path}/${file}`);
  }
  return files;
}

/** Returns those of `paths` that the repository ignores and git does not track, so that no commit would hold them. */
export async function ignoredAmong(clone: Git, paths: Set<string>): Promise<string[]> {
  const present = [...paths].filter((path) => isPresent(clone, path));
  const ignored: string[] = [];
  // A command line has a limit on its length.
  for (let at = 0; at < present.length; at += 200) {
    const only = present.slice(at, at + 200).map((path) => `:(literal)${path}`);
    ignored.push(...await clone.paths(["ls-files", "--others", "--ignored", REPOSITORY_IGNORES, "-z", "--", ...only]));
  }
  return ignored.filter((path) => paths.has(path));
}

/** Tells whether git has been told to pass over some tracked file, whose changes would then not be staged. */
export async function hidesChanges(clone: Git): Promise<boolean> {
  return (await clone.paths(["ls-files", "-v", "-z"])).some((entry) => /^[a-zS] /.test(entry));
}

function isPresent(clone: Git, path: string): boolean {
  return attempt(() => lstatSync(join(clone.dir, path))) !== undefined;
}

async function updateIndex(clone: Git, flag: string, paths: string[]): Promise<void> {
  if (paths.length) await clone.text(["update-index", flag, "-z", "--stdin"], paths.join("\0"));
}

async function writeTree(clone: Git, start: string): Promise<{ tree: string; entries: Entry[] }> {
  const tree = await clone.text(["write-tree"]);
  return { tree, entries: await diffTrees(clone, start, tree) };
}

/**
 * Finds the files that differ only because `git add` converts them, as it does a CRLF blob under `text eol=crlf`.
 * If the attributes themselves were changed, the conversion is the point of the work.
 */
async function untouchedAmong(clone: Git, start: string, entries: Entry[]): Promise<Entry[]> {
  if (entries.some(({ path }) => /(^|\/)\.gitattributes$/.test(path))) return [];
  const untouched: Entry[] = [];
  for (const entry of entries.filter(({ oldMode, newMode }) => oldMode === newMode && newMode.startsWith("100"))) {
    const content = attempt(() => readRegularFile(join(clone.dir, entry.path), MAX_COMPARED_BYTES));
    if (!content || blobHash(content.length, entry.newId).update(content).digest("hex") === entry.newId) continue;
    const fresh = await clone.result(["cat-file", "--filters", `${start}:${entry.path}`]);
    if (fresh.code === 0 && fresh.stdout.equals(content)) untouched.push(entry);
  }
  return untouched;
}

/** One commit cannot hold work done inside a submodule or another repository, and dropping it would lose it. */
export async function refuseNestedWork(clone: Git, { entries, leftovers }: Staged): Promise<void> {
  const refuse = (path: string): never => {
    const message = `There is work in ${path}, inside a submodule or nested repository, which one commit cannot hold.`;
    throw new Failure("nested_repository", message);
  };
  const submodules = new Map(await submodulesOf(clone));
  for (const { newMode, path } of entries) {
    if (newMode !== SUBMODULE_MODE || !existsSync(join(clone.dir, path, ".git"))) continue;
    if (!await isPublishedSubmodule(clone, path)) refuse(path);
    submodules.set(path, clone.at(join(clone.dir, path)));
  }
  for (const [path, submodule] of submodules) {
    const status = await submodule.paths(["status", "--porcelain", "--untracked-files=all", "-z"]);
    const work = status.find((line) => !line.startsWith("?? ") || !leftovers.has(`${path}/${line.slice(3)}`));
    if (work) refuse(work.startsWith("?? ") ? `${path}/${work.slice(3)}` : path);
  }
}
