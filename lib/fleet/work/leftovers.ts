// Tells the files that `when`, `setup` and `verify` leave in a clone from the work of the agent, script or user.
import { lstatSync, mkdirSync, renameSync, utimesSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Git } from "../../git/git.ts";
import { untrackedFiles } from "../../git/staging.ts";
import { isInside, realPath } from "../../system/paths.ts";
import { attempt } from "../../util/errors.ts";
import type { JobFolder } from "./job-folder.ts";

/** While a command runs, the notes are touched this often, which later shows when helix was killed. */
const HEARTBEAT_MS = 250;
/** A file that appeared this long after the last heartbeat cannot be the command's. */
const DOUBT_MS = 2000;
const NOTING_TIMEOUT_MS = 30_000;

export class Leftovers {
  constructor(private readonly folder: JobFolder, private readonly git: Git) {}

  get paths(): string[] {
    return this.folder.progress.leftovers;
  }

  /** Runs one of the user's commands, and notes the files that it leaves, also if it is cancelled. */
  async watch<T>(command: () => Promise<T>): Promise<T> {
    const { folder } = this;
    const before = await untrackedFiles(this.git);
    const touchedOf = this.#snapshot(folder.progress.undecided ?? []);
    folder.note({ before });
    const heartbeat = setInterval(() => attempt(() => utimesSync(folder.notes, new Date(), new Date())), HEARTBEAT_MS);
    try {
      return await command();
    } finally {
      const git = this.git.signal.aborted ? this.git.withSignal(AbortSignal.timeout(NOTING_TIMEOUT_MS)) : this.git;
      const added = await this.#addedFiles(git).finally(() => clearInterval(heartbeat));
      this.#note([...added, ...touchedOf()]);
    }
  }

  /** Runs the script. A leftover that it changes becomes its work. */
  async watchScript<T>(script: () => Promise<T>): Promise<T> {
    const touchedOf = this.#snapshot(this.paths);
    const result = await script();
    this.folder.note({ leftovers: [...new Set(this.paths).difference(new Set(touchedOf()))] });
    return result;
  }

  /** Runs `check` while these files are out of the clone. */
  async without<T>(paths: string[], check: () => Promise<T>): Promise<T> {
    const { folder } = this;
    mkdirSync(folder.asideDir, { recursive: true });
    folder.note({ aside: paths });
    try {
      paths.forEach((path, at) => renameSync(join(folder.clone, path), join(folder.asideDir, String(at))));
      return await check();
    } finally {
      this.#putBack();
    }
  }

  /** Settles what a command was doing when helix was killed. The user may have added files since. */
  async recover(): Promise<void> {
    const { folder } = this;
    if (folder.progress.before) {
      const killedAt = lstatSync(folder.notes).mtimeMs;
      const { old = [], close = [] } = Object.groupBy(await this.#addedFiles(this.git), (path) => {
        const after = this.#changedAt(path) - killedAt;
        return after <= 0 ? "old" : after < DOUBT_MS ? "close" : "new";
      });
      // Those in doubt count as work, unless the command writes them again.
      this.#note(old, [...folder.progress.undecided ?? [], ...close]);
    }
    if (folder.progress.aside) this.#putBack();
  }

  async #addedFiles(git: Git): Promise<string[]> {
    const before = new Set(this.folder.progress.before);
    return (await untrackedFiles(git)).filter((path) => !before.has(path));
  }

  #note(added: string[], undecided = this.folder.progress.undecided): void {
    this.folder.note({ leftovers: [...new Set([...this.paths, ...added])], before: undefined, undecided });
  }

  /** Returns a function that lists those of `paths` which have been written since. */
  #snapshot(paths: string[]): () => string[] {
    const times = paths.map((path) => this.#changedAt(path));
    return () => paths.filter((path, at) => this.#changedAt(path) !== times[at]);
  }

  #changedAt(path: string): number {
    return attempt(() => lstatSync(join(this.folder.clone, path)).ctimeMs) ?? 0;
  }

  #putBack(): void {
    const { clone, asideDir, progress } = this.folder;
    for (const [at, path] of progress.aside!.entries()) {
      const [from, to] = [join(asideDir, String(at)), join(clone, path)];
      // The command may have put a link where a folder was, and helix must not write through it.
      if (!attempt(() => lstatSync(from) && isInside(realPath(dirname(to)), clone))) continue;
      mkdirSync(dirname(to), { recursive: true });
      renameSync(from, to);
    }
    this.folder.note({ aside: undefined });
  }
}
