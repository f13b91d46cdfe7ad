// Has an agent do a job's work, and gives it the checks that only a job has.
import { join, relative } from "node:path";
import type { Check } from "../../core/check.ts";
import type { Outcome } from "../../core/protocol/outcome.ts";
import { holdsMerge, withConflictMarkers } from "../../git/merge.ts";
import { ignoredAmong } from "../../git/staging.ts";
import { changeInClone } from "../../git/tree-change.ts";
import { readState } from "../../store/runs.ts";
import { filesWrittenBy } from "../../store/written-files.ts";
import { isInside } from "../../system/paths.ts";
import { baseOf, type JobClone } from "./job-clone.ts";
import { firstMessage, listPaths } from "./prompts.ts";
import { takeTurn } from "./turn.ts";

export interface AgentWork {
  outcome: Outcome;
  /** The files that were written with a file tool, relative to the clone. */
  written: Set<string>;
  /** Those of them that the repository ignores, and that `verify` can do without. */
  ignored: string[];
}

/** `notes` tell an agent that has yet to begin what has happened in its clone so far. */
export async function runAgent(clone: JobClone, notes: string[]): Promise<AgentWork> {
  const { order: { fleet, needsPrice, task }, environment, folder, place, settings, signal } = clone;
  const id = folder.progress.run!;
  const aroundVerify = <T>(verify: () => Promise<T>): Promise<T> => clone.leftovers.watch(verify);
  const change = () =>
    changeInClone(clone.git, baseOf(clone.order), { leftovers: clone.leftovers.paths, written: writtenIn(clone) });
  const checks = [mergeIsWhole(clone), needsNoIgnoredFile(clone)];
  const message = clone.hasAgent ? newTaskFor(clone) : await firstMessage(clone, notes);
  if (!clone.hasAgent) folder.note({ task });

  const turn = { id, spec: { ...settings, place, fleet }, message, needsPrice, aroundVerify, change, checks };
  const outcome = await takeTurn(environment, turn, signal);
  if (message === task && folder.progress.task !== task) folder.note({ task });
  const written = writtenIn(clone);
  return { outcome, written, ignored: outcome.status === "completed" ? await ignoredAmong(clone.git, written) : [] };
}

function writtenIn({ environment, folder }: JobClone): Set<string> {
  const paths = filesWrittenBy(environment.runtime.host, folder.progress.run!);
  return new Set(paths.filter((path) => isInside(path, folder.clone)).map((path) => relative(folder.clone, path)));
}

/** Returns the task if a resume has changed it since the agent last heard it. */
function newTaskFor({ order: { task, round }, environment, folder: { progress } }: JobClone): string | undefined {
  if (round) return undefined;
  const heard = progress.task ?? readState(environment.runtime.host, progress.run!)!.task;
  return task === heard ? undefined : task;
}

function mergeIsWhole({ order: { round }, git, folder }: JobClone): Check {
  return {
    name: "merge",
    code: "unresolved_conflict",
    advice: "Resolve the conflicts, then answer again.",
    tries: 3,
    async fault() {
      if (!round?.merge) return undefined;
      if (!await holdsMerge(git, round.merge)) {
        return `The merge of the base branch was undone. Run \`git merge ${round.merge}\`.`;
      }
      const marked = await withConflictMarkers(git, folder.progress.conflicts ?? [], [round.start, round.merge]);
      return marked.length ? `Conflict markers are left in:\n${listPaths(marked)}` : undefined;
    },
  };
}

function needsNoIgnoredFile(clone: JobClone): Check {
  return {
    name: "ignored",
    code: "verify_failed",
    advice: "They will not be committed. Run `git add -f` on those that belong in the commit, or do without them.",
    tries: 3,
    async fault() {
      const ignored = clone.settings.verify ? await ignoredAmong(clone.git, writtenIn(clone)) : [];
      const failure = ignored.length ? await clone.leftovers.without(ignored, () => clone.verify()) : undefined;
      if (!failure) return undefined;
      const paths = listPaths(ignored.map((path) => relative(clone.place.workdir, join(clone.folder.clone, path))));
      return `The check fails without these files, which the repository ignores:\n${paths}\n${failure.message}`;
    },
  };
}
