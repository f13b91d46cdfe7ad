import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { decodeDocument } from "../util/decode.ts";
import { attempt, errnoOf } from "../util/errors.ts";
import { isInside, realPath } from "./paths.ts";

/** Replaces a file whole or not at all, and makes the folders that lead to it. Its mode, owner and links stay. */
export function writeFile(path: string, content: string | Uint8Array, newMode?: number): void {
  const target = realPath(path);
  fs.mkdirSync(dirname(target), { recursive: true });
  replaceFile(target, content, newMode);
}

/** Does the same in a folder that exists, and follows no link of the file's name. */
export function replaceFile(path: string, content: string | Uint8Array, newMode = 0o666): void {
  const old = fs.lstatSync(path, { throwIfNoEntry: false });
  if (old && !old.isFile()) throw new Error(`${path} is not a regular file.`);
  if (old) fs.accessSync(path, fs.constants.W_OK);
  if (old && old.nlink > 1) return overwrite(path, content);

  const draft = join(dirname(path), `.helix-${crypto.randomUUID()}`);
  try {
    withOpenFile(draft, "wx", old ? 0o600 : newMode, (fd) => {
      fs.writeFileSync(fd, content);
      if (!old) return;
      attempt(() => fs.fchownSync(fd, old.uid, old.gid));
      fs.fchmodSync(fd, old.mode & 0o7777);
    });
    fs.renameSync(draft, path);
  } catch (error) {
    fs.rmSync(draft, { force: true });
    throw error;
  }
}

/** Makes a private file, whole, unless it exists. Of several processes that try at once, only one gets true. */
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

/**
 * Writes a file in place, since a rename would part it from its hard links. The file grows first, so that a full disk
 * leaves the old bytes intact.
 */
function overwrite(path: string, content: string | Uint8Array): void {
  const bytes = Buffer.from(content);
  withOpenFile(path, fs.constants.O_RDWR | fs.constants.O_NOFOLLOW, undefined, (fd) => {
    const write = (start: number, end: number): void => {
      while (start < end) start += fs.writeSync(fd, bytes, start, end - start, start);
    };
    const oldSize = fs.fstatSync(fd).size;
    try {
      write(oldSize, bytes.length);
    } catch (error) {
      fs.ftruncateSync(fd, oldSize);
      throw error;
    }
    write(0, Math.min(oldSize, bytes.length));
    fs.ftruncateSync(fd, bytes.length);
  });
}

/** Reads a file. It refuses pipes and devices, which could block for ever, and anything over the limit. */
export function readRegularFile(path: string, maxBytes: number, flags = 0): Buffer {
  const check = (stats: fs.Stats): void => {
    if (!stats.isFile()) throw new Error(`${path} is not a regular file`);
    if (stats.size > maxBytes) throw new Error(`${path} is larger than ${maxBytes} bytes`);
  };
  // Merely opening a device can have effects, and the file may be another by the time that it is open.
  check(fs.statSync(path));
  return withOpenFile(path, fs.constants.O_NONBLOCK | flags, undefined, (fd) => {
    check(fs.fstatSync(fd));
    return fs.readFileSync(fd);
  });
}

const MAX_INSIDE_BYTES = 4 * 1024 * 1024;

/** Reads a file of modest size in a folder that an agent can write to. A link that leads out of it gives nothing. */
export function readFileInside(folder: string, path: string): Buffer | undefined {
  return attempt(() => {
    const real = realPath(join(folder, path));
    return isInside(real, folder) ? readRegularFile(real, MAX_INSIDE_BYTES, fs.constants.O_NOFOLLOW) : undefined;
  });
}

function withOpenFile<T>(path: string, flags: fs.OpenMode, mode: number | undefined, work: (fd: number) => T): T {
  const fd = fs.openSync(path, flags, mode);
  try {
    return work(fd);
  } finally {
    fs.closeSync(fd);
  }
}

const MAX_DOCUMENT_BYTES = 10 * 1024 * 1024;

/** Reads a text file that a person wrote, in whichever encoding their editor used. */
export function readDocument(path: string): string {
  return decodeDocument(readRegularFile(path, MAX_DOCUMENT_BYTES));
}

/** Returns a folder's entries in order of name, or none if it cannot be read. */
export function listFolder(path: string): fs.Dirent[] {
  const entries = attempt(() => fs.readdirSync(path, { withFileTypes: true })) ?? [];
  return entries.sort((a, b) => a.name < b.name ? -1 : 1);
}

/** Removes a folder with all that it holds, even read-only folders such as Go's module cache. */
export async function removeFolder(path: string): Promise<void> {
  await fs.promises.rm(path, { recursive: true, force: true }).catch(() => removeFolderSync(path));
}

/** Does what `removeFolder` does, for a process that is about to exit. */
export function removeFolderSync(path: string): void {
  const remove = (): void => fs.rmSync(path, { recursive: true, force: true });
  try {
    remove();
  } catch {
    makeWritable(path);
    remove();
  }
}

function makeWritable(folder: string): void {
  if (!fs.lstatSync(folder, { throwIfNoEntry: false })?.isDirectory()) return;
  attempt(() => fs.chmodSync(folder, 0o700));
  for (const entry of listFolder(folder)) if (entry.isDirectory()) makeWritable(join(folder, entry.name));
}
