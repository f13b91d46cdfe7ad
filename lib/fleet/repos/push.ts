// Moves a job's branch on origin, and never loses someone else's commit.
import { Failure } from "../../core/errors.ts";
import { isLocalAddress } from "../../git/clone.ts";
import type { Git } from "../../git/git.ts";
import type { Remotes } from "./remotes.ts";
import type { Located, Sources } from "./sources.ts";

const PUSH = ["-c", "remote.origin.mirror=false", "push", "--quiet", "--no-follow-tags", "--recurse-submodules=no"];

export interface Access {
  sources: Sources;
  remotes: Remotes;
}

/** Origin answered, and did not take the push. */
export class PushRefused extends Failure {}

interface Push {
  branch: string;
  commit: string;
  /** Where the branch must be. Without it, the branch must not exist. */
  parent?: string;
  hasLfs?: boolean;
}

/** Moves nothing if origin's branch is not at `parent`. It is safe to repeat. */
export async function pushCommit(
  access: Access,
  job: Located,
  { branch, commit, parent, hasLfs }: Push,
): Promise<void> {
  const { sources } = access;
  try {
    // Hooks are off, and it is a hook that would send these.
    if (hasLfs) await send(access, job, (git) => git.text(["lfs", "push", "origin", commit]));
    await moveRemoteBranch(access, job, branch, parent, commit);
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    if (!error.message.includes("rejected]")) throw new Failure("push_failed", error.message);
    const tip = await sources.fetchTip(job, branch);
    if (tip === parent) throw new PushRefused("push_failed", error.message);
    // An earlier try may have pushed it, and someone may have built on it since.
    if (tip && await (await sources.open(job)).git.isAncestor(commit, tip)) return;
    const notPushed = `The commit ${commit} was not pushed.`;
    if (parent) throw new PushRefused("branch_moved", `The branch ${branch} has moved on origin. ${notPushed}`);
    const advice = "Delete it, or resume with another --branch.";
    throw new PushRefused("push_failed", `The branch ${branch} is already on origin. ${advice} ${notPushed}`);
  }
}

/**
 * Moves the branch, or with an empty `to` deletes it. The lease only ever refuses: each commit descends from `from`, so
 * nothing is overwritten. A plain push would fast-forward a branch that someone else has made meanwhile, and bring back
 * one that they have deleted.
 */
export function moveRemoteBranch(
  access: Access,
  job: Located,
  branch: string,
  from: string | undefined,
  to: string,
): Promise<void> {
  const ref = `refs/heads/${branch}`;
  const push = [...PUSH, `--force-with-lease=${ref}:${from ?? ""}`, "origin", `${to}:${ref}`];
  return send(access, job, (git) => git.text(push));
}

/** Asks origin whether it would let this machine push, and sends nothing. Returns git's words if that fails. */
export async function tryPush(
  access: Access,
  job: Located,
  branch: string,
  commit: string,
): Promise<string | undefined> {
  try {
    await send(access, job, (git) => git.text([...PUSH, "--dry-run", "origin", `${commit}:refs/heads/${branch}`]));
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    return error.message;
  }
}

async function send({ sources, remotes }: Access, job: Located, work: (git: Git) => Promise<unknown>): Promise<void> {
  const { git, remote } = await sources.open(job);
  if (!remote) throw new Failure("push_failed", `${git.dir} has no origin to push to.`);
  // A remote on this machine takes its locks in this same process tree.
  await remotes.transfer(remote, isLocalAddress(remote) ? git.outlivingHelix() : git, work);
}
