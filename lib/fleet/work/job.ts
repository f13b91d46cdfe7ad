// This folder does a job's work in a private clone, in the same way on this machine and on a queue's worker.
// This file takes a round from wherever it had got to: `when`, `setup`, a script or a merge, the agent, its changes.
import { existsSync } from "node:fs";
import { testBase } from "../../agent/checks/commands.ts";
import { asStop, Failure } from "../../core/errors.ts";
import { type Deadline, withTimeout } from "../../core/timeout.ts";
import { exportChanges } from "../../git/changes.ts";
import { ignoredAmong, refuseNestedWork } from "../../git/staging.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import { conflictNote } from "./conflicts.ts";
import { runAgent } from "./job-agent.ts";
import { commitChecks } from "./job-checks.ts";
import { type CommandFailure, JobClone, type JobEnvironment, knownCommits, scriptKey } from "./job-clone.ts";
import { JobFolder } from "./job-folder.ts";
import type { JobOrder, JobResult } from "./order.ts";
import { failedCheckNote, failureNote, scriptNote } from "./prompts.ts";
import { Prover } from "./prover.ts";
import { isUnlike, outlineOf } from "./shape.ts";
import { stopOf } from "./turn.ts";

const LEFT_OUT_NAMED = 20;
/** The exit codes with which `when` says no, and not yet. */
const WHEN_STATUS: Record<number, "skipped" | "waiting"> = { 1: "skipped", 75: "waiting" };

/** A result with what only the machine that did the work gets: the paths that were changed, and a trial's digest. */
export type LocalResult = JobResult & { paths?: string[]; digest?: string };

/** Carries out an order. It never throws: the result says how it went. */
export async function workJob(given: JobOrder, environment: JobEnvironment, outer: AbortSignal): Promise<LocalResult> {
  const order = given.round?.redo ? { ...given, round: undefined } : given;
  const folder = new JobFolder(environment.folder, order.slug);
  const work = async (signal: AbortSignal, deadline?: Deadline): Promise<LocalResult> => {
    const result = await workInClone(order, { ...environment, deadline }, folder, signal);
    if (result) return result;
    folder.reset();
    return (await workInClone({ ...order, script: undefined }, { ...environment, deadline }, folder, signal))!;
  };
  const result = await withTimeout(outer, order.settings.timeoutMs, work)
    .catch((error) => resultOfError(environment.runtime, error));
  return { ...result, clone: result.error && existsSync(folder.clone) ? folder.clone : undefined };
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
  const status = unmet && WHEN_STATUS[unmet.exitCode];
  if (status) return { status };
  if (unmet) throw unmet;
  await clone.chooseAutoCommands();
  if (order.probe) return { status: "done", setup: clone.setup?.run, test: clone.settings.test };
  const notes = await setUp(clone);
  if (!hasAgent && clone.settings.test) await clone.installed.noteIgnored();
  const prover = new Prover(clone);

  // Without `await`, the clone's sandbox would be closed while the work goes on.
  if (hasAgent) return await finishWithAgent(clone, prover, notes);
  if (order.round || order.revert) return await doRound(clone, prover, notes);
  await testBaseOnce(clone);
  return await (order.script ? doScript(clone, prover, order.script) : finishWithAgent(clone, prover, notes));
}

/** Runs `when` or `setup`, unless the same command has passed in this clone. */
async function runOnce(clone: JobClone, step: "when" | "setup"): Promise<CommandFailure | undefined> {
  const { order, folder } = clone;
  const command = step === "when" ? order.when : clone.setup?.run;
  if (!command || folder.progress[step] === command) return undefined;
  folder.note({ spoiled: true });
  const failure = await clone.watch(() => step === "setup" ? clone.setUp() : clone.run(step, command));
  if (step === "setup") await clone.installed.note();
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
  const ofSetup = failure ? [`The setup failed, so run it again then.\n${failureNote(failure)}`] : [];
  return [await conflictNote(clone), ...ofSetup];
}

/** Runs `test` while the clone still holds the base. A trial's base has been tested by the job that it repeats. */
async function testBaseOnce(clone: JobClone): Promise<void> {
  const { order, folder, settings: { test } } = clone;
  if (!test || order.isTrial || folder.progress.test === test || folder.progress.script) return;
  const { isFlaky } = await testBase(async () => (await clone.runCheck("test"))?.message);
  folder.note({ test, isFlaky });
}

