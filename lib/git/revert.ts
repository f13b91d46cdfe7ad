// Applies the inverse of a commit.
import { Failure } from "../core/errors.ts";
import { clip } from "../util/text.ts";
import type { Git } from "./git.ts";

/** Takes back what happened between `to` and `commit` in a fresh clone, and commits nothing. Returns the paths that conflict. */
export async function beginRevert(clone: Git, commit: string, to = `${commit}^1`): Promise<string[]> {
  // Git takes a commit at the edge of a shallow history for the first one, whose inverse deletes every file.
  if (!await clone.commitOf(to)) {
    throw new Failure("git_failed", `The commit ${commit} cannot be reverted, since it or its parent is missing.`);
  }
  // One commit stands for them all, since git would stop at the first of several that conflicts.
  const identity = ["-c", "user.name=helix", "-c", "user.email=helix@localhost"];
  const whole = await clone.text([
    ...identity,
    "commit-tree",
    "--no-gpg-sign",
    "-p",
    to,
    "-m",
    commit,
    `${commit}^{tree}`,
  ]);
  const revert = ["-c", "rerere.enabled=false", "revert", "--no-commit", whole];
  const { code, stderr } = await clone.result(revert);
  if (code === 0) return [];
  const conflicts = await clone.paths(["diff", "--name-only", "--diff-filter=U", "-z"]);
  if (!conflicts.length) throw new Failure("git_failed", `git revert failed: ${clip(stderr.trim(), 2000)}`);
  return conflicts;
}
