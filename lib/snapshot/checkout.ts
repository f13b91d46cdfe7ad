// A git checkout in a snapshot. Its saved index stands for every file that matched it, so those need no copy.
import { existsSync, mkdirSync, realpathSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import { type Entry, parseRawDiff, SUBMODULE_MODE } from "../git/diff-trees.ts";
import type { Git } from "../git/git.ts";
import { readDocument } from "../system/files.ts";
import { ancestors, isInside } from "../system/paths.ts";
import { linkedGitDir } from "../system/place.ts";
import { attempt } from "../util/errors.ts";
import { decodeNames, type Disk, isText, lstat, raw } from "./disk.ts";
import type { Version } from "./file-store.ts";
import type { GitDirs } from "./private-git.ts";

/** Attributes that make a file differ from its blob in ways that only a program could repeat. LFS is read directly. */
const CONVERSIONS = /(?<=\s)(filter=(?!lfs\s)[\w-]+|working-tree-encoding=[\w-]+|ident)(?=\s)/g;

export interface CheckoutRecord {
  /** The top of the working tree. */
  top: string;
  /** The part of it that is in the snapshot. If that is not all of it, the repository is not the run's to change. */
  scope: string;
  gitDirs: GitDirs;
  /** The copies of those folders, and a view of them, relative to the snapshot's folder. */
  copies: GitDirs;
  view: string;
  /** The tracked paths that the index cannot stand for, such as submodules and files that git is told to pass over. */
  unindexed: string[];
}

/** Returns the git folders of the checkout whose top this is. A `.git` file counts only if it can be trusted. */
export function gitDirsAt(top: string): GitDirs | undefined {
  const dotGit = join(top, ".git");
  const stats = isText(top) ? lstat(dotGit) : undefined;
  if (stats?.isDirectory()) return existsSync(join(dotGit, "HEAD")) ? { own: dotGit, common: dotGit } : undefined;
  const common = stats?.isFile() && linkedGitDir(top);
  if (!common) return undefined;
  return { own: realpathSync(resolve(top, readDocument(dotGit).replace(/^gitdir:/, "").trim())), common };
}

/** Returns the version that a mode and an id from git stand for. */
export function versionInGit(mode: string, id: string): Version | undefined {
  if (!Number(mode) || mode === SUBMODULE_MODE) return undefined;
  return { kind: mode === "120000" ? "link" : "file", mode: mode === "100755" ? 0o777 : 0o666, modeFromGit: true, id };
}

/** Asks git about the files of a checkout, as its index was when the snapshot was taken. All paths are absolute. */
export class Checkout {
  readonly git: Git;
  readonly copies: GitDirs;

  /** `folder` is the snapshot's. */
  constructor(readonly record: CheckoutRecord, folder: string, plainGit: Git, disk: Disk) {
    const { top, view, copies } = record;
    // A working tree that has gone, or has become a link, is one with no files.
    const workTree = disk.isFolder(top) ? top : join(folder, "empty");
    if (workTree !== top) mkdirSync(workTree, { recursive: true });
    this.git = plainGit.at(workTree).withEnv({ GIT_DIR: join(folder, view), GIT_WORK_TREE: workTree });
    this.copies = { own: join(folder, copies.own), common: join(folder, copies.common) };
  }

  /** Lists the tracked files that may differ from the index, each with its version there. */
  async differing(): Promise<Map<string, Version | undefined>> {
    return this.#oldVersions(parseRawDiff(await this.#list(["diff-files", "--raw", "--ignore-submodules=all"])));
  }

  /** Lists the files that were staged, each with its version in the commit. */
  async staged(commit: string): Promise<Map<string, Version | undefined>> {
    const diff = ["diff-index", "--cached", "--raw", "--ignore-submodules=all", commit];
    return this.#oldVersions(parseRawDiff(await this.#list(diff)));
  }

  /** Lists what is not tracked, ignored or not. A folder with no tracked file comes as one path. */
  async untracked(): Promise<string[]> {
    const { scope } = this.record;
    const paths = this.#paths(await this.#list(["ls-files", "--others", "--directory"]));
    return paths.map((path) => isInside(scope, path) ? scope : path);
  }

  async unindexed(): Promise<string[]> {
    const listing = `\0${await this.#list(["ls-files", "--stage", "-v"])}`;
    const named = (pattern: RegExp): string[] =>
      this.#paths(listing.matchAll(pattern).map(([, path]) => path).toArray().join("\0"));
    const attributeFiles = listing.includes(".gitattributes\0") ? named(/\t([^\0]*\.gitattributes)\0/g) : [];
    const rules = [
      ...attributeFiles,
      join(this.record.top, ".gitattributes"),
      join(this.copies.common, "info/attributes"),
    ]
      .map((path) => attempt(() => readDocument(path)) ?? "");
    const conversions = new Set(`${rules.join("\n")}\n`.match(CONVERSIONS));
    // A lower-case tag is assume-unchanged, and S is skip-worktree.
    return [...named(/\0(?:[a-zS] |. 160000 )[^\t]*\t([^\0]*)/g), ...await this.#having([...conversions])];
  }

  async ignoredAmong(folders: string[]): Promise<Set<string>> {
    if (!folders.length) return new Set();
    const input = Buffer.from(raw(folders.map((folder) => `./${relative(this.record.top, folder)}\0`).join("")));
    const { stdout } = await this.git.result(["check-ignore", "--no-index", "-z", "--stdin"], input);
    return new Set(this.#paths(decodeNames(stdout)));
  }

  /** Finds the ignored folders above these paths. Git lists such a folder's files one by one if it tracks any of them. */
  ignoredAbove(paths: string[]): Promise<Set<string>> {
    const { scope } = this.record;
    const folders = new Set([...new Set(paths.map((path) => dirname(path)))].flatMap(ancestors));
    return this.ignoredAmong([...folders].filter((folder) => folder !== scope && isInside(folder, scope)));
  }

  /** Returns the size that each file had on disk when git last looked at it. */
  async sizesOnDisk(paths: string[]): Promise<Map<string, number>> {
    const few = paths.length <= 100 && paths.every(isText);
    const listing = await this.#list(["ls-files", "--debug"], few ? paths : undefined);
    const entries = listing.matchAll(/([^\0]*)\0[^\0]*? size: (\d+)[^\n]*\n/g);
    return new Map(entries.map(([, path = "", size]) => [join(this.record.top, path), Number(size)]));
  }

  /** Lists the tracked files that have one of these attributes. */
  async #having(attributes: string[]): Promise<string[]> {
    if (!attributes.length) return [];
    const specs = attributes.map((attribute) => `:(attr:${attribute})`);
    const paths = this.#paths(decodeNames(await this.git.bytes(["ls-files", "-z", "--", ...specs])));
    return paths.filter((path) => isInside(path, this.record.scope));
  }

  async #list(args: string[], paths = [this.record.scope]): Promise<string> {
    const only = paths.filter((path) => path !== this.record.top).map((path) => relative(this.record.top, path));
    return decodeNames(await this.git.bytes([...args, "-z", "--", ...only.map((path) => `:(literal)${path}`)]));
  }

  #paths(listing: string): string[] {
    return listing.split("\0").filter(Boolean).map((path) => resolve(this.record.top, path));
  }

  #oldVersions(entries: Entry[]): Map<string, Version | undefined> {
    return new Map(
      entries.map(({ path, oldMode, oldId }) => [join(this.record.top, path), versionInGit(oldMode, oldId)]),
    );
  }
}
