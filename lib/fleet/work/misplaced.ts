// Finds work that an agent has left where no commit would take it from.
import { join } from "node:path";
import { namePaths } from "../../core/change.ts";
import type { Check } from "../../core/check.ts";
import type { Git } from "../../git/git.ts";
import { listFolder } from "../../system/files.ts";
import { type JobClone, knownCommits } from "./job-clone.ts";

/** A place that may hold work, with the git command that lists its commits. */
interface Holder {
  name: string;
  args: string[];
}

export function workIsInPlace({ git, order }: JobClone): Check {
  const unknown = ["--not", "HEAD", "--remotes", ...knownCommits(order), "--"];
  return {
    name: "misplaced",
    code: "work_misplaced",
    advice: "Only the working tree is committed. Bring that work into it, or drop it if it is not wanted.",
    tries: 2,
    async fault({ change: readChange }) {
      const changed = new Set((await readChange())?.files.map(({ path }) => path));
      // Agents also use these to look at old code, so they count only where nothing else was done.
      const [worktree] = changed.size ? [] : listFolder(join(git.dir, ".git/worktrees"));
      if (worktree) return `Nothing has changed here, and there is another worktree: ${namePaths([worktree.name])}`;
      const holders = [
        ...await stashesAndBranches(git, unknown),
        ...changed.size ? [] : await leftCommits(git, unknown),
      ];

      const faults: string[] = [];
      for (const { name, args } of holders) {
        const paths = await git.paths([...args.slice(0, 2), "--name-only", "-z", ...args.slice(2)]);
        const missing = [...new Set(paths).difference(changed)];
        if (missing.length) faults.push(`There is work in ${name} that the working tree lacks: ${namePaths(missing)}`);
      }
      return faults.join("\n") || undefined;
    },
  };
}

async function stashesAndBranches(git: Git, unknown: string[]): Promise<Holder[]> {
  if (!await git.maybe(["rev-list", "-1", "--branches", "--glob=refs/stas[h]", ...unknown])) return [];
  const linesOf = async (...args: string[]): Promise<string[]> => (await git.text(args)).split("\n").filter(Boolean);
  const stashes = await linesOf("stash", "list", "--format=%gd");
  const branches = await linesOf("for-each-ref", "--format=%(refname)", "refs/heads");
  return [
    ...stashes.map((stash) => ({ name: stash, args: ["stash", "show", "--include-untracked", stash] })),
    ...branches.map((ref) => ({
      name: ref.replace("refs/heads/", "the branch "),
      args: ["log", "--format=", ref, ...unknown],
    })),
  ];
}

/** Returns the commits at which a detached HEAD was left. */
async function leftCommits(git: Git, unknown: string[]): Promise<Holder[]> {
  const moves = await git.maybe(["reflog", "--format=%gs"]) ?? "";
  const commits = new Set(
    [...moves.matchAll(/^checkout: moving from ([0-9a-f]{40,}) /gm)].map(([, commit = ""]) => commit),
  );
  return [...commits].map((commit) => ({
    name: `the commit ${commit}`,
    args: ["log", "--format=", commit, ...unknown],
  }));
}
