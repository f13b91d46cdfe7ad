// Reads what a job has changed.
import { Failure } from "../../core/errors.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import { isDirectory } from "../../system/paths.ts";
import type { FleetState } from "../job/fleet.ts";
import { changeOf, type Committed, type Job, pullOf, type WithPull } from "../job/job.ts";
import { ForgeAccess } from "../repos/forges.ts";
import { Remotes } from "../repos/remotes.ts";
import { clonesFolder, sourcePath, Sources } from "../repos/sources.ts";
import { diffOfClone } from "./diff-clone.ts";

/** The flags for a patch of what was committed, which no repository's own diff drivers can alter. */
export const PATCH_FLAGS = ["--patch", "--no-ext-diff", "--no-textconv"];
const DIFF_TREE = ["-c", "core.quotePath=false", "diff-tree", "-r", "-M"];

/** Returns the patch of a job's change, or with `stat` its summary. For a job that has stopped, that is in its clone. */
export async function diffOf(
  runtime: Runtime,
  state: FleetState,
  job: Job,
  signal: AbortSignal,
  stat = false,
): Promise<string | undefined> {
  const flags = stat ? ["--stat"] : PATCH_FLAGS;
  const change = changeOf(job);
  if (!change) return diffOfClone(runtime, state.fleet, job, [...DIFF_TREE, ...flags], signal);
  const { commit, branch } = change;
  const pr = pullOf(job);
  const source = sourcePath(runtime.host, state.fleet, job.plan);
  if (!pr && !isDirectory(source)) return `${source} is gone. The commit is ${commit}, on ${branch.name}.\n`;
  try {
    return (await diffBytes(runtime, state, job, change, signal, flags)).toString();
  } catch (error) {
    if (!pr || !(error instanceof Failure) || signal.aborted) throw error;
    const why = runtime.secrets.redact(error.message);
    return `The commit ${pr.head} is not on this machine, and could not be fetched. See ${pr.url}\n${why}\n`;
  }
}

/** Runs `git diff-tree` with these flags, from a changed job's base to its head. */
export async function diffBytes(
  runtime: Runtime,
  { fleet, plan }: FleetState,
  job: Job,
  change: Committed,
  signal: AbortSignal,
  flags: string[],
): Promise<Buffer> {
  let range = [change.branch.base, change.commit];
  if (change.is === "pull") {
    const remotes = new Remotes(new ForgeAccess(runtime, signal).sites, plan.settings.timeoutMs);
    const folder = clonesFolder(runtime.host, fleet);
    range = await fetchRange(new Sources({ runtime, remotes, folder, depth: plan.depth, signal }), job, change);
  }
  return runtime.git(sourcePath(runtime.host, fleet, job.plan), signal).bytes([...DIFF_TREE, ...flags, ...range]);
}

/** A pull request's head may have been made on another machine, or by a person, who may also have moved its base. */
async function fetchRange(sources: Sources, { plan }: Job, change: WithPull): Promise<string[]> {
  const { branch: { base }, commit, hasOthersCommits, pull: { head, baseBranch, mergeCommit, memory } } = change;
  await sources.fetchCommits(plan, [head, base]);
  if (head === commit && !hasOthersCommits && !memory.otherHead) return [base, head];
  if (mergeCommit) await sources.fetchCommits(plan, [mergeCommit]);
  const tip = mergeCommit ? `${mergeCommit}^` : await sources.fetchTip(plan, baseBranch);
  const fork = tip && await (await sources.open(plan)).git.maybe(["merge-base", head, tip]);
  return [fork && fork !== head ? fork : base, head];
}
