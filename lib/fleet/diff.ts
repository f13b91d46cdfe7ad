import type { Runtime } from "../runtime/runtime.ts";
import { isDirectory } from "../system/paths.ts";
import type { JobPlan } from "./protocol/plan.ts";
import { sourcePath } from "./sources.ts";
import type { FleetState } from "./state.ts";

/** The flags for a patch of what was committed, which no repository's own diff drivers can alter. */
export const PATCH_FLAGS = ["--patch", "--no-ext-diff", "--no-textconv"];

/** Returns the patch of a changed job's commit, or with `stat` its summary. Other jobs have none. */
export async function diffOf(
  runtime: Runtime,
  state: FleetState,
  job: JobPlan,
  signal: AbortSignal,
  stat = false,
): Promise<string | undefined> {
  const { status, commit, branch } = state.jobs.get(job.name)!;
  if (status !== "changed") return undefined;
  const source = sourcePath(runtime.host, state.fleet, job);
  if (!isDirectory(source)) return `${source} is gone. The commit is ${commit}, on ${branch}.\n`;
  return (await diffBytes(runtime, state, job, signal, stat ? ["--stat"] : PATCH_FLAGS)).toString();
}

/** Runs `git diff-tree` with these flags, from a changed job's base to its commit. */
export function diffBytes(
  runtime: Runtime,
  { fleet, jobs }: FleetState,
  job: JobPlan,
  signal: AbortSignal,
  flags: string[],
): Promise<Buffer> {
  const { base, commit } = jobs.get(job.name)!;
  const git = runtime.git(sourcePath(runtime.host, fleet, job), signal);
  return git.bytes(["-c", "core.quotePath=false", "diff-tree", "-r", "-M", ...flags, base!, commit!]);
}
