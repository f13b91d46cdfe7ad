// Makes commits, and creates, moves and deletes local branches without ever losing someone else's commit.
import { Failure } from "../core/errors.ts";
import { clip } from "../util/text.ts";
import type { Git } from "./git.ts";

export const FALLBACK_IDENTITY = { name: "helix", email: "helix@localhost" };

export interface NewCommit {
  tree: string;
  parents: string[];
  message: string;
  /** A line such as `Key: value`, to go among the message's trailers. */
  trailer?: string;
  sign?: boolean;
  signoff?: boolean;
}

/** Commits as the user or, where git has no identity, as helix. */
export async function commitTree(source: Git, commit: NewCommit): Promise<string> {
  const asUser = source.withConfig([["user.useConfigOnly", "true"]]);
  try {
    return await commitAs(asUser, commit);
  } catch (error) {
    if (!(error instanceof Failure) || await asUser.maybe(["var", "GIT_COMMITTER_IDENT"])) throw error;
    const { name, email } = FALLBACK_IDENTITY;
    return commitAs(source.withConfig([["user.name", name], ["user.email", email]]), commit);
  }
}

async function commitAs(git: Git, { tree, parents, message, trailer, sign, signoff }: NewCommit): Promise<string> {
  const trailers = [...trailer ? [trailer] : [], ...signoff ? [await signoffOf(git)] : []];
  const text = trailers.length ? await withTrailers(git, `${message}\n`, trailers) : `${message}\n`;
  const args = ["commit-tree", ...sign ? ["-S"] : [], ...parents.flatMap((parent) => ["-p", parent]), "--", tree];
  if (!sign) return git.text(args, text);
  const { code, stdout, stderr } = await git.result(args, text);
  if (code) throw new Failure("sign_failed", `The commit could not be signed: ${clip(stderr.trim(), 2000)}`);
  return stdout.toString().trim();
}

async function signoffOf(git: Git): Promise<string> {
  return `Signed-off-by: ${(await git.text(["var", "GIT_COMMITTER_IDENT"])).replace(/>[^>]*$/, ">")}`;
}

function withTrailers(git: Git, message: string, trailers: string[]): Promise<Buffer> {
  const flags = trailers.map((trailer) => `--trailer=${trailer}`);
  return git.bytes(["interpret-trailers", "--no-divider", "--if-exists=addIfDifferent", ...flags], message);
}

/** Creates a branch, and never moves one. It is safe to repeat. */
export async function createBranch(source: Git, branch: string, commit: string): Promise<void> {
  const create = ["update-ref", "-m", "helix", `refs/heads/${branch}`, commit, ""];
  const { code, stderr } = await source.outlivingHelix().result(create);
  if (code === 0) return;
  const present = await source.commitOf(`refs/heads/${branch}`);
  if (present === commit) return;
  throw new Failure(present ? "branch_exists" : "git_failed", `The branch ${branch} cannot be made: ${stderr.trim()}`);
}

/** Returns why a branch that should be at `expected` must be left alone, if it must. A missing one can be made again. */
export async function whyBranchIsHeld(source: Git, branch: string, expected: string): Promise<string | undefined> {
  const { commit, worktree } = await readBranch(source, branch);
  if (worktree) return `The branch ${branch} is checked out in ${worktree}.`;
  return commit && commit !== expected ? `The branch ${branch} has moved since helix made it.` : undefined;
}

/**
 * Moves a branch from one commit to another, or deletes it if `to` is null. It is safe to repeat.
 * Throws `branch_moved`, and changes nothing, if someone has moved the branch or has it checked out.
 */
export async function moveBranch(source: Git, branch: string, from: string, to: string | null): Promise<void> {
  const { commit } = await readBranch(source, branch);
  if ((commit ?? null) === to) return;
  const reason = await whyBranchIsHeld(source, branch, from);
  if (reason) throw new Failure("branch_moved", reason);
  const ref = `refs/heads/${branch}`;
  await source.outlivingHelix().text([
    "update-ref",
    "-m",
    "helix",
    ...to ? [ref, to] : ["-d", ref],
    commit ? from : "",
  ]);
}

async function readBranch(source: Git, branch: string): Promise<{ commit?: string; worktree?: string }> {
  const ref = `refs/heads/${branch}`;
  const listing = await source.text(["for-each-ref", "--format=%(refname)%00%(objectname)%00%(worktreepath)", ref]);
  const [, commit, worktree] = listing.split("\n").map((line) => line.split("\0")).find(([name]) => name === ref) ?? [];
  return { commit, worktree };
}
