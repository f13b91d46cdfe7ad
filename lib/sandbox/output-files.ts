// Keeps long outputs in files, within a limit for each file and one for the whole folder.
import { appendFileSync, mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { type Secrets, StreamRedactor } from "../core/secrets.ts";
import { listFolder } from "../system/files.ts";
import { statOf } from "../system/paths.ts";

const MIB = 1024 * 1024;
const MAX_FILE_BYTES = 64 * MIB;
const MAX_FOLDER_BYTES = 256 * MIB;
/** A folder is measured once for this many bytes, and that much room is left free. */
const MEASURE_EVERY_BYTES = MIB;

/** For each folder that is in use, the bytes that it may take before it is measured again. */
const room = new Map<string, number>();

/** A new file of output, without secrets. Writing it deletes the folder's oldest files when that is full. */
export class OutputFile {
  readonly path: string;
  readonly #redactor: StreamRedactor;
  #size = 0;

  constructor(private readonly folder: string, secrets: Secrets) {
    this.path = join(folder, `${crypto.randomUUID().slice(0, 8)}.txt`);
    this.#redactor = new StreamRedactor(secrets);
  }

  get isFull(): boolean {
    return this.#size >= MAX_FILE_BYTES;
  }

  /** Adds text. An end that may be the start of a secret is held back, unless this is the last piece. */
  append(text: string, isLast = false): void {
    if (this.isFull) return;
    const safe = this.#redactor.push(text) + (isLast ? this.#redactor.flush() : "");
    const bytes = Buffer.from(safe).subarray(0, MAX_FILE_BYTES - this.#size);
    if (!this.#size) mkdirSync(this.folder, { recursive: true });
    makeRoom(this.folder, bytes.length);
    appendFileSync(this.path, bytes, { mode: 0o600 });
    this.#size += bytes.length;
  }
}

/** Drops what is remembered of a folder, so that a server's memory does not grow with its runs. */
export function forgetOutputFolder(folder: string): void {
  room.delete(folder);
}

function makeRoom(folder: string, bytes: number): void {
  const left = (room.get(folder) ?? 0) - bytes;
  room.set(folder, left < 0 ? MEASURE_EVERY_BYTES : left);
  if (left >= 0) return;
  const newestFirst = listFolder(folder).filter((entry) => entry.isFile()).map(({ name }) => {
    const path = join(folder, name);
    const { size = 0, mtimeMs = 0 } = statOf(path) ?? {};
    return { path, size, mtimeMs };
  }).sort((a, b) => b.mtimeMs - a.mtimeMs);
  let total = bytes + MEASURE_EVERY_BYTES;
  for (const { path, size } of newestFirst) {
    total += size;
    if (total > MAX_FOLDER_BYTES) rmSync(path, { force: true });
  }
}
