// This folder does a job's work in a private clone, in the same way on this machine and on a queue's worker.
// This file takes a round from wherever it had got to: `when`, `setup`, a script or a merge, the agent, its changes.
import { existsSync } from "node:fs";
import { asStop, Failure } from "../../core/errors.ts";
import { type Deadline, withTimeout } from "../../core/timeout.ts";
import { exportChanges } from "../../git/changes.ts";
import { type Staged, stageWork } from "../../git/staging.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import { type AgentWork, runAgent } from "./job-agent.ts";
import { type CommandFailure, JobClone, type JobEnvironment, scriptKey, startOf } from "./job-clone.ts";
import { JobFolder } from "./job-folder.ts";
import type { JobOrder, JobResult } from "./order.ts";
import { brokenMergeNote, conflictNote, failureNote, scriptNote } from "./prompts.ts";
import { stopOf } from "./turn.ts";

const LEFT_OUT_NAMED = 20;

/** A result with the paths that were changed, which only the machine that did the work gets. */
export type LocalResult = JobResult & { paths?: string[] };

/** Carries out an order. It never throws: the result says how it went. */
export async function workJob(order: JobOrder, environment: JobEnvironment, outer: AbortSignal): Promise<LocalResult> {
  const folder = new JobFolder(environment.folder, order.slug);
  const work = async (signal: AbortSignal, deadline?: Deadline): Promise<LocalResult> => {
    const result = await workInClone(order, { ...environment, deadline }, folder, signal);
    if (result) return result;
    folder.reset();
    return (await workInClone({ ...order, script: undefined }, { ...environment, deadline }, folder, signal))!;
  };
  const result = await withTimeout(outer, order.settings.timeoutMs, work)
    .catch((error) => resultOfError(environment.runtime, error));
  const isUnfinished = result.status !== "done" && result.status !== "skipped";
  return { ...result, clone: isUnfinished && existsSync(folder.clone) ? folder.clone : undefined };
}

export function resultOfError({ secrets }: Runtime, error: unknown): JobResult {
  const { status, code, message } = asStop(error);
  return { status, error: { code, message: secrets.redact(message) } };
}

/** Returns nothing if a learnt script fell short, so that an agent must begin again in a clean clone. */
async function workInClone(
  order: JobOrder,
  environment: JobEnvironment,
  folder: JobFolder,
  signal: AbortSignal,
): Promise<LocalResult | undefined> {
  using clone = await JobClone.open(order, environment, folder, signal);
  await clone.leftovers.recover();
  const { hasAgent } = clone;
  const unmet = hasAgent || order.round ? undefined : await runOnce(clone, "when");
  if (unmet?.exitCode === 1) return { status: "skipped" };
  if (unmet) throw unmet;
  const notes = await setUp(clone);

  // Without `await`, the clone's sandbox would be closed while the work goes on.
  if (hasAgent) return await finishWithAgent(clone, notes);
  if (order.round) return await doRound(clone, notes);
  return await (order.script ? doScript(clone, order.script) : finishWithAgent(clone, notes));
}

/** Runs `when` or `setup`, unless the same command has passed in this clone. */
async function runOnce(clone: JobClone, step: "when" | "setup"): Promise<CommandFailure | undefined> {
  const { order, folder, leftovers } = clone;
  const { when, setup } = order;
  const command = step === "when" ? when : setup?.run;
  if (!command || folder.progress[step] === command) return undefined;
  folder.note({ spoiled: true });
  const failure = await leftovers.watch(() =>
    step === "setup" && setup ? clone.setUp(setup) : clone.run(step, command)
  );
  if (!failure) folder.note({ [step]: command, spoiled: false });
  return failure;
}

/** Runs `setup`, and returns what the agent must be told of the clone. */
async function setUp(clone: JobClone): Promise<string[]> {
  const failure = await runOnce(clone, "setup");
  const hasConflicts = clone.folder.progress.conflicts?.length;
  if (!hasConflicts && failure) throw failure;
  if (!hasConflicts) return [];
  // Conflict markers in a manifest can fail the setup, and only the agent can remove them.
  return [conflictNote(clone), ...failure ? [`The setup failed, so run it again then.\n${failureNote(failure)}`] : []];
}

async function doScript(clone: JobClone, script: string): Promise<LocalResult | undefined> {
  const { order, folder, settings } = clone;
  let failure: Failure | undefined;
  if (folder.progress.script !== scriptKey(order)) {
    folder.note({ script: scriptKey(order), spoiled: true });
    failure = await clone.leftovers.watchScript(() => clone.run("script", script));
    folder.note({ spoiled: Boolean(failure) });
  }
  failure ??= await clone.verify();
  // With nothing to tell whether the script did the task, an agent always follows.
  const isEnough = order.learnt || !order.task || settings.verify;
  if (!failure && isEnough) {
    const staged = await stage(clone);
    failure = await clone.checkTree(staged);
    const isMiss = order.learnt && !staged.paths.length;
    if (!failure && !isMiss) return { ...await exportWork(clone, staged), by: "script" };
  }
  if (order.learnt) return undefined;
  if (order.task) return finishWithAgent(clone, [scriptNote(script, failure)]);
  throw failure;
}

/** Does a later round. One that only merges needs an agent only for conflicts, or if `verify` then fails. */
async function doRound(clone: JobClone, notes: string[]): Promise<LocalResult> {
  const { message, withoutModel } = clone.order.round!;
  if (!message && !notes.length) {
    const failure = await clone.verify();
    if (!failure) return finish(clone, await stage(clone));
    if (withoutModel) throw failure;
    return finishWithAgent(clone, [brokenMergeNote(failure)]);
  }
  if (withoutModel) throw new Failure("unresolved_conflict", "It conflicts with its base, and no agent may be called.");
  return finishWithAgent(clone, notes);
}

async function finishWithAgent(clone: JobClone, notes: string[]): Promise<LocalResult> {
  const work = await runAgent(clone, notes);
  const { run, text, output } = work.outcome;
  const stop = stopOf(work.outcome);
  if (stop) return { ...stop, run, text };
  const { script } = clone.folder.progress;
  const answer = { run, text, output, by: script ? "both" : "agent" } as const;
  if (clone.settings.readOnly && !script && !clone.order.round?.merge) return { status: "done", ...answer };
  return { ...await finish(clone, await stage(clone, work)), ...answer };
}

async function stage({ git, order, leftovers }: JobClone, work?: AgentWork): Promise<Staged> {
  const staged = await stageWork(git, startOf(order), { leftovers: leftovers.paths, written: work?.written });
  return { ...staged, leftOut: [...work?.ignored ?? [], ...staged.leftOut] };
}

async function finish(clone: JobClone, staged: Staged): Promise<LocalResult> {
  const failure = await clone.checkTree(staged);
  if (failure) throw failure;
  return exportWork(clone, staged);
}

async function exportWork({ git, order, folder }: JobClone, { tree, paths, leftOut }: Staged): Promise<LocalResult> {
  const merge = order.round?.merge;
  const known = merge ? [startOf(order), merge] : [startOf(order)];
  const hasChanges = paths.length > 0 || merge;
  return {
    status: "done",
    changes: hasChanges ? await exportChanges(git, tree, { known, folder: folder.changesDir }) : undefined,
    paths,
    leftOut: leftOut.slice(0, LEFT_OUT_NAMED),
    leftOutCount: leftOut.length,
  };
}
