// Opens the snapshots of a stored run.
import { UsageError } from "../core/errors.ts";
import type { Host } from "../core/host.ts";
import { folderOf, notFound } from "../store/folders.ts";
import { tryLock } from "../store/lock.ts";
import { readState } from "../store/runs.ts";
import { History, rootsOf, type Turn } from "./history.ts";
import type { Tools } from "./snapshot.ts";

export interface StoredRun extends Disposable {
  /** Where the run began. Paths are shown relative to it. */
  root: string;
  /** Whether a live process holds the run, as a chat does. `turns` then lacks any that is under way. */
  isLive: boolean;
  turns: Turn[];
  /** Begins a pass over the disk. */
  tools(): Tools;
}

/** Locks the run, if it can, until the result is disposed of, so that no turn begins meanwhile. */
export async function openStoredRun(host: Host, run: string, signal: AbortSignal): Promise<StoredRun> {
  const state = readState(host, run);
  if (!state) throw notFound("run", run);
  const { spec, outcome } = state;
  if (spec.fleet) throw new UsageError(`${run} is a fleet's job. See: helix fleet diff ${spec.fleet}`, "conflict");
  if (spec.parent) {
    throw new UsageError(
      `${run} is a sub-agent. Its changes are among those of its parent, ${spec.parent}.`,
      "conflict",
    );
  }
  using held = new DisposableStack();
  const unlock = tryLock(host, folderOf(host, "run", run));
  if (unlock) held.defer(unlock);

  const history = new History(host, run);
  const turns = await (unlock ? history.turns(signal) : history.endedTurns(signal));
  // A run that never came to write has no snapshot either, but its outcome says that nothing changed.
  const hasNone = spec.noSnapshot ? !rootsOf(turns).length : !turns.length && !outcome?.changed;
  if (unlock && hasNone) {
    throw new UsageError(`The run "${run}" has no snapshot, so helix cannot tell what it changed.`, "not_found");
  }
  held.move();
  return {
    root: spec.place.root,
    isLive: !unlock,
    turns,
    tools: () => history.tools(rootsOf(turns), signal),
    [Symbol.dispose]: () => unlock?.(),
  };
}
