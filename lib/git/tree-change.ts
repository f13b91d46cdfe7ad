// Gives the change in a private clone, as the checks of an answer read it. The clone's git must be the confined one.
import type { Change, Content } from "../core/change.ts";
import { Blobs } from "./blobs.ts";
import { diffTrees, type Entry, SUBMODULE_MODE } from "./diff-trees.ts";
import type { Git } from "./git.ts";
import { lfsContentOf } from "./lfs.ts";

/** Where work began: at a commit, and perhaps with another being merged into it. */
export interface Base {
  start: string;
  merge?: string;
}

/** Returns how a tree differs from the base. What the merge brings in is not part of that. */
export async function changeToTree(clone: Git, base: Base, tree: string): Promise<Change> {
  const commits = base.merge ? [base.start, base.merge] : [base.start];
  return changeOf(clone, commits, await entriesFrom(clone, base, tree));
}

/** Returns the change that these entries make to work which began at `commits`. */
export function changeOf(clone: Git, commits: string[], entries: Entry[]): Change {
  const contentsOf = (side: (entry: Entry) => [mode: string, id: string]): (Content | undefined)[] => {
    const blobs = new Blobs(clone, entries.map((entry) => side(entry)[1]));
    return entries.map(side).map(([mode, id]) => {
      if (mode === SUBMODULE_MODE) return (take) => Promise.resolve(take(Buffer.from(id)));
      return Number(mode) ? blobs.content(id) : undefined;
    });
  };
  const before = contentsOf(({ oldMode, oldId }) => [oldMode, oldId]);
  const after = contentsOf(({ newMode, newId }) => [newMode, newId]);
  return {
    root: clone.dir,
    files: entries.map(({ path }, at) => ({ path, before: before[at], after: after[at] })),
    pointedToBy: (after) => lfsContentOf(clone, after),
    async baseHolds(text) {
      // The text goes through stdin, since a command line can be read by anyone. Each of its lines is one pattern.
      const grep = ["grep", "--quiet", "--fixed-strings", "--all-match", "-f", "-", ...commits, "--"];
      return (await clone.result(grep, text)).code === 0;
    },
  };
}

async function entriesFrom(clone: Git, { start, merge }: Base, tree: string): Promise<Entry[]> {
  if (!merge) return diffTrees(clone, start, tree);
  const { code, stdout } = await clone.result(["merge-tree", "--write-tree", "--name-only", start, merge]);
  const [merged] = stdout.toString().split("\n");
  if (code <= 1 && merged) return diffTrees(clone, merged, tree);
  // Before 2.38, git cannot merge without a working tree. A file that is like neither side's then counts as changed.
  const unlikeMerged = new Set((await diffTrees(clone, merge, tree)).map(({ path }) => path));
  return (await diffTrees(clone, start, tree)).filter(({ path }) => unlikeMerged.has(path));
}
