import * as fs from "node:fs";
import { Stop, UsageError } from "../core/errors.ts";
import { FORMAT } from "../core/format.ts";
import type { Secrets } from "../core/secrets.ts";
import { errnoOf, messageOf } from "../util/errors.ts";

const NEWLINE = 0x0a;

/** An append-only JSON Lines file, open for writing by the holder of its lock. */
export class Journal<Entry extends { v: number }> {
  readonly #fd: number;
  #size: number;

  /** Cuts the file to `size`, which drops a torn last line. */
  constructor(private readonly path: string, size: number, private readonly secrets: Secrets) {
    this.#fd = fs.openSync(path, "a", 0o600);
    this.#size = size;
    if (fs.fstatSync(this.#fd).size > size) fs.ftruncateSync(this.#fd, size);
  }

  /** Returns the entry as stored, which is what a later reader will see. */
  append(entry: Entry): Entry {
    const line = JSON.stringify(
      entry,
      (_, value) => typeof value === "string" ? this.secrets.redact(value.toWellFormed()) : value,
    );
    const bytes = Buffer.from(`${line}\n`);
    try {
      fs.writeFileSync(this.#fd, bytes);
    } catch (error) {
      this.#dropPartialLine();
      throw storageFailure(this.path, error);
    }
    this.#size += bytes.length;
    return JSON.parse(line);
  }

  close(): void {
    fs.closeSync(this.#fd);
  }

  #dropPartialLine(): void {
    try {
      fs.ftruncateSync(this.#fd, this.#size);
    } catch {
      // Readers drop a torn last line too.
    }
  }
}

export function storageFailure(path: string, error: unknown): Stop {
  const reason = errnoOf(error) ?? messageOf(error);
  return new Stop(
    "failed",
    "storage",
    `Cannot write ${path} (${reason}). Free some space or mend the disk, then resume.`,
  );
}

/** The whole lines from byte `from` on, and where they end. With `atLeast`, it stops soon after that many bytes. */
export function readJournal<Entry>(path: string, from = 0, atLeast = Infinity): { entries: Entry[]; end: number } {
  const size = fs.statSync(path, { throwIfNoEntry: false })?.size ?? 0;
  for (let length = atLeast;; length *= 4) {
    const bytes = readRange(path, from, Math.min(size, from + length));
    const whole = bytes.lastIndexOf(NEWLINE) + 1;
    if (!whole && from + length < size) continue;
    const lines = bytes.toString("utf8", 0, whole).split("\n").filter((line) => line.trim());
    return { entries: lines.map((line) => parseLine<Entry>(path, line)), end: from + whole };
  }
}

/** The last whole line, without reading the rest. */
export function readLastEntry<Entry>(path: string): Entry | undefined {
  const { size } = fs.statSync(path);
  for (let length = 4096;; length *= 4) {
    const tail = readRange(path, Math.max(0, size - length), size).toString();
    const lines = tail.split("\n").slice(length < size ? 1 : 0, -1);
    if (lines.length) return parseLine(path, lines.at(-1)!);
    if (length >= size) return undefined;
  }
}

function readRange(path: string, from: number, to: number): Buffer {
  const bytes = Buffer.allocUnsafe(Math.max(0, to - from));
  if (!bytes.length) return bytes;
  const fd = fs.openSync(path, "r");
  try {
    return bytes.subarray(0, fs.readSync(fd, bytes, 0, bytes.length, from));
  } finally {
    fs.closeSync(fd);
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
