// Reads logs, which are JSON Lines files. A last line that a crash cut short is ignored.
import * as fs from "node:fs";
import { UsageError } from "../core/errors.ts";
import { FORMAT } from "../core/format.ts";
import { errnoOf } from "../util/errors.ts";

const NEWLINE = 0x0a;
const LINE_GUESS_BYTES = 1024;

/** Returns the whole lines from byte `from` on, and where they end. With `atLeast`, it stops soon after that many bytes. */
export function readJsonLines<Entry>(path: string, from = 0, atLeast = Infinity): { entries: Entry[]; end: number } {
  const size = fs.statSync(path, { throwIfNoEntry: false })?.size ?? 0;
  for (let length = atLeast;; length *= 4) {
    const bytes = readRange(path, from, Math.min(size, from + length));
    const whole = bytes.lastIndexOf(NEWLINE) + 1;
    if (!whole && from + length < size) continue;
    const lines = bytes.toString("utf8", 0, whole).split("\n").filter((line) => line.trim());
    return { entries: lines.map((line) => parseLine<Entry>(path, line)), end: from + whole };
  }
}

/** Returns the first line, without reading the rest. A log that is not there has none. */
export function readFirstEntry<Entry>(path: string): Entry | undefined {
  for (let length = LINE_GUESS_BYTES;; length *= 4) {
    const bytes = readRange(path, 0, length);
    const end = bytes.indexOf(NEWLINE);
    if (end >= 0) return parseLine(path, bytes.toString("utf8", 0, end));
    if (bytes.length < length) return undefined;
  }
}

/** Returns the last whole line, without reading the rest. */
export function readLastEntry<Entry>(path: string): Entry | undefined {
  const { size } = fs.statSync(path);
  for (let length = LINE_GUESS_BYTES;; length *= 4) {
    const tail = readRange(path, Math.max(0, size - length), size).toString();
    const lines = tail.split("\n").slice(length < size ? 1 : 0, -1);
    if (lines.length) return parseLine(path, lines.at(-1)!);
    if (length >= size) return undefined;
  }
}

function readRange(path: string, from: number, to: number): Buffer {
  const bytes = Buffer.allocUnsafe(Math.max(0, to - from));
  if (!bytes.length) return bytes;
  let fd: number | undefined;
  try {
    fd = fs.openSync(path, "r");
    return bytes.subarray(0, fs.readSync(fd, bytes, 0, bytes.length, from));
  } catch (error) {
    if (errnoOf(error) !== "ENOENT") throw error;
    return Buffer.alloc(0);
  } finally {
    if (fd !== undefined) fs.closeSync(fd);
  }
}

function parseLine<Entry>(path: string, line: string): Entry {
  let entry: { v?: number } | null;
  try {
    entry = JSON.parse(line);
  } catch {
    throw new UsageError(`${path} is damaged: a line is not JSON (${JSON.stringify(line.slice(0, 60))}).`, "conflict");
  }
  if ((entry?.v ?? 0) > FORMAT) {
    throw new UsageError(
      `${path} was written by a newer helix (format ${entry?.v}; this one reads ${FORMAT}). Upgrade helix to open it.`,
      "conflict",
    );
  }
  return entry as Entry;
}
