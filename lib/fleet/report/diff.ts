// Reads what a job has changed.
import { Failure } from "../../core/errors.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import { isDirectory } from "../../system/paths.ts";
import { changeOf, type Committed, type Job, pullOf } from "../job/job.ts";
import { ForgeAccess } from "../repos/forges.ts";
import { Remotes } from "../repos/remotes.ts";
import { clonesFolder, type Located, sourcePath, Sources } from "../repos/sources.ts";
import type { FleetState } from "../job/fleet.ts";

/** The flags for a patch of what was committed, which no repository's own diff drivers can alter. */
export const PATCH_FLAGS = ["--patch", "--no-ext-diff", "--no-textconv"];

/** Returns the patch of a changed job's commit, or with `stat` its summary. Other jobs have none. */
export async function diffOf(
  runtime: Runtime,
  state: FleetState,
  job: Job,
  signal: AbortSignal,
  stat = false,
): Promise<string | undefined> {
  const change = changeOf(job);
  if (!change) return undefined;
  const { commit, branch } = change;
  const pr = pullOf(job);
  const source = sourcePath(runtime.host, state.fleet, job.plan);
  if (!pr && !isDirectory(source)) return `${source} is gone. The commit is ${commit}, on ${branch.name}.\n`;
  try {
    return (await diffBytes(runtime, state, job.plan, change, signal, stat ? ["--stat"] : PATCH_FLAGS)).toString();
  } catch (error) {
    if (!pr || !(error instanceof Failure) || signal.aborted) throw error;
    const why = runtime.secrets.redact(error.message);
    return `The commit ${commit} is not on this machine, and could not be fetched. See ${pr.url}\n${why}\n`;
  }
}

/** Runs `git diff-tree` with these flags, from a changed job's base to its commit. */
export async function diffBytes(
  runtime: Runtime,
  { fleet, plan }: FleetState,
  job: Located,
  { is, commit, branch: { base } }: Committed,
  signal: AbortSignal,
  flags: string[],
): Promise<Buffer> {
  // An adopted job's commit was made on another machine.
  if (is === "pull") {
    const remotes = new Remotes(new ForgeAccess(runtime, signal).sites, plan.settings.timeoutMs);
    const folder = clonesFolder(runtime.host, fleet);
    await new Sources({ runtime, remotes, folder, depth: plan.depth, signal }).fetchCommits(job, [commit, base]);
  }
  const git = runtime.git(sourcePath(runtime.host, fleet, job), signal);
  return git.bytes(["-c", "core.quotePath=false", "diff-tree", "-r", "-M", ...flags, base, commit]);
}
