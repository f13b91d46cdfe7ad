import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { decodeDocument } from "../util/decode.ts";
import { attempt, errnoOf } from "../util/errors.ts";
import { realPath, statOf } from "./paths.ts";

/** Replaces a file whole or not at all. Its mode, owner and links stay. */
export function writeFile(path: string, content: string | Uint8Array, newMode = 0o666): void {
  const target = realPath(path);
  const old = statOf(target);
  if (old && !old.isFile()) throw new Error(`${path} is not a regular file.`);
  if (old) fs.accessSync(target, fs.constants.W_OK);
  if (old && old.nlink > 1) return overwrite(target, content);

  fs.mkdirSync(dirname(target), { recursive: true });
  const draft = join(dirname(target), `.helix-${crypto.randomUUID()}`);
  try {
    fs.writeFileSync(draft, content, { mode: old ? 0o600 : newMode, flag: "wx" });
    if (old) {
      attempt(() => fs.chownSync(draft, old.uid, old.gid));
      fs.chmodSync(draft, old.mode & 0o7777);
    }
    fs.renameSync(draft, target);
  } catch (error) {
    fs.rmSync(draft, { force: true });
    throw error;
  }
}

/** Makes a private file, whole, unless there is one: of several processes at once, one wins. False for the others. */
export function createOnce(path: string, content: string): boolean {
  const draft = `${path}.${crypto.randomUUID()}`;
  writeFile(draft, content, 0o600);
  try {
    fs.linkSync(draft, path);
    return true;
  } catch (error) {
    if (errnoOf(error) !== "EEXIST") throw error;
    return false;
  } finally {
    fs.rmSync(draft);
  }
}

/** A rename would part a file from its hard links. It grows first, so that a full disk finds the old bytes intact. */
function overwrite(path: string, content: string | Uint8Array): void {
  const bytes = Buffer.from(content);
  const oldSize = fs.statSync(path).size;
  try {
    fs.appendFileSync(path, bytes.subarray(oldSize));
  } catch (error) {
    fs.truncateSync(path, oldSize);
    throw error;
  }
  fs.writeFileSync(path, bytes.subarray(0, oldSize), { flag: "r+" });
  fs.truncateSync(path, bytes.length);
}

/** Refuses pipes and devices, which could block for ever, and anything over the limit. */
export function readRegularFile(path: string, maxBytes: number): Buffer {
  const stats = fs.statSync(path);
  if (!stats.isFile()) throw new Error(`${path} is not a regular file`);
  if (stats.size > maxBytes) throw new Error(`${path} is larger than ${maxBytes} bytes`);
  return fs.readFileSync(path);
}

const MAX_DOCUMENT_BYTES = 10 * 1024 * 1024;

/** A file that a person wrote. */
export function readDocument(path: string): string {
  return decodeDocument(readRegularFile(path, MAX_DOCUMENT_BYTES));
}

/** Sorted, and empty if the folder cannot be read. */
export function listFolder(path: string): fs.Dirent[] {
  const entries = attempt(() => fs.readdirSync(path, { withFileTypes: true })) ?? [];
  return entries.sort((a, b) => a.name < b.name ? -1 : 1);
}

/** Removes a folder with all that it holds, even read-only folders such as Go's module cache. */
export function removeFolder(path: string): void {
  const remove = (): void => fs.rmSync(path, { recursive: true, force: true });
  try {
    remove();
  } catch {
    makeWritable(path);
    remove();
  }
}

function makeWritable(folder: string): void {
  attempt(() => fs.chmodSync(folder, 0o700));
  for (const entry of listFolder(folder)) if (entry.isDirectory()) makeWritable(join(folder, entry.name));
}
