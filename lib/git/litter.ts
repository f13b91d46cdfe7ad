// Finds what tools leave behind, in a repository that has not thought to ignore it.
import type { Entry } from "./diff-trees.ts";
import type { Git } from "./git.ts";

/** Each matches a path up to the end of the name that marks it. */
const KINDS = [/^(.*?\/)??__pycache__\//s, /^(.*?\/)??node_modules\//s, /^(.*?\/)??\.pytest_cache\//s, /^.*\.orig$/s];

export interface Litter {
  entries: Entry[];
  /** Their paths, with a folder in place of all that it holds. */
  names: string[];
}

/** Returns the new files among `entries` that are of a kind which none of the commits has. */
export async function litterAmong(clone: Git, entries: Entry[], commits: string[]): Promise<Litter> {
  const added = entries.filter(({ oldMode }) => !Number(oldMode));
  let kinds = KINDS.filter((kind) => added.some(({ path }) => kind.test(path)));
  for (const commit of commits) {
    const tracked = kinds.length ? await clone.paths(["ls-tree", "-r", "--name-only", "-z", commit]) : [];
    kinds = kinds.filter((kind) => !tracked.some((path) => kind.test(path)));
  }
  const nameOf = ({ path }: Entry): string[] =>
    kinds.flatMap((kind) => kind.exec(path)?.[0] ?? []).sort((a, b) => a.length - b.length).slice(0, 1);
  return { entries: added.filter((entry) => nameOf(entry).length), names: [...new Set(added.flatMap(nameOf))] };
}
