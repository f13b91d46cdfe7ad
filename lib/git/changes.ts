// Moves work out of a private clone as data. Git runs in the clone only under the agent's own confinement, and the
// source repository never opens the clone, so nothing written there can run code outside the sandbox.
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { removeFolder } from "../system/files.ts";
import type { Git } from "./git.ts";
import { exportLfsObjects, importLfsObjects, type LfsObjects } from "./lfs.ts";

/** A tree, with the files that hold the objects which a source repository lacks. */
export interface Changes {
  tree: string;
  /** The path of a git pack. */
  pack: string;
  lfs: LfsObjects;
}

export interface ExportOptions {
  /** The commits that the source has. The first is the one that the work began at. */
  known: string[];
  /** A commit whose history goes along. */
  withCommit?: string;
  /** Gets the files. It must be out of the agent's reach. */
  folder: string;
}

export async function exportChanges(clone: Git, tree: string, options: ExportOptions): Promise<Changes> {
  const { known, withCommit, folder } = options;
  await removeFolder(folder);
  mkdirSync(folder, { recursive: true });
  const pack = join(folder, "pack");
  await savePack(clone, pack, withCommit ? [tree, withCommit] : [tree], known);
  return { tree, pack, lfs: await exportLfsObjects(clone, known[0]!, tree, folder) };
}

/** Writes a pack of the objects that `wanted` need and the `known` commits lack. */
async function savePack(git: Git, path: string, wanted: string[], known: string[]): Promise<void> {
  const revisions = [...wanted, ...known.flatMap((commit) => [`^${commit}`, `^${commit}^{tree}`])];
  await git.save(path, ["pack-objects", "--quiet", "--revs", "--stdout"], `${revisions.join("\n")}\n`);
}

export async function importChanges(source: Git, { pack, lfs }: Omit<Changes, "tree">): Promise<void> {
  await source.text(["unpack-objects", "-q", "--strict"], Bun.file(pack));
  await importLfsObjects(source, lfs);
}
