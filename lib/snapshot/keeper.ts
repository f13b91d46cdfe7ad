import { linkSync, mkdirSync, renameSync } from "node:fs";
import { dirname } from "node:path";
import { removeFolder } from "../system/files.ts";
import { attempt } from "../util/errors.ts";
import { copyEntry, copyTree, Disk, lstat, raw } from "./disk.ts";

/** Keeps whatever `undo` overwrites or removes, in one folder and under its whole path. */
export class Keeper {
  constructor(readonly folder: string, private readonly signal: AbortSignal) {}

  get isEmpty(): boolean {
    return !lstat(this.folder);
  }

  /** Keeps a file or link that is about to be replaced, and leaves it in place until then. */
  keep(path: string): void {
    const stats = lstat(path);
    if (!stats || lstat(this.folder + path)) return;
    const target = this.#placeFor(path);
    // A file with another link could be changed through that one, so it is copied.
    const isLinked = stats.isFile() && stats.nlink === 1 && attempt(() => (linkSync(raw(path), raw(target)), true));
    if (!isLinked) copyEntry(path, target, stats);
  }

  /** Takes away whatever is at a path, with all that it holds. */
  async takeAway(path: string): Promise<void> {
    if (!lstat(path)) return;
    let target = this.#placeFor(path);
    while (lstat(target)) target += "~";
    if (attempt(() => (renameSync(raw(path), raw(target)), true))) return;
    await copyTree(new Disk(this.signal), path, target);
    await removeFolder(raw(path) as string);
  }

  #placeFor(path: string): string {
    mkdirSync(raw(dirname(this.folder + path)), { recursive: true, mode: 0o700 });
    return this.folder + path;
  }
}
