// Has an agent do a job's work, and sends it back while its commit would not be what was verified.
import { join, relative } from "node:path";
import { Failure } from "../../core/errors.ts";
import type { Outcome } from "../../core/protocol/outcome.ts";
import { holdsMerge, withConflictMarkers } from "../../git/merge.ts";
import { ignoredAmong } from "../../git/staging.ts";
import { readState } from "../../store/runs.ts";
import { filesWrittenBy } from "../../store/written-files.ts";
import { isInside } from "../../system/paths.ts";
import type { JobClone } from "./job-clone.ts";
import { firstMessage, listPaths } from "./prompts.ts";
import { takeTurn } from "./turn.ts";

const MAX_TRIES = 3;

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
  const turn = { id, spec: { ...settings, place, fleet }, needsPrice, aroundVerify };
  let message = clone.hasAgent ? newTaskFor(clone) : await firstMessage(clone, notes);
  if (!clone.hasAgent) folder.note({ task });

  for (let tries = 1;; tries++) {
    const outcome = await takeTurn(environment, { ...turn, message }, signal);
    if (message === task && folder.progress.task !== task) folder.note({ task });
    const paths = filesWrittenBy(environment.runtime.host, id).filter((path) => isInside(path, folder.clone));
    const written = new Set(paths.map((path) => relative(folder.clone, path)));
    if (outcome.status !== "completed") return { outcome, written, ignored: [] };

    const ignored = await ignoredAmong(clone.git, written);
    const fault = await mergeFault(clone) ?? await ignoredFault(clone, ignored);
    if (!fault) return { outcome, written, ignored };
    if (tries === MAX_TRIES) throw new Failure(fault.code, fault.message);
    message = `${fault.message}\n${fault.advice}`;
  }
}

/** Returns the task if a resume has changed it since the agent last heard it. */
function newTaskFor({ order: { task, round }, environment, folder: { progress } }: JobClone): string | undefined {
  if (round) return undefined;
  const heard = progress.task ?? readState(environment.runtime.host, progress.run!)!.task;
  return task === heard ? undefined : task;
}

interface Fault {
  code: string;
  message: string;
  advice: string;
}

async function mergeFault({ order: { round }, git, folder }: JobClone): Promise<Fault | undefined> {
  if (!round?.merge) return undefined;
  const code = "unresolved_conflict";
  if (!await holdsMerge(git, round.merge)) {
    const advice = `Run \`git merge ${round.merge}\`, resolve its conflicts, then answer again.`;
    return { code, message: "The merge of the base branch was undone.", advice };
  }
  const marked = await withConflictMarkers(git, folder.progress.conflicts ?? [], [round.start, round.merge]);
  if (!marked.length) return undefined;
  const message = `Conflict markers are left in:\n${listPaths(marked)}`;
  return { code, message, advice: "Resolve them, then answer again." };
}

async function ignoredFault(clone: JobClone, ignored: string[]): Promise<Fault | undefined> {
  if (!ignored.length || !clone.settings.verify) return undefined;
  const failure = await clone.leftovers.without(ignored, () => clone.verify());
  if (!failure) return undefined;
  const paths = listPaths(ignored.map((path) => relative(clone.place.workdir, join(clone.folder.clone, path))));
  return {
    code: failure.code,
    message: `The check fails without these files, which the repository ignores:\n${paths}\n${failure.message}`,
    advice: "They will not be committed. Run `git add -f` on those that belong in the commit, or do without them.",
  };
}
