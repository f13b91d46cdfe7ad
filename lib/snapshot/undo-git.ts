// The part of `undo` that puts a repository back: what the run destroyed or moved. It leaves the branches, tags and
// stashes that the run made, since they may hold the only copy of some work, and the user may have made them meanwhile.
import { appendFileSync, mkdirSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import type { Git } from "../git/git.ts";
import { isInside } from "../system/paths.ts";
import type { CheckoutRecord } from "./checkout.ts";
import { copyTree, Disk, lstat, replaceWithCopy } from "./disk.ts";
import { fetchLeftOut, fillIn } from "./git-copy.ts";
import { isWhole, liveView, readLiveState, REPOSITORY, STASH, STATE_FILES } from "./git-state.ts";
import { gitSteps, type Turn } from "./history.ts";
import type { Keeper } from "./keeper.ts";
import { type GitDirs, gitDirsIn, headFileOf, indexFilesIn } from "./private-git.ts";
import { headOf, headsOfWorktrees, ROOT_REFS, usesReftable, withOwnTable } from "./root-refs.ts";
import type { Snapshot, Tools } from "./snapshot.ts";

/** What to put back in one checkout, from one snapshot of it. */
export interface GitPlan {
  snapshot: Snapshot;
  record: CheckoutRecord;
  /** Each key that is not as it was, with its value before the run. */
  wanted: Map<string, string | undefined>;
  /** Those of them that someone else has changed, as paths in the git folder. */
  conflicts: string[];
  /** The branches and tags that the run made. */
  left: string[];
}

/** Returns the plans in the order in which to carry them out. */
export async function planGit(turns: Turn[], tools: Tools, isRetry: boolean): Promise<GitPlan[]> {
  const plans: GitPlan[] = [];
  const all = gitSteps(turns);
  for (const snapshot of turns.flatMap(({ snapshots }) => snapshots)) {
    for (const record of snapshot.manifest.checkouts) {
      const own = all.filter(([first]) => first?.snapshot === snapshot && first.top === record.top);
      if (!own.length) continue;
      const plan: GitPlan = { snapshot, record, wanted: new Map(), conflicts: [], left: [] };
      const live = await readLiveState(snapshot, record, tools);
      const branch = await headOf(tools.git, snapshot.open(record, tools).copies);
      const elsewhere = await branchesElsewhere(tools.git, record.gitDirs);
      for (const steps of own) {
        const { key, before } = steps[0] ?? {};
        const { after, isLater } = steps.at(-1) ?? {};
        if (!key || live[key] === before) continue;
        const isRef = key.startsWith("refs/") || key.startsWith(STASH);
        const wasMade = isRef && before === undefined && key !== branch;
        if (wasMade && /^refs\/(heads|tags)\//.test(key) && live[key]) plan.left.push(key);
        // A remote's branch says what the remote has, and another worktree's is moved by whoever works there.
        if (wasMade || live[key] && (key.startsWith("refs/remotes/") || elsewhere.has(key))) continue;
        plan.wanted.set(key, before);
        const isUntouched = live[key] === after || isRetry && live[key] === undefined;
        if (!isUntouched || steps.length > 1 || isLater) plan.conflicts.push(join(record.gitDirs.common, key));
      }
      plans.push(plan);
    }
  }
  return plans;
}

/** Returns the keys that it put back. */
export async function undoGit({ snapshot, record, wanted }: GitPlan, tools: Tools, keeper: Keeper): Promise<string[]> {
  if (!wanted.size) return [];
  const { gitDirs, top } = record;
  const freshDisk = (): Disk => new Disk(tools.disk.signal);
  const { git, copies } = snapshot.open(record, { ...tools, disk: freshDisk() });
  await fetchLeftOut(git, copies.common, top);
  if (!lstat(gitDirs.common)?.isDirectory()) await keeper.takeAway(gitDirs.common);
  for (const part of partsToFill(copies, gitDirs, freshDisk())) {
    await fillIn(freshDisk(), join(copies.common, part), join(gitDirs.common, part));
  }

  const live = await readLiveState(snapshot, record, { ...tools, disk: freshDisk() });
  const differing = new Map([...wanted].filter(([key, before]) => live[key] !== before));
  mkdirSync(join(gitDirs.common, "logs"), { recursive: true });
  for (const key of differing.keys().filter((key) => key.startsWith("refs/") && live[key])) {
    mkdirSync(keeper.folder, { recursive: true, mode: 0o700 });
    appendFileSync(join(keeper.folder, "refs.txt"), `${live[key]} ${key} ${top}\n`);
  }
  const view = liveView(snapshot, record, tools);
  await restoreRefs(view, [...differing].filter(([key]) => key.startsWith("refs/")));
  await restoreStashes(view, differing);
  const inTable = usesReftable(copies.own) ? ROOT_REFS : [];
  const rootRefs = [...differing].filter(([key]) => inTable.includes(key));
  if (rootRefs.length) await withOwnTable(view, gitDirs, (view) => restoreRefs(view, rootRefs));
  for (const kind of ["own", "common"] as const) {
    for (const name of STATE_FILES[kind].filter((name) => differing.has(name) && !inTable.includes(name))) {
      await restoreFile(join(copies[kind], name), join(gitDirs[kind], name), keeper, freshDisk());
    }
  }
  return wanted.has(REPOSITORY) ? [REPOSITORY] : [...wanted.keys()];
}

/**
 * Lists the parts of a git folder that get their missing files back. A git folder that is whole gets only objects, since
 * an old file for a ref would hide the newer value that git has packed since.
 */
function partsToFill(copies: GitDirs, { common }: GitDirs, disk: Disk): string[] {
  if (!isWhole(disk, { own: common, common })) return [""];
  const inner = gitDirsIn(copies.common).filter((dir) =>
    dir === copies.own || isInside(dir, join(copies.common, "modules"))
  );
  const lacksHead = (dir: string): boolean => !headFileOf(dir) || usesReftable(dir) && !lstat(join(dir, "reftable"));
  const gone = inner.map((dir) => relative(copies.common, dir)).filter((part) => lacksHead(join(common, part)));
  return [...gone, "objects", "lfs/objects"];
}

async function restoreRefs(view: Git, refs: [name: string, value: string | undefined][]): Promise<void> {
  const { symbolic = [], plain = [] } = Object.groupBy(
    refs,
    ([, id]) => id?.startsWith("refs/") ? "symbolic" : "plain",
  );
  const updates = plain.map(([name, id]) => id ? `update ${name} ${id}\n` : `delete ${name}\n`);
  // Git can leave a lock file behind if it is killed.
  const git = view.outlivingHelix();
  if (updates.length) {
    await git.text(["update-ref", "--no-deref", "-m", "helix runs undo", "--stdin"], updates.join(""));
  }
  for (const [name, target = ""] of symbolic) await git.text(["symbolic-ref", name, target]);
}

async function restoreStashes(view: Git, wanted: GitPlan["wanted"]): Promise<void> {
  const git = view.outlivingHelix();
  // They are listed newest first, and each goes on top.
  for (const [key, message] of [...wanted].filter(([key]) => key.startsWith(STASH)).reverse()) {
    await git.text(["update-ref", "--create-reflog", "-m", message || "stash", "refs/stash", key.slice(STASH.length)]);
  }
}

async function restoreFile(copy: string, path: string, keeper: Keeper, disk: Disk): Promise<void> {
  if (lstat(dirname(path)) && !disk.isFolder(dirname(path))) throw new Error(`${dirname(path)} is no longer a folder.`);
  const stats = lstat(copy);
  if (!stats || stats.isDirectory() || lstat(path)?.isDirectory()) await keeper.takeAway(path);
  if (!stats) return;
  if (stats.isDirectory()) return copyTree(disk, copy, path);
  const parts = basename(copy) === "index" ? indexFilesIn(dirname(copy)).filter((part) => part !== copy) : [];
  for (const part of parts) await fillIn(disk, part, join(dirname(path), basename(part)));
  keeper.keep(path);
  replaceWithCopy(copy, path, stats);
}

/** Returns the branches that the repository's other worktrees have checked out. */
async function branchesElsewhere(git: Git, { own, common }: GitDirs): Promise<Set<string>> {
  const heads = await headsOfWorktrees(git, common);
  heads.delete(own);
  return new Set(heads.values());
}
