// Reads git's raw listings of differences.
import type { Git } from "./git.ts";

export const SUBMODULE_MODE = "160000";

/** One path that differs. The mode of a side that lacks it is all zeros. */
export interface Entry {
  oldMode: string;
  newMode: string;
  oldId: string;
  newId: string;
  path: string;
}

export async function diffTrees(git: Git, from: string, to: string): Promise<Entry[]> {
  return parseRawDiff(await git.text(["diff-tree", "-r", "-z", "--ignore-submodules=none", from, to]));
}

/** Parses the output of `--raw -z`, without renames. */
export function parseRawDiff(listing: string): Entry[] {
  return [...listing.matchAll(/:(\d+) (\d+) (\w+) (\w+) \w+\0([^\0]*)\0/g)]
    .map(([, oldMode, newMode, oldId, newId, path]) => ({ oldMode, newMode, oldId, newId, path }) as Entry);
}
