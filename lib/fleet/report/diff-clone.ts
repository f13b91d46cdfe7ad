// Reads the work that a stopped job has left in its clone.
import { dirname } from "node:path";
import { stageWork } from "../../git/staging.ts";
import { withConfinedGit } from "../../runtime/confined-git.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import { isDirectory } from "../../system/paths.ts";
import type { Job } from "../job/job.ts";
import { sourcePath } from "../repos/sources.ts";
import { JobFolder } from "../work/job-folder.ts";
import { jobPath } from "../work/local.ts";

/** Runs a git command on the job's base and the tree of its clone. Returns nothing if there is no such work. */
export async function diffOfClone(
  runtime: Runtime,
  fleet: string,
  { work, plan }: Job,
  command: string[],
  signal: AbortSignal,
): Promise<string | undefined> {
  if (work.is !== "stopped" || !work.round.clone) return undefined;
  const { host } = runtime;
  const { clone, progress: { base, leftovers } } = new JobFolder(jobPath(host, fleet, plan.slug), plan.slug);
  if (!base || !isDirectory(clone)) return `Its work was left in ${work.round.clone}, which is not on this machine.\n`;
  // An agent could have written the clone's configuration, so git is confined whatever the fleet's own settings were.
  const place = { workdir: clone, root: clone, gitDirs: [], mirror: { clone, source: sourcePath(host, fleet, plan) } };
  const policy = runtime.policyFor(place, { noNetwork: true });
  return await withConfinedGit(host, policy, signal, async (confined) => {
    const git = confined.at(clone).withEnv({ GIT_CEILING_DIRECTORIES: dirname(clone) });
    const { tree } = await stageWork(git, base, { leftovers });
    const patch = await git.bytes([...command, base, tree]);
    // The job may have failed because its change holds a credential.
    return policy.secrets.redact(patch.toString()) || undefined;
  });
}
