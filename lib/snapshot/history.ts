// Stores a run's snapshots, each with what its turn then changed, and adds the turns up to what the run changed.
//
// runs/RUN/snapshots/files.*      The copies of files
// runs/RUN/snapshots/turn-N/      `alive`, touched while the turn lasts, and `ended.json`, `undoing` and `undone`
// runs/RUN/snapshots/turn-N/K/    One folder's `manifest.json`, and the copies of its git folders
import { existsSync, readFileSync, rmSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { UsageError } from "../core/errors.ts";
import type { Host } from "../core/host.ts";
import { snapshotsFolderOf } from "../store/runs.ts";
import { listFolder, writeFile } from "../system/files.ts";
import { Allowance } from "./allowance.ts";
import { compare, type Edit } from "./compare.ts";
import { Disk } from "./disk.ts";
import { FileStore, isSame } from "./file-store.ts";
import { compareGit, type GitEdit } from "./git-state.ts";
import { plainGit } from "./private-git.ts";
import { type Manifest, manifestPath, Snapshot, type Tools } from "./snapshot.ts";

/** A file that changed this long after a killed turn's last sign of life was changed by someone else. */
const DOUBT_MS = 2000;

/** What changed in one folder during a turn. */
interface Changes {
  files: (Edit & { isLater?: true })[];
  git: (GitEdit & { isLater?: true })[];
}

interface Ending {
  /** The time after which the turn wrote nothing. */
  at: number;
  /** Whether its answer passed the checks. */
  accepted: boolean;
  /** In the order of the turn's snapshots. */
  changes: Changes[];
}

export interface Turn {
  folder: string;
  snapshots: Snapshot[];
  ending: Ending;
}

/** An edit, with the snapshot that has its `before`. */
export type Step<Kind> = Kind & {
  snapshot: Snapshot;
  endedAt: number;
  /** Set if it came, at least in part, after helix was killed. */
  isLater?: true;
};

export class History {
  readonly folder: string;
  readonly #store: FileStore;
  readonly #turns = new Map<string, Turn>();

  constructor(private readonly host: Host, run: string) {
    this.folder = snapshotsFolderOf(host, run);
    this.#store = new FileStore(this.folder);
  }

  tools(roots: string[], signal: AbortSignal): Tools {
    return { disk: new Disk(signal), store: this.#store, git: plainGit(this.host, roots, signal) };
  }

  /** Returns the turns that came to write, oldest first, but for `live`. It first ends any that a kill cut short. */
  async turns(signal: AbortSignal, live?: string): Promise<Turn[]> {
    const turns: Turn[] = [];
    for (const folder of numbered(this.folder, "turn-").filter((folder) => folder !== live)) {
      const turn = this.#turns.get(folder) ?? await this.#read(folder, signal);
      this.#turns.set(folder, turn);
      turns.push(turn);
    }
    return turns;
  }

  /** Returns the turns that have ended, of a run that a live process holds. */
  endedTurns(signal: AbortSignal): Promise<Turn[]> {
    const ended = numbered(this.folder, "turn-").filter((folder) => existsSync(join(folder, "ended.json")));
    return Promise.all(ended.map((folder) => this.#read(folder, signal)));
  }

  /** Works out what has changed since these snapshots, as a turn that ends now. */
  async look(folder: string, snapshots: Snapshot[], signal: AbortSignal): Promise<Turn> {
    const tools = this.tools(rootsOf([{ snapshots }]), signal);
    const allowance = new Allowance();
    const changes: Changes[] = [];
    for (const snapshot of snapshots) {
      const work = [compare(snapshot, tools, allowance), compareGit(snapshot, tools)] as const;
      await Promise.allSettled(work);
      const [files, git] = await Promise.all(work);
      changes.push({ files, git });
    }
    return { folder, snapshots, ending: { at: Date.now(), accepted: false, changes } };
  }

  /** Stores how a turn ended. The snapshots of one that changed nothing are of no more use. */
  end({ folder, snapshots, ending }: Turn): void {
    const isEmpty = ending.changes.every(({ files, git }) => !files.length && !git.length);
    writeFile(join(folder, "ended.json"), JSON.stringify(isEmpty ? { ...ending, changes: [] } : ending), 0o600);
    if (isEmpty) { for (const snapshot of snapshots) rmSync(snapshot.folder, { recursive: true, force: true }); }
  }

  async #read(folder: string, signal: AbortSignal): Promise<Turn> {
    // A snapshot with no manifest was cut short, before anything was written in its folder.
    const snapshots = numbered(folder, "").filter((part) => existsSync(manifestPath(part)))
      .map((part) => new Snapshot(part, readJson<Manifest>(manifestPath(part))));
    const ended = join(folder, "ended.json");
    if (existsSync(ended)) return { folder, snapshots, ending: readJson<Ending>(ended) };

    const turn = await this.look(folder, snapshots, signal);
    turn.ending.at = (statSync(join(folder, "alive"), { throwIfNoEntry: false })?.mtimeMs ?? 0) + DOUBT_MS;
    markLaterChanges(turn, new Disk(signal));
    this.end(turn);
    return turn;
  }
}

export function rootsOf(turns: Pick<Turn, "snapshots">[]): string[] {
  return turns.flatMap(({ snapshots }) => snapshots.map(({ manifest }) => manifest.root));
}

export function isUndone({ folder }: Turn): boolean {
  return existsSync(join(folder, "undone"));
}

/**
 * Returns the steps of each path that the turns changed, in order of path. Edits that follow on from each other are one
 * step, so a path has several only if someone else changed it between two turns.
 */
export function fileSteps(turns: Turn[]): Step<Edit>[][] {
  const steps = chain(turns, ({ files }) => files, ({ path }) => path, isSame);
  return [...steps].sort(([a], [b]) => a < b ? -1 : 1).map(([, steps]) => steps);
}

export function gitSteps(turns: Turn[]): Step<GitEdit>[][] {
  return [...chain(turns, ({ git }) => git, ({ top, key }) => `${top}\0${key}`, (a, b) => a === b).values()];
}

function chain<Value, Kind extends { before?: Value; after?: Value; isLater?: true }>(
  turns: Turn[],
  editsIn: (changes: Changes) => Kind[],
  keyOf: (edit: Kind) => string,
  isEqual: (a: Value | undefined, b: Value | undefined) => boolean,
): Map<string, Step<Kind>[]> {
  const all = new Map<string, Step<Kind>[]>();
  for (const { snapshots, ending: { at, changes } } of turns) {
    for (const [index, snapshot] of snapshots.entries()) {
      for (const edit of editsIn(changes[index] ?? { files: [], git: [] })) {
        const steps = all.getOrInsert(keyOf(edit), []);
        const last = steps.at(-1);
        const follows = last && !last.isLater && !edit.isLater && isEqual(last.after, edit.before);
        const step = { ...edit, snapshot, endedAt: at };
        if (follows) steps.pop();
        if (!follows) steps.push(step);
        else if (!isEqual(last.before, edit.after)) {
          steps.push({ ...step, before: last.before, snapshot: last.snapshot });
        }
        if (!steps.length) all.delete(keyOf(edit));
      }
    }
  }
  return all;
}

/** Nobody saw how a killed turn left its folders, so the files' own times tell its changes from later ones. */
function markLaterChanges({ snapshots, ending }: Turn, disk: Disk): void {
  const isLater = (path: string): true | undefined => (disk.look(path)?.ctimeMs ?? 0) > ending.at || undefined;
  const wasMadeLater = (path: string): boolean => (disk.look(path)?.birthtimeMs ?? 0) > ending.at;
  for (const [index, changes] of ending.changes.entries()) {
    changes.files = changes.files.filter(({ path, before }) => before || !wasMadeLater(path));
    for (const edit of changes.files) if (edit.after?.kind !== "folder") edit.isLater = isLater(edit.path);
    for (const edit of changes.git) {
      const dirs = snapshots[index]?.manifest.checkouts.find(({ top }) => top === edit.top)?.gitDirs;
      if (dirs) edit.isLater = isLater(join(dirs.own, edit.key)) ?? isLater(join(dirs.common, edit.key));
    }
  }
}

/** Lists the paths in a folder that are a prefix and a number, in order of number. */
function numbered(folder: string, prefix: string): string[] {
  const numbers = listFolder(folder).filter(({ name }) => name.startsWith(prefix))
    .map(({ name }) => Number(name.slice(prefix.length))).filter(Number.isInteger);
  return numbers.sort((a, b) => a - b).map((number) => join(folder, prefix + number));
}

function readJson<T>(path: string): T {
  try {
    return JSON.parse(readFileSync(path, "utf8"));
  } catch {
    throw new UsageError(`The snapshot in ${dirname(path)} is damaged.`, "conflict");
  }
}
