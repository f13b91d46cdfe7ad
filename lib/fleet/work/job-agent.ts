// Has an agent do a job's work.
import type { Outcome } from "../../core/protocol/outcome.ts";
import { readState } from "../../store/runs.ts";
import { commitChecks, conflictsAreResolved, needsNoIgnoredFile } from "./job-checks.ts";
import type { JobClone } from "./job-clone.ts";
import { workIsInPlace } from "./misplaced.ts";
import { firstMessage } from "./prompts.ts";
import type { Prover } from "./prover.ts";
import { takeTurn, type Turn } from "./turn.ts";

/** `notes` tell an agent that has yet to begin what has happened in its clone so far. */
export async function runAgent(clone: JobClone, prover: Prover, notes: string[]): Promise<Outcome> {
  const { order: { fleet, needsPrice, task }, environment, folder, place, settings, signal } = clone;
  const message = clone.hasAgent ? newTaskFor(clone) : await firstMessage(clone, notes);
  if (!clone.hasAgent) folder.note({ task });
  const turn: Turn = {
    id: folder.progress.run!,
    spec: { ...settings, place, fleet },
    message,
    needsPrice,
    aroundVerify: (command) => clone.watch(command),
    examine: (isBusy) => prover.examine(isBusy),
    checks: {
      first: settings.readOnly ? [] : [workIsInPlace(clone)],
      last: [conflictsAreResolved(clone), needsNoIgnoredFile(clone), ...commitChecks(clone, prover)],
    },
  };
  const outcome = await takeTurn(environment, turn, signal);
  if (message === task && folder.progress.task !== task) folder.note({ task });
  return outcome;
}

/** Returns the task if a resume has changed it since the agent last heard it. */
function newTaskFor({ order: { task, round }, environment, folder: { progress } }: JobClone): string | undefined {
  if (round) return undefined;
  const heard = progress.task ?? readState(environment.runtime.host, progress.run!)!.task;
  return task === heard ? undefined : task;
}