async function doScript(clone: JobClone, prover: Prover, script: string): Promise<LocalResult | undefined> {
  const { order, folder, settings: { test, verify, judge } } = clone;
  if (order.learnt || order.isTrial) await clone.obeyProject();
  let failure: Failure | undefined;
  if (folder.progress.script !== scriptKey(order)) {
    folder.note({ script: scriptKey(order), spoiled: true });
    failure = await clone.leftovers.watchScript(() => clone.run("script", script));
    folder.note({ spoiled: Boolean(failure) });
  }
  if (order.learnt && (failure || await isUntaught(clone, prover))) return undefined;
  const hasChecks = test || verify || judge;
  if (hasChecks) failure ??= await prover.check(commitChecks(clone, prover));
  // With nothing to tell whether the script did the task, an agent always follows.
  if (!failure && (hasChecks || !order.task || order.learnt)) {
    const result = await finish(clone, prover);
    if (result instanceof Failure) failure = result;
    // Only `verify` can tell that there was nothing to do.
    else if (result.changes || !order.learnt && (verify || !order.task || order.isTrial)) {
      return { ...result, by: "script" };
    }
  }
  if (order.learnt) return undefined;
  if (order.task && !order.isTrial) return finishWithAgent(clone, prover, [scriptNote(script, failure)]);
  throw failure;
}

/** Tells whether a learnt script has made a change that is unlike those which it was taught. */
async function isUntaught({ git, order: { base, taught } }: JobClone, prover: Prover): Promise<boolean> {
  return Boolean(taught && isUnlike((await outlineOf(git, base, (await prover.present()).tree)).shape, taught));
}

/** Does a later round, or a revert. One that has no message needs an agent only for a conflict or a failed check. */
async function doRound(clone: JobClone, prover: Prover, notes: string[]): Promise<LocalResult> {
  const { message, withoutModel } = clone.order.round ?? {};
  if (!message && !notes.length) {
    const result = await prover.check(commitChecks(clone, prover)) ?? await finish(clone, prover);
    if (!(result instanceof Failure)) return result;
    if (withoutModel) throw result;
    return finishWithAgent(clone, prover, [failedCheckNote(clone.order, result)]);
  }
  if (withoutModel) throw new Failure("unresolved_conflict", "It conflicts with its base, and no agent may be called.");
  return finishWithAgent(clone, prover, notes);
}

async function finishWithAgent(clone: JobClone, prover: Prover, notes: string[]): Promise<LocalResult> {
  const outcome = await runAgent(clone, prover, notes);
  const { run, text, output } = outcome;
  const stop = stopOf(outcome);
  if (stop) return { ...stop, run, text };
  const { order: { round, revert }, folder: { progress: { script } } } = clone;
  const answer = { run, text, output, by: script ? "both" : "agent" } as const;
  if (clone.settings.readOnly && !script && !round?.merge && !revert) return { status: "done", ...answer };
  const result = await finish(clone, prover);
  if (result instanceof Failure) throw result;
  return { ...result, ...answer };
}

/** Stages the work, checks that very tree, and packs it. */
async function finish(clone: JobClone, prover: Prover): Promise<LocalResult | Failure> {
  const { git, order, folder } = clone;
  const staged = await prover.present();
  await refuseNestedWork(git, staged);
  const { tree, entries } = staged;
  const paths = entries.map(({ path }) => path);
  const failure = paths.length || order.round ? await prover.checkLeaving(staged) : undefined;
  if (failure) return failure;
  const committed = new Set(entries.filter(({ newMode }) => Number(newMode)).map(({ path }) => path));
  const leftOut = [...await ignoredAmong(git, clone.written.difference(committed)), ...staged.leftOut];
  const hasChanges = paths.length > 0 || order.round?.merge;
  const packing = { known: knownCommits(order), folder: folder.changesDir };
  return {
    status: "done",
    changes: hasChanges ? await exportChanges(git, tree, packing) : undefined,
    findings: hasChanges || order.round ? await prover.findingsOf(tree) : undefined,
    paths,
    digest: order.isTrial ? (await outlineOf(git, order.base, tree)).digest : undefined,
    leftOut: leftOut.slice(0, LEFT_OUT_NAMED),
    leftOutCount: leftOut.length,
  };
}
