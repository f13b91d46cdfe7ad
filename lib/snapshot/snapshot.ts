// This folder keeps a copy of the user's work before a run can change it, works out what the run changed, and undoes
// that. It also takes back what a run does to git's hooks and configuration.
// This file is the snapshot of one folder in one turn. take.ts makes it, and compare.ts holds the folder against it.
import { join } from "node:path";
import type { Git } from "../git/git.ts";
import { isInside } from "../system/paths.ts";
import { Checkout, type CheckoutRecord } from "./checkout.ts";
import type { Disk } from "./disk.ts";
import type { FileStore, Version } from "./file-store.ts";

/** What a snapshot stores, besides its copies. All paths are absolute and real. */
export interface Manifest {
  root: string;
  /** Every path that no checkout's index stands for. A tracked file that had been deleted is null. */
  files: Record<string, Version | null>;
  /** The versions in the index of those that are tracked. */
  indexed: Record<string, Version>;
  checkouts: CheckoutRecord[];
  /** What is not in the snapshot: helix's home, what an earlier one of the turn has, and what cannot be read. */
  excluded: string[];
  /** The folders that git ignored. Only their tracked files are in the snapshot. */
  ignored: string[];
}

/** What one pass over a run's folders works with. */
export interface Tools {
  disk: Disk;
  store: FileStore;
  /** A git that reads no configuration. */
  git: Git;
}

export function manifestPath(snapshotFolder: string): string {
  return join(snapshotFolder, "manifest.json");
}

export class Snapshot {
  /** `folder` is where it is stored. */
  constructor(readonly folder: string, readonly manifest: Manifest) {}

  open(record: CheckoutRecord, { git, disk }: Tools): Checkout {
    return new Checkout(record, this.folder, git, disk);
  }

  /** Returns the innermost checkout that holds a path. */
  checkoutOf(path: string): CheckoutRecord | undefined {
    return this.manifest.checkouts.filter(({ scope }) => path !== scope && isInside(path, scope))
      .sort((a, b) => b.scope.length - a.scope.length)[0];
  }
}
