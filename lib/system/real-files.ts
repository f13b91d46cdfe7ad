// Reads and writes a path that has been checked, without following a link that has been put on its way since then.
// File tools run outside the kernel's sandbox, so a background command could otherwise redirect them.
import * as fs from "node:fs";
import { basename, dirname, join } from "node:path";
import { errnoOf } from "../util/errors.ts";
import { readRegularFile, replaceFile } from "./files.ts";

const { O_DIRECTORY, O_NOFOLLOW } = fs.constants;
/** Opens a folder that the user may pass through but not list. */
const O_PATH = 0o10000000;
/** Only Linux lets a path start at an open folder, and only Linux confines commands. */
const CAN_HOLD_FOLDERS = fs.existsSync("/proc/self/fd");

/** Reads the regular file at a real path. */
export function readRealFile(real: string, maxBytes: number): Buffer {
  return inRealFolder(
    dirname(real),
    false,
    (folder) => readRegularFile(join(folder, basename(real)), maxBytes, O_NOFOLLOW),
  );
}

/** Replaces the file at a real path, whole or not at all, and makes the folders that lead to it. */
export function writeRealFile(real: string, content: string | Uint8Array): void {
  inRealFolder(dirname(real), true, (folder) => replaceFile(join(folder, basename(real)), content));
}

export function makeRealFolder(real: string): void {
  inRealFolder(real, true, () => {});
}

/** Calls `work` with a path that leads to this very folder, whatever is renamed meanwhile. */
function inRealFolder<T>(real: string, create: boolean, work: (folder: string) => T): T {
  if (!CAN_HOLD_FOLDERS) {
    if (create) fs.mkdirSync(real, { recursive: true });
    return work(real);
  }
  const fd = openFolder(real, create);
  const held = `/proc/self/fd/${fd}`;
  try {
    return work(held);
  } catch (error) {
    if (error instanceof Error) error.message = error.message.replaceAll(held, real);
    throw error;
  } finally {
    fs.closeSync(fd);
  }
}

function openFolder(real: string, create: boolean): number {
  let fd: number;
  try {
    fd = fs.openSync(real, O_PATH | O_DIRECTORY);
  } catch (error) {
    if (!create || errnoOf(error) !== "ENOENT") throw error;
    inRealFolder(dirname(real), true, (parent) => fs.mkdirSync(join(parent, basename(real)), { recursive: true }));
    return openFolder(real, false);
  }
  if (fs.readlinkSync(`/proc/self/fd/${fd}`) === real) return fd;
  fs.closeSync(fd);
  throw new Error(`${real} has been moved, or replaced by a link.`);
}
