// Moves work out of a private clone as data. Git runs in the clone only under the agent's own confinement, and the
// source repository never opens the clone, so nothing written there can run code outside the sandbox.
import { createHash } from "node:crypto";
import { createReadStream, existsSync, mkdirSync } from "node:fs";
import { copyFile, rename } from "node:fs/promises";
import { dirname, join } from "node:path";
import { Failure } from "../core/errors.ts";
import { removeFolder } from "../system/files.ts";
import { statOf } from "../system/paths.ts";
import { gitDirOf } from "./clone.ts";
import type { Git } from "./git.ts";

/** A tree, with the files that hold the objects which a source repository lacks. */
export interface Changes {
  tree: string;
  /** The path of a git pack. */
  pack: string;
  /** The paths of new LFS objects, by id. */
  lfs: Record<string, string>;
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
  for (const [id, path] of Object.entries(lfs)) {
    if (await sha256Of(path) !== id) throw new Failure("git_failed", `The LFS object ${id} is damaged.`);
    const target = lfsPath(await gitDirOf(source), id);
    mkdirSync(dirname(target), { recursive: true });
    await copyFile(path, `${target}.part`);
    await rename(`${target}.part`, target);
  }
}

async function exportLfsObjects(clone: Git, start: string, tree: string, folder: string): Promise<Changes["lfs"]> {
  const gitDir = await gitDirOf(clone);
  if (!existsSync(join(gitDir, "lfs/objects"))) return {};
  const patch = await clone.text(["diff-tree", "-p", "-G^oid sha256:", start, tree]);
  const objects: Changes["lfs"] = {};
  for (const [, id = ""] of patch.matchAll(/^\+oid sha256:([0-9a-f]{64})$/gm)) {
    const path = lfsPath(gitDir, id);
    // The hash shows that it is the object, and not a link to some other file.
    if (statOf(path)?.isFile() && await sha256Of(path) === id) await copyFile(path, objects[id] = join(folder, id));
  }
  return objects;
}

async function sha256Of(path: string): Promise<string> {
  const hash = createHash("sha256");
  for await (const chunk of createReadStream(path)) hash.update(chunk);
  return hash.digest("hex");
}

function lfsPath(gitDir: string, id: string): string {
  return join(gitDir, "lfs/objects", id.slice(0, 2), id.slice(2, 4), id);
}
