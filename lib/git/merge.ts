// Merges one commit into another, and checks that a merge which an agent has resolved is whole.
import { Failure } from "../core/errors.ts";
import { clip } from "../util/text.ts";
import type { Git } from "./git.ts";

/** Each is counted apart, since documents also underline headings with the second. */
const CONFLICT_MARKERS = ["^<{7,} ", "^={7}\r?$", "^>{7,} "];

/** Begins a merge in a fresh clone, and leaves it uncommitted. Returns the paths that conflict. */
export async function beginMerge(clone: Git, commit: string): Promise<string[]> {
  const merge = ["-c", "rerere.enabled=false", "merge", "--no-ff", "--no-commit", "--no-verify-signatures", commit];
  const { code, stderr } = await clone.result(merge);
  if (code === 0) return [];
  const conflicts = await clone.paths(["diff", "--name-only", "--diff-filter=U", "-z"]);
  if (!conflicts.length) throw new Failure("git_failed", `git merge failed: ${clip(stderr.trim(), 2000)}`);
  return conflicts;
}

/** Tells whether the clone is in the middle of merging this commit, or has merged it. */
export async function holdsMerge(clone: Git, commit: string): Promise<boolean> {
  return await clone.commitOf("MERGE_HEAD") === commit || await clone.isAncestor(commit, "HEAD");
}

/** Returns those of `paths` that have more lines like conflict markers than the merge's parents have between them. */
export async function withConflictMarkers(clone: Git, paths: string[], parents: string[]): Promise<string[]> {
  const marked: string[] = [];
  for (const path of paths) {
    for (const marker of CONFLICT_MARKERS) {
      let added = await countLines(clone, marker, path);
      for (const parent of parents) if (added > 0) added -= await countLines(clone, marker, path, parent);
      if (added > 0 && !marked.includes(path)) marked.push(path);
    }
  }
  return marked;
}

/** Counts a file's lines that match, in a commit or else in the working tree. */
async function countLines(clone: Git, pattern: string, path: string, commit?: string): Promise<number> {
  const where = commit ? [commit] : ["--untracked", "--no-exclude-standard"];
  const grep = ["grep", "--no-color", "-c", "-h", "-E", "-e", pattern, ...where, "--", `:(literal)${path}`];
  const { code, stdout, stderr } = await clone.result(grep);
  if (code > 1) throw new Failure("git_failed", `git grep failed: ${clip(stderr.trim(), 2000)}`);
  return Number(stdout.toString());
}

/** Tells whether two commits conflict, without a working tree. It is undefined where git, before 2.38, cannot tell. */
export async function wouldConflict(source: Git, first: string, second: string): Promise<boolean | undefined> {
  const { code, stdout } = await source.result(["merge-tree", "--write-tree", "--name-only", first, second]);
  return code <= 1 && stdout.length ? code === 1 : undefined;
}

/**
 * Returns a commit's first parent, if all that the commit adds to it is a merge from `base`, exactly as git makes that
 * without conflict. Git before 2.38 cannot tell, and then nothing is returned.
 */
export async function cleanlyMerged(source: Git, commit: string, base: string): Promise<string | undefined> {
  const text = await source.text(["cat-file", "commit", commit]);
  const [, tree, ours, theirs] = /^tree (\w+)\nparent (\w+)\nparent (\w+)\nauthor /.exec(text) ?? [];
  if (!ours || !theirs || !await source.isAncestor(theirs, base)) return undefined;
  return await source.maybe(["merge-tree", "--write-tree", ours, theirs]) === tree ? ours : undefined;
}
