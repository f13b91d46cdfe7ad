// Applies the inverse of a commit.
import { Failure } from "../core/errors.ts";
import { clip } from "../util/text.ts";
import type { Git } from "./git.ts";

/** Reverts a commit in a fresh clone, against its first parent, and commits nothing. Returns the paths that conflict. */
export async function beginRevert(clone: Git, commit: string): Promise<string[]> {
  // Git takes a commit at the edge of a shallow history for the first one, whose inverse deletes every file.
  if (!await clone.commitOf(`${commit}^1`)) {
    throw new Failure("git_failed", `The commit ${commit} cannot be reverted, since it or its parent is missing.`);
  }
  const revert = ["-c", "rerere.enabled=false", "revert", "--no-commit", "--mainline=1", commit];
  const { code, stderr } = await clone.result(revert);
  if (code === 0) return [];
  const conflicts = await clone.paths(["diff", "--name-only", "--diff-filter=U", "-z"]);
  if (!conflicts.length) throw new Failure("git_failed", `git revert failed: ${clip(stderr.trim(), 2000)}`);
  return conflicts;
}
