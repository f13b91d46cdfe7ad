// The checks that only a job has, since only its work leaves as a commit.
import { join, relative } from "node:path";
import { namePaths } from "../../core/change.ts";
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

export function workIsInPlace({ git, order }: JobClone): Check {
  return {
    name: "misplaced",
    code: "work_misplaced",
    advice: "Only the working tree is committed. Bring that work into it, or drop it if it is not wanted.",
    tries: 2,
    async fault({ change: readChange }) {
      const unknown = ["--not", "HEAD", "--remotes", ...knownCommits(order), "--"];
      if (!await git.maybe(["rev-list", "-1", "--branches", "--glob=refs/stas[h]", ...unknown])) return undefined;
      const changed = new Set((await readChange())?.files.map(({ path }) => path));
      const linesOf = async (...args: string[]): Promise<string[]> =>
        (await git.text(args)).split("\n").filter(Boolean);
      const listings = [
        ...(await linesOf("stash", "list", "--format=%gd"))
          .map((stash) => ({ name: stash, args: ["stash", "show", "--include-untracked", stash] })),
        ...(await linesOf("for-each-ref", "--format=%(refname)", "refs/heads"))
          .map((ref) => ({
            name: ref.replace("refs/heads/", "the branch "),
            args: ["log", "--format=", ref, ...unknown],
          })),
      ];
      const faults: string[] = [];
      for (const { name, args } of listings) {
        const paths = await git.paths([...args.slice(0, 2), "--name-only", "-z", ...args.slice(2)]);
        const missing = [...new Set(paths).difference(changed)];
        if (missing.length) faults.push(`There is work in ${name} that the working tree lacks: ${namePaths(missing)}`);
      }
      return faults.join("\n") || undefined;
    },
  };
}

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

export function passesWhenClean(clone: JobClone, prover: Prover): Check {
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
        "Files that the setup made, or that git is told to pass over, were changed. No commit holds that. In a clean checkout, this fails:";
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
