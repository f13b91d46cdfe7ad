// Git LFS keeps a file's content outside git's objects, so it is moved and read apart from them.
import { createHash } from "node:crypto";
import { createReadStream, existsSync, mkdirSync } from "node:fs";
import { copyFile, rename } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { Content } from "../core/change.ts";
import { Failure } from "../core/errors.ts";
import { statOf } from "../system/paths.ts";
import { gitDirOf } from "./clone.ts";
import type { Git } from "./git.ts";

const MAX_POINTER_BYTES = 1024;

/** The paths of LFS objects, by id. */
export type LfsObjects = Record<string, string>;

/** Copies the objects that a tree adds into a folder. */
export async function exportLfsObjects(clone: Git, start: string, tree: string, folder: string): Promise<LfsObjects> {
  const gitDir = await gitDirOf(clone);
  if (!hasLfsObjects(gitDir)) return {};
  const patch = await clone.text(["diff-tree", "-p", "-G^oid sha256:", start, tree]);
  const objects: LfsObjects = {};
  for (const [, id = ""] of patch.matchAll(/^\+oid sha256:([0-9a-f]{64})$/gm)) {
    const path = lfsPath(gitDir, id);
    // The hash shows that it is the object, and not a link to some other file.
    if (statOf(path)?.isFile() && await sha256Of(path) === id) await copyFile(path, objects[id] = join(folder, id));
  }
  return objects;
}

export async function importLfsObjects(source: Git, objects: LfsObjects): Promise<void> {
  for (const [id, path] of Object.entries(objects)) {
    if (await sha256Of(path) !== id) throw new Failure("git_failed", `The LFS object ${id} is damaged.`);
    const target = lfsPath(await gitDirOf(source), id);
    mkdirSync(dirname(target), { recursive: true });
    await copyFile(path, `${target}.part`);
    await rename(`${target}.part`, target);
  }
}

/** Returns the content that a blob stands for. That is empty unless it is a pointer to an object in the clone. */
export function lfsContentOf(clone: Git, blob: Content): Content {
  return async (take) => {
    const gitDir = await gitDirOf(clone);
    if (!hasLfsObjects(gitDir)) return;
    let pointer = "";
    await blob((piece) => pointer ||= Buffer.from(piece.subarray(0, MAX_POINTER_BYTES)).toString());
    const id = /^oid sha256:([0-9a-f]{64})$/m.exec(pointer)?.[1];
    if (!id || !statOf(lfsPath(gitDir, id))?.isFile()) return;
    for await (const piece of createReadStream(lfsPath(gitDir, id))) take(piece);
  };
}

function hasLfsObjects(gitDir: string): boolean {
  return existsSync(join(gitDir, "lfs/objects"));
}

async function sha256Of(path: string): Promise<string> {
  const hash = createHash("sha256");
  for await (const chunk of createReadStream(path)) hash.update(chunk);
  return hash.digest("hex");
}

export function lfsPath(gitDir: string, id: string): string {
  return join(gitDir, "lfs/objects", id.slice(0, 2), id.slice(2, 4), id);
}
