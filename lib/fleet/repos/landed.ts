// Finds the commits that a merge put on its base.
import { Failure } from "../../core/errors.ts";
import type { PlannedJob } from "../job/planned.ts";
import type { Sources } from "./sources.ts";

/**
 * Returns the commit that the base was at before the merge. A forge names only the last commit of a rebase, so the
 * others are known by their authors, dates and subjects, which a rebase keeps.
 */
export async function startOfMerge(
  sources: Sources,
  job: PlannedJob,
  { commit, head, base, commits }: NonNullable<PlannedJob["revert"]>,
): Promise<string> {
  await sources.fetchCommits(job, [commit, head]);
  const { git } = await sources.open(job);
  const list = async (...range: string[]): Promise<string[][]> => {
    const log = await git.text(["log", "--first-parent", "--max-count=1000", "--format=%P%x00%ae %at %s", ...range]);
    return log.split("\n").map((line) => line.split("\0"));
  };
  const own = new Set((await list("--no-merges", head, `^${base}`)).map(([, signature]) => signature));
  const landed = await list(commit, `^${base}`);
  const firstOther = landed.findIndex(([parents = "", signature]) => parents.includes(" ") || !own.has(signature));
  const count = Math.max(firstOther < 0 ? landed.length : firstOther, 1);
  // Someone may have rebased the branch by hand, and the commits that they took in from the base must stay.
  if (count > commits) {
    throw new Failure("others_commits", "It was rebased onto its base with someone else's commits. Revert it by hand.");
  }
  return await git.text(["rev-parse", `${commit}~${count}`]);
}
