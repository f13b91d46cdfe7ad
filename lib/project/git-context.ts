import type { Git } from "../git/git.ts";
import { findGitRoot } from "../system/place.ts";
import { block } from "./prompt-blocks.ts";

const MAX_STATUS_LINES = 40;

/** Describes the branch, short status and last commits. Returns undefined outside a repository, or if git fails. */
export async function gitContext(git: Git): Promise<string | undefined> {
  if (!findGitRoot(git.dir)) return undefined;
  const [status, log] = await Promise.all([
    git.maybe(["--no-optional-locks", "status", "--short", "--branch"]),
    git.maybe(["log", "--no-show-signature", "--format=%h %<(100,trunc)%s", "-5"]),
  ]).catch(() => []);
  if (!status) return undefined;
  const lines = status.split("\n");
  const more = lines.length > MAX_STATUS_LINES ? [`(${lines.length - MAX_STATUS_LINES} more)`] : [];
  const commits = log ? ["Last commits:", log.replace(/ +$/gm, "")] : [];
  return block("git_status", {}, [...lines.slice(0, MAX_STATUS_LINES), ...more, ...commits].join("\n"));
}
