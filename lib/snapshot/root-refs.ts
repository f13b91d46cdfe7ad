// A repository that uses reftable keeps `HEAD` and its like in that table, where others have a file for each. Every
// worktree has a table of its own for them.
import { join } from "node:path";
import type { Git } from "../git/git.ts";
import { removeFolderSync } from "../system/files.ts";
import { makeOwnedTempDir } from "../system/liveness.ts";
import { lstat, pathsIn } from "./disk.ts";
import { type GitDirs, headFileOf, makeView } from "./private-git.ts";

export const ROOT_REFS = ["HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "REBASE_HEAD", "MERGE_AUTOSTASH"];

/** Its `HEAD` file is only there to make an older git fail. */
export function usesReftable(gitDir: string): boolean {
  return headFileOf(gitDir) === "refs/heads/.invalid";
}

/** Returns the commit that `HEAD` is at, or the ref that it names. */
export async function headOf(git: Git, dirs: GitDirs): Promise<string | undefined> {
  return usesReftable(dirs.own) ? (await readRootRefs(git, dirs)).HEAD : headFileOf(dirs.own);
}

/** Returns the `HEAD` of each of a repository's worktrees, by its git folder. */
export async function headsOfWorktrees(git: Git, common: string): Promise<Map<string, string>> {
  const heads = new Map<string, string>();
  for (const own of [common, ...pathsIn(join(common, "worktrees")) ?? []]) {
    const head = await headOf(git, { own, common });
    if (head) heads.set(own, head);
  }
  return heads;
}

/** Maps each of those in the table to its commit, or to the ref that it names. */
export async function readRootRefs(git: Git, dirs: GitDirs): Promise<Record<string, string>> {
  if (!usesReftable(dirs.own) || !lstat(join(dirs.own, "reftable"))?.isDirectory()) return {};
  return await withOwnTable(git.withEnv({ GIT_REF_PARANOIA: "1" }), dirs, async (view) => {
    const [listing = "", branch] = await Promise.all([
      view.maybe(["for-each-ref", "--include-root-refs", "--format=%(refname) %(objectname)", ...ROOT_REFS]),
      // The listing leaves out a `HEAD` whose branch has no commit, or is in another table.
      view.maybe(["symbolic-ref", "--quiet", "--no-recurse", "HEAD"]),
    ]);
    const refs = Object.fromEntries(listing.matchAll(/^(\S+) (\w+)$/gm).map(([, name, id]) => [name, id]));
    return branch ? { ...refs, HEAD: branch } : refs;
  });
}

/** Gives `use` a git whose refs are those in the worktree's own table. */
export async function withOwnTable<T>(git: Git, dirs: GitDirs, use: (view: Git) => Promise<T>): Promise<T> {
  const folder = makeOwnedTempDir(git.host);
  try {
    makeView(folder, { of: dirs, objects: [join(dirs.common, "objects")], tableIn: dirs.own });
    return await use(git.withEnv({ GIT_DIR: folder }));
  } finally {
    removeFolderSync(folder);
  }
}
