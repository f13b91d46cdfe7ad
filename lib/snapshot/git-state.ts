// Reads what a repository holds besides its files: refs, stashes, the index, and a merge or rebase in progress.
import { createHash } from "node:crypto";
import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { Git } from "../git/git.ts";
import { attempt } from "../util/errors.ts";
import type { CheckoutRecord } from "./checkout.ts";
import { type Disk, lstat, raw } from "./disk.ts";
import { type GitDirs, headFileOf, makeView } from "./private-git.ts";
import { readRootRefs, usesReftable } from "./root-refs.ts";
import type { Snapshot, Tools } from "./snapshot.ts";

/** The files and folders that `undo` puts back as they are, by the git folder that has them. */
export const STATE_FILES: Record<keyof GitDirs, string[]> = {
  own: [
    ...["HEAD", "index", "MERGE_HEAD", "MERGE_MSG", "MERGE_MODE", "MERGE_AUTOSTASH", "SQUASH_MSG"],
    ...["CHERRY_PICK_HEAD", "REVERT_HEAD", "REBASE_HEAD", "rebase-merge", "rebase-apply", "sequencer"],
  ],
  common: ["config", "hooks", "info/exclude", "info/attributes", "shallow"],
};

/** A stash's key is this and its commit, and its value is its message. */
export const STASH = "stash/";
/** The key that a repository has while it is there at all. */
export const REPOSITORY = "repository";

/** Maps each ref to its commit, and each of the state's files to a hash. */
export type GitState = Record<string, string>;

/** How one key of a checkout's state changed. A side is unset where there was nothing. */
export interface GitEdit {
  top: string;
  key: string;
  before?: string;
  after?: string;
}

/** Returns what has changed in each repository that is wholly in the snapshot. */
export async function compareGit(snapshot: Snapshot, tools: Tools): Promise<GitEdit[]> {
  const edits: GitEdit[] = [];
  for (const record of snapshot.manifest.checkouts.filter(({ top, scope }) => top === scope)) {
    const { git, copies } = snapshot.open(record, tools);
    // Reading an index takes time, so it is done only if the two files differ.
    const withIndex = hashOf(tools.disk, join(copies.own, "index")) !==
      hashOf(tools.disk, join(record.gitDirs.own, "index"));
    const [before, after] = await Promise.all([
      // The copy may have left some commits to a remote, and their refs must be listed all the same.
      readState(tools.disk, git.withEnv({ GIT_REF_PARANOIA: "1" }), copies, withIndex),
      readLiveState(snapshot, record, tools, withIndex),
    ]);
    if (!before) continue;
    for (const key of new Set([...Object.keys(before), ...Object.keys(after)])) {
      if (before[key] !== after[key]) edits.push({ top: record.top, key, before: before[key], after: after[key] });
    }
  }
  return edits;
}

export async function readLiveState(
  snapshot: Snapshot,
  record: CheckoutRecord,
  tools: Tools,
  withIndex = true,
): Promise<GitState> {
  if (!isWhole(tools.disk, record.gitDirs)) return {};
  // A ref whose commit has gone is as good as gone itself, and this has git leave it out.
  const view = liveView(snapshot, record, tools).withEnv({ GIT_REF_PARANOIA: "0" });
  return await readState(tools.disk, view, record.gitDirs, withIndex) ?? {};
}

/** Returns a git that works on the refs of the repository itself. */
export function liveView(snapshot: Snapshot, { view, gitDirs }: CheckoutRecord, { git }: Tools): Git {
  const folder = join(snapshot.folder, `${view}-live`);
  rmSync(folder, { recursive: true, force: true });
  makeView(folder, { of: gitDirs, objects: [join(gitDirs.common, "objects")] });
  return git.withEnv({ GIT_DIR: folder });
}

export function isWhole(disk: Disk, { own, common }: GitDirs): boolean {
  const tables = usesReftable(own) ? [join(own, "reftable"), join(common, "reftable")] : [];
  const folders = [own, join(common, "refs"), join(common, "objects"), ...tables];
  return folders.every((folder) => disk.isFolder(folder)) && headFileOf(own) !== undefined;
}

/** A symbolic ref's value is the name of its target. Returns undefined if git cannot list them. */
export async function readRefs(view: Git): Promise<GitState | undefined> {
  const listing = await view.maybe(["for-each-ref", "--format=%(refname) %(symref) %(objectname)"]);
  const refs = listing?.matchAll(/^(\S+) (\S*) (\w+)$/gm).map(([, name, target, id]) => [name, target || id]);
  return refs && Object.fromEntries(refs);
}

async function readState(disk: Disk, view: Git, dirs: GitDirs, withIndex: boolean): Promise<GitState | undefined> {
  const [refs, index] = await Promise.all([
    readRefs(view),
    withIndex ? view.result(["ls-files", "--stage", "-z"]) : undefined,
  ]);
  if (!refs) return undefined;
  const { "refs/stash": stash, ...state } = refs;
  state[REPOSITORY] = "there";
  const stashes = stash && await view.maybe(["log", "--walk-reflogs", "--format=%H %gs", "refs/stash", "--"]);
  for (const [, id, message = ""] of (stashes ?? "").matchAll(/^(\w+) ?(.*)$/gm)) state[STASH + id] = message;
  // Any `git status` rewrites the index, so it is told by its entries and not by its bytes.
  if (index?.stdout.length) state.index = Bun.SHA256.hash(index.stdout, "hex");
  for (const kind of ["own", "common"] as const) {
    for (const name of STATE_FILES[kind].filter((name) => name !== "index")) {
      const hash = hashOf(disk, join(dirs[kind], name));
      if (hash) state[name] = hash;
    }
  }
  return { ...state, ...await readRootRefs(view, dirs) };
}

function hashOf(disk: Disk, top: string): string | undefined {
  if (!lstat(top)) return undefined;
  const hash = createHash("sha1");
  for (const [path, stats] of [...disk.below(top)].sort(([a], [b]) => a < b ? -1 : 1)) {
    hash.update(`${path.slice(top.length)}\0`);
    if (stats.isFile()) hash.update(attempt(() => readFileSync(raw(path))) ?? "").update(`\0${stats.mode & 0o100}`);
  }
  return hash.digest("hex");
}
