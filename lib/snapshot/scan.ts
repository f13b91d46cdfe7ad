// Finds the paths of a folder that git's index does not stand for: all of them, where there is no git.
import type { Stats } from "node:fs";
import { basename, join } from "node:path";
import { ancestors } from "../system/paths.ts";
import type { Checkout } from "./checkout.ts";
import { type Disk, pathsIn } from "./disk.ts";
import type { Version } from "./file-store.ts";

/** What differs between the scan for a snapshot and a later one. */
export interface ScanRules {
  /** The paths that are left out, with all below them. */
  excluded: Set<string>;
  /** The folders in which only tracked files count. */
  ignored: Set<string>;
  /** Tells whether a folder was looked into before, and so must be again, whatever git now ignores. */
  wasListed(folder: string): boolean;
  /** Is told of each folder before it is listed. Returns true if its files are taken care of. */
  handles(folder: string): boolean | Promise<boolean>;
  /** Is told of each file that git does not track. */
  onUntracked?(path: string, stats: Stats): void;
}

export class Scan {
  /** What is at each path now. */
  readonly found = new Map<string, Stats | undefined>();
  /** The versions in the index of those that are tracked. */
  readonly indexed = new Map<string, Version>();
  /** The folders that were not listed, since git ignores them or they cannot be read. */
  readonly unlisted = new Set<string>();

  constructor(private readonly disk: Disk, private readonly rules: ScanRules) {}

  /** `differing` and `untracked` are the checkout's own lists. */
  async addCheckout(
    checkout: Checkout,
    differing: Map<string, Version | undefined>,
    untracked: string[],
  ): Promise<void> {
    const { top, scope, unindexed } = checkout.record;
    const { excluded, ignored } = this.rules;
    const dotGit = join(top, ".git");
    const pointer = scope === top && this.disk.look(dotGit)?.isFile() ? [dotGit] : [];
    for (const [path, version] of differing) if (version) this.indexed.set(path, version);
    const tracked = [...differing.keys(), ...unindexed, ...pointer].filter((path) => !isBelowAny(path, excluded));
    const listed = untracked.flatMap((path) => path === scope ? pathsIn(scope) ?? [] : [path])
      .filter((path) => path !== dotGit && !isBelowAny(path, excluded) && !isBelowAny(path, ignored));
    await this.#walk([...tracked, ...listed], new Set(tracked), checkout);
  }

  addFolder(folder: string): Promise<void> {
    return this.#walk([folder], new Set());
  }

  /** Goes a level at a time, so that git is asked once about all the folders on each. */
  async #walk(level: string[], tracked: Set<string>, checkout?: Checkout): Promise<void> {
    const { excluded, ignored, wasListed, handles, onUntracked } = this.rules;
    while (level.length) {
      const folders: string[] = [];
      for (const path of level) {
        if (this.found.has(path) || excluded.has(path) || ignored.has(path)) continue;
        const stats = this.disk.look(path);
        this.found.set(path, stats);
        if (stats?.isDirectory()) folders.push(path);
        else if (stats && !tracked.has(path)) onUntracked?.(path, stats);
        await this.disk.pause();
      }
      const unknown = folders.filter((folder) => !tracked.has(folder) && !wasListed(folder));
      const nowIgnored = await checkout?.ignoredAmong(unknown.filter((folder) => basename(folder) !== ".git"));
      level = [];
      for (const folder of folders) {
        const isIgnored = nowIgnored?.has(folder);
        if (!isIgnored && await handles(folder)) continue;
        const paths = isIgnored ? undefined : pathsIn(folder);
        if (!paths) this.unlisted.add(folder);
        for (const path of paths ?? []) level.push(path);
      }
    }
  }
}

/** Tells whether the path is one of the folders, or lies in one. */
export function isBelowAny(path: string, folders: Set<string>): boolean {
  return folders.size > 0 && ancestors(path).some((folder) => folders.has(folder));
}
