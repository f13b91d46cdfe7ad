// Gives an isolated sub-agent a private clone, and brings its work back as a branch. The parent can write to its
// repository's git configuration, so git runs in the sandbox on both sides.
import { mkdirSync, rmSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { isUnfinished } from "../agent/children.ts";
import { Failure } from "../core/errors.ts";
import type { Outcome } from "../core/protocol/outcome.ts";
import type { Place, RunSpec } from "../core/protocol/spec.ts";
import { exportChanges, importChanges } from "../git/changes.ts";
import { makeClone } from "../git/private-clone.ts";
import { commitTree, createBranch } from "../git/commits.ts";
import { refuseNestedWork, stageWork } from "../git/staging.ts";
import { checkOutSubmodules } from "../git/submodules.ts";
import { noteClone, workFolderOf } from "../store/runs.ts";
import { isDirectory } from "../system/paths.ts";
import { findGitRoot, inSource, objectFolders, placeHeldTo } from "../system/place.ts";
import { attempt, messageOf } from "../util/errors.ts";
import { oneLine } from "../util/text.ts";
import { withConfinedGit } from "./confined-git.ts";
import type { OpenedRun } from "./run-options.ts";
import type { Runtime } from "./runtime.ts";

function branchOf(run: string): string {
  return `helix/${run.replace(/^\.|\.(?=\.)/g, "_")}`;
}

/** Makes a sub-agent's private clone at its repository's HEAD. */
export async function isolate(
  runtime: Runtime,
  spec: RunSpec,
  run: string,
  signal: AbortSignal,
): Promise<Pick<RunSpec, "place" | "isolated" | "gitObjects">> {
  const { host } = runtime;
  const repository = findGitRoot(spec.place.workdir);
  if (!repository) throw new Error(`isolated needs a git repository, and ${spec.place.workdir} is not in one.`);
  const folder = workFolderOf(host, run);
  const clone = join(folder, basename(repository));
  const inClone = (path: string): string => clone + path.slice(repository.length);
  noteClone(host, spec.parent!, run);
  mkdirSync(folder, { recursive: true });
  const options = runtime.policyFor(placeHeldTo(repository), { ...spec, addDirs: [folder] });
  try {
    return await withConfinedGit(host, options, signal, async (source) => {
      const base = await source.commitOf("HEAD");
      if (!base) throw new Error("isolated needs a commit to start from, and this repository has none.");
      await checkOutSubmodules(await makeClone(source, clone, base, branchOf(run)));
      const workdir = inClone(spec.place.workdir);
      if (!isDirectory(workdir)) {
        throw new Error(`${spec.place.workdir} is not in the last commit, which an isolated agent starts from.`);
      }
      const place: Place = {
        workdir,
        root: inClone(spec.place.root),
        gitDirs: [],
        mirror: { clone, source: inSource(spec.place, repository) },
      };
      const gitObjects = spec.gitObjects && [...spec.gitObjects, ...objectFolders(repository)];
      return { place, gitObjects, isolated: { repository, base } };
    });
  } catch (error) {
    rmSync(dirname(folder), { recursive: true, force: true });
    throw error;
  }
}

/** Brings an isolated agent's work back as a branch, however its turn ended. */
export async function deliverIsolated(runtime: Runtime, outcome: Outcome, run: OpenedRun): Promise<Outcome> {
  if (isUnfinished(outcome)) return outcome;
  await run.workspaces.close();
  const { spec, state } = run;
  const { repository, base } = spec.isolated!;
  const { clone } = spec.place.mirror!;
  const signal = new AbortController().signal;
  const confined = (folder: string) => runtime.policyFor(placeHeldTo(folder), spec);
  try {
    const { head, changes } = await withConfinedGit(runtime.host, confined(clone), signal, async (git) => {
      const head = await git.commitOf("HEAD") ?? base;
      const staged = await stageWork(git, base);
      await refuseNestedWork(git, staged);
      const { tree, entries } = staged;
      if (!entries.length && head === base) return { head };
      const folder = `${clone}.changes`;
      return { head, changes: await exportChanges(git, tree, { known: [base], withCommit: head, folder }) };
    });
    if (!changes) return outcome;
    const branch = branchOf(state.run);
    await withConfinedGit(runtime.host, confined(repository), signal, async (source) => {
      const treeOf = (revision: string): Promise<string | undefined> =>
        source.maybe(["rev-parse", "--verify", "--quiet", `${revision}^{tree}`]);
      if (await treeOf(`refs/heads/${branch}`) === changes.tree) return;
      await importChanges(source, changes);
      const onTop = { tree: changes.tree, parents: [head], message: oneLine(state.task, 72) };
      await createBranch(source, branch, await treeOf(head) === changes.tree ? head : await commitTree(source, onTop));
    });
    return { ...outcome, branch };
  } catch (error) {
    throw new Failure(
      "undelivered",
      `Its work could not be made a branch, and is still in ${clone}. ${messageOf(error)}`,
    );
  }
}

/** Deletes the clone once the outcome is stored, unless it may still hold the only copy of some work. */
export function discardClone(runtime: Runtime, outcome: Outcome): void {
  if (isUnfinished(outcome) || outcome.error?.code === "undelivered") return;
  // A folder that cannot be deleted, such as a read-only cache, must not keep the outcome from the parent.
  attempt(() => rmSync(workFolderOf(runtime.host, outcome.run), { recursive: true, force: true }));
}
