// The checks that only a job has, since only its work leaves as a commit.
import { join, relative } from "node:path";
import type { Check } from "../../core/check.ts";
import { Failure } from "../../core/errors.ts";
import { exportChanges, importChanges } from "../../git/changes.ts";
import { holdsMerge, withConflictMarkers } from "../../git/merge.ts";
import { hidesChanges, ignoredAmong } from "../../git/staging.ts";
import { removeFolder } from "../../system/files.ts";
import { JobClone, knownCommits } from "./job-clone.ts";
import { JobFolder } from "./job-folder.ts";
import { listPaths } from "./prompts.ts";
import type { Prover } from "./prover.ts";

export function conflictsAreResolved({ order: { base, round, revertTo = base }, git, folder }: JobClone): Check {
  return {
    name: "merge",
    code: "unresolved_conflict",
    advice: "Resolve the conflicts, then answer again.",
    tries: 3,
    async fault() {
      if (round?.merge && !await holdsMerge(git, round.merge)) {
        return `The merge of the base branch was undone. Run \`git merge ${round.merge}\`.`;
      }
      const sides = round?.merge ? [round.start, round.merge] : [base, revertTo];
      const marked = await withConflictMarkers(git, folder.progress.conflicts ?? [], sides);
      return marked.length ? `Conflict markers are left in:\n${listPaths(marked)}` : undefined;
    },
  };
}

export function needsNoIgnoredFile(clone: JobClone): Check {
  return {
    name: "ignored",
    code: "verify_failed",
    advice: "They will not be committed. Run `git add -f` on those that belong in the commit, or do without them.",
    tries: 3,
    async fault({ settings: { test, verify } }) {
      const ignored = test || verify ? await ignoredAmong(clone.git, clone.written) : [];
      const failure = ignored.length ? await clone.leftovers.without(ignored, () => clone.runChecks()) : undefined;
      if (!failure) return undefined;
      const paths = listPaths(ignored.map((path) => relative(clone.place.workdir, join(clone.folder.clone, path))));
      const why = `The check fails without these files, which the repository ignores:\n${paths}`;
      return new Failure(failure.code, `${why}\n${failure.message}`);
    },
  };
}

/** The checks that hold `test` and `verify` to what the commit will really have. */
export function commitChecks(clone: JobClone, prover: Prover): Check[] {
  return [passesAfterVerify(clone, prover), passesWhenClean(clone, prover)];
}

/** A `verify` such as `lint --fix` rewrites files after `test` has passed. */
function passesAfterVerify(clone: JobClone, prover: Prover): Check {
  return {
    name: "test",
    code: "test_failed",
    advice: "The verify command had changed files first. Make the tests pass with those changes, then answer again.",
    tries: 3,
    async fault({ settings: { test, verify } }) {
      return test && verify && await prover.wasRewritten() ? await clone.runCheck("test") : undefined;
    },
  };
}

function passesWhenClean(clone: JobClone, prover: Prover): Check {
  return {
    name: "clean",
    code: "verify_failed",
    advice: "Make it pass through files that are committed, such as the project's manifest, then answer again.",
    tries: 3,
    async fault({ settings: { test, verify } }) {
      if (!test && !verify) return undefined;
      if (!await clone.installed.isPatched() && !await hidesChanges(clone.git)) return undefined;
      const failure = await checkInCleanClone(clone, (await prover.present()).tree);
      const why =
        "Files that the setup made, or that git ignores or is told to pass over, were changed. No commit holds that. In a clean checkout, this fails:";
      return failure &&
        new Failure(failure.code === "setup_failed" ? this.code : failure.code, `${why}\n${failure.message}`);
    },
  };
}

async function checkInCleanClone(
  { order, environment, folder, git, signal }: JobClone,
  tree: string,
): Promise<Failure | undefined> {
  // No job's slug begins with a dot.
  const path = join(environment.folder, "work", ".clean");
  await removeFolder(path);
  try {
    const cleanFolder = new JobFolder(path, order.slug);
    using clean = await JobClone.open({ ...order, revert: undefined }, environment, cleanFolder, signal);
    cleanFolder.note({ auto: folder.progress.auto });
    const options = { known: knownCommits(order), folder: cleanFolder.changesDir };
    await importChanges(clean.git, await exportChanges(git, tree, options));
    await clean.git.text(["read-tree", "--reset", "-u", tree]);
    return await clean.setUp() ?? await clean.runChecks();
  } finally {
    await removeFolder(path);
  }
}
