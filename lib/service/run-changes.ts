// Shows and undoes what a run changed, and says what else a server would do with the run.
import { runDefaultBudget } from "../core/default-budget.ts";
import { Failure, UsageError } from "../core/errors.ts";
import type { RunDiff, Undone } from "../core/protocol/diff.ts";
import type { RunState } from "../core/state.ts";
import { showPatch } from "../git/patch.ts";
import { diffRun } from "../snapshot/diff.ts";
import { isUndone } from "../snapshot/history.ts";
import { openStoredRun } from "../snapshot/stored-run.ts";
import { undoRun } from "../snapshot/undo.ts";
import { notFound } from "../store/folders.ts";
import { readState } from "../store/runs.ts";
import { loweredBudget, refusalOf, type RunOffers } from "./offers.ts";
import type { Service } from "./service.ts";

export function runDiff({ runs, runtime: { host, secrets }, stopping }: Service, id: string): Promise<RunDiff> {
  const wasUndone = async (): Promise<boolean> => {
    using stored = await openStoredRun(host, id, stopping);
    return stored.turns.length > 0 && stored.turns.every(isUndone);
  };
  return runs.betweenRequests(id, async () => {
    const patches = await Array.fromAsync(diffRun(host, id, stopping), ({ patch }) => patch.toString());
    return { ...showPatch(secrets.redact(patches.join(""))), undone: await wasUndone() };
  });
}

export async function undo(service: Service, id: string, force?: boolean): Promise<Undone> {
  const { runs, runtime: { host }, stopping: signal } = service;
  permitUndo(service, stateOf(service, id));
  return await runs.betweenRequests(id, () => undoRun(host, id, { force, signal })).catch((error) => {
    const isRefusal = error instanceof Failure && error.code === "changed_since";
    throw isRefusal ? new UsageError(error.message, "conflict") : error;
  });
}

export async function runOffers(service: Service, id: string): Promise<RunOffers> {
  const state = stateOf(service, id);
  let budget = null;
  const resume = await refusalOf(async () => {
    const { limit } = await service.scope.limitsForRun(id, {});
    const inForce = limit(state.spec);
    const { starter, config } = service.runtime;
    budget = loweredBudget(state.spec, inForce, runDefaultBudget(starter, { ...inForce, id }, config.maxCost)?.usd);
  });
  return { resume, undo: await refusalOf(() => permitUndo(service, state)), budget };
}

function stateOf({ runtime }: Service, id: string): RunState {
  const state = readState(runtime.host, id);
  if (!state) throw notFound("run", id);
  return state;
}

/** An undo writes wherever the run could. */
function permitUndo({ scope }: Service, { spec, place }: RunState): void {
  if (scope.base.readOnly) throw new UsageError("run: The server was started with --read-only.", "forbidden");
  if (spec.fleet || spec.parent) throw new UsageError("run: It is part of a fleet, or of another run.", "conflict");
  for (const folder of [spec.place.workdir, place.workdir, ...spec.addDirs ?? []]) {
    scope.requireInside("run", folder, true);
  }
}
