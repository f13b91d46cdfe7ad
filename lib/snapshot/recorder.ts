// Takes the snapshots of a live run, and works out what each of its turns changed.
import { mkdirSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type Change, namePaths } from "../core/change.ts";
import { Stop } from "../core/errors.ts";
import type { Host } from "../core/host.ts";
import { isInside } from "../system/paths.ts";
import { attempt, errnoOf, messageOf } from "../util/errors.ts";
import { clip } from "../util/text.ts";
import { Allowance } from "./allowance.ts";
import { changeOf } from "./changed-files.ts";
import { freePath } from "./disk.ts";
import { History, isUndone, rootsOf, type Turn } from "./history.ts";
import { lostWork } from "./lost-work.ts";
import { isBelowAny } from "./scan.ts";
import type { Snapshot } from "./snapshot.ts";
import { takeSnapshot } from "./take.ts";

const HEARTBEAT_MS = 500;

/** A turn that has at least begun a snapshot. */
interface LiveTurn {
  folder: string;
  snapshots: Snapshot[];
  allowance: Allowance;
  heartbeat: Timer;
}

export class Recorder {
  readonly #history: History;
  #live?: LiveTurn;

  /** `root` is where the run began. Paths are shown relative to it. */
  constructor(private readonly host: Host, private readonly run: string, private readonly root: string) {
    this.#history = new History(host, run);
  }

  /** Takes a snapshot of a folder, unless the turn has one that holds it. Returns the tops of the checkouts in it. */
  async cover(root: string, signal: AbortSignal): Promise<string[]> {
    if (root === this.host.home || this.#live?.snapshots.some((snapshot) => holds(snapshot, root))) return [];
    using cleanUp = new DisposableStack();
    try {
      // An earlier turn that was killed must be ended first, or it would seem to have made this one's changes too.
      await this.#history.turns(signal, this.#live?.folder);
      const { snapshots, allowance, folder: turn } = this.#live ??= this.#begin();
      const earlier = rootsOf([{ snapshots }]);
      const excluded = [this.host.home, ...earlier].filter((path) => isInside(path, root));
      const folder = join(turn, String(snapshots.length));
      // The space of one that fails is freed, so that the log can still be written on a disk that it has filled.
      cleanUp.defer(() => attempt(() => rmSync(folder, { recursive: true, force: true })));
      const tools = this.#history.tools([root, ...earlier], signal);
      const snapshot = await tools.store.allOrNothing(() =>
        takeSnapshot({ ...tools, root, folder, excluded, allowance })
      );
      cleanUp.move();
      snapshots.push(snapshot);
      return snapshot.manifest.checkouts.map(({ top }) => top);
    } catch (error) {
      throw signal.aborted ? signal.reason : explained(error, root);
    }
  }

  /** Returns what has changed since the last answer that passed its checks. */
  async change(signal: AbortSignal): Promise<Change> {
    const live = this.#live;
    const earlier = await this.#standingTurns(signal);
    const turns = earlier.slice(earlier.findLastIndex(({ ending }) => ending.accepted) + 1);
    if (live) turns.push(await this.#history.look(live.folder, live.snapshots, signal));
    return changeOf(turns, this.root, this.#history.tools(rootsOf(turns), signal));
  }

  /** Stores what the turn changed. Returns the repositories that it made, and a notice if it destroyed any work. */
  async endTurn(accepted: boolean, signal: AbortSignal): Promise<{ made: string[]; notice?: string }> {
    const live = this.#live;
    this.#live = undefined;
    if (!live) return { made: [] };
    const turn = await this.#history.look(live.folder, live.snapshots, signal)
      .finally(() => clearInterval(live.heartbeat));
    turn.ending.accepted = accepted;
    this.#history.end(turn);
    const made = turn.ending.changes.flatMap(({ files }) => files)
      .filter(({ path, before }) => !before && path.endsWith("/.git")).map(({ path }) => join(path, ".."));
    const lost = await lostWork(turn, this.root, this.#history.tools(rootsOf([turn]), signal));
    const notice = `The run deleted or reverted work that was not committed: ${clip(namePaths(lost, 5), 500)}. ` +
      `To get it back: helix runs undo ${this.run}`;
    return { made, notice: lost.length ? notice : undefined };
  }

  /** Lists the files that the run's turns have changed. */
  async changed(signal: AbortSignal): Promise<string[]> {
    const turns = await this.#standingTurns(signal);
    const { files } = changeOf(turns, this.root, this.#history.tools(rootsOf(turns), signal));
    return files.map(({ path }) => path);
  }

  async #standingTurns(signal: AbortSignal): Promise<Turn[]> {
    return (await this.#history.turns(signal, this.#live?.folder)).filter((turn) => !isUndone(turn));
  }

  #begin(): LiveTurn {
    const folder = freePath(this.#history.folder, "turn");
    const alive = join(folder, "alive");
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    writeFileSync(alive, "");
    const heartbeat = setInterval(() => attempt(() => utimesSync(alive, new Date(), new Date())), HEARTBEAT_MS).unref();
    return { folder, snapshots: [], allowance: new Allowance(), heartbeat };
  }
}

function holds({ manifest: { root, excluded, ignored, checkouts } }: Snapshot, folder: string): boolean {
  if (checkouts.some(({ gitDirs }) => isInside(folder, gitDirs.common))) return true;
  return isInside(folder, root) && !isBelowAny(folder, new Set([...excluded, ...ignored]));
}

function explained(error: unknown, root: string): Stop {
  if (error instanceof Stop) return error;
  const reason = errnoOf(error)?.match(/^E[A-Z]+$/)?.[0] ?? messageOf(error);
  return new Stop(
    "failed",
    "storage",
    `Cannot store the snapshot of ${root} (${reason}), so the run has stopped before writing there. ` +
      "Free some space or mend the disk, then resume. --no-snapshot goes on without one.",
  );
}
