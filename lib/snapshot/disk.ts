// Looks at the user's files without following a link, whatever bytes their names hold.
import { isUtf8 } from "node:buffer";
import * as fs from "node:fs";
import { dirname } from "node:path";
import { attempt } from "../util/errors.ts";

/** In a name that is not UTF-8, each odd byte is held as a character for private use, this far above its value. */
const ESCAPE = 0x10ff00;
const ESCAPED_BYTE = /([\u{10ff80}-\u{10ffff}])/u;
/** Files are handled synchronously, which is several times as quick, so other runs get a turn this often. */
const SLICE_MS = 10;

/** Decodes names in such a way that `raw` gives the same bytes back. */
export function decodeNames(bytes: Buffer): string {
  const asText = (piece: Buffer): string | undefined => {
    const text = isUtf8(piece) ? piece.toString() : undefined;
    return text !== undefined && isText(text) ? text : undefined;
  };
  return asText(bytes) ?? bytes.toString("latin1").replace(/[\x80-\xff]+/g, (run) => {
    const piece = Buffer.from(run, "latin1");
    return asText(piece) ?? [...piece].map((byte) => String.fromCodePoint(ESCAPE + byte)).join("");
  });
}

/** Tells whether a path is plain text, and so can be given to a program. */
export function isText(path: string): boolean {
  return !ESCAPED_BYTE.test(path);
}

/** Returns a path as the system must be given it. */
export function raw(path: string): string | Buffer {
  if (isText(path)) return path;
  const byteOf = (escaped: string): Buffer => Buffer.of(Number(escaped.codePointAt(0)) - ESCAPE);
  return Buffer.concat(path.split(ESCAPED_BYTE).map((piece, at) => at % 2 ? byteOf(piece) : Buffer.from(piece)));
}

/** Returns the paths in a folder, or undefined if it cannot be read. */
export function pathsIn(folder: string): string[] | undefined {
  const names = attempt(() => fs.readdirSync(raw(folder), { encoding: "buffer" }));
  return names?.map((name) => `${folder === "/" ? "" : folder}/${decodeNames(name)}`);
}

export function lstat(path: string): fs.Stats | undefined {
  return attempt(() => fs.lstatSync(raw(path), { throwIfNoEntry: false }));
}

/** Lets a folder's owner list it and write to it. Returns true if they could not before. */
export function openToOwner(path: string, stats: fs.Stats | undefined): boolean {
  if (!stats?.isDirectory() || (stats.mode & 0o700) === 0o700) return false;
  attempt(() => fs.chmodSync(raw(path), stats.mode | 0o700));
  return true;
}

/** One pass over the disk. It remembers which folders are real, so it must not outlast a change to them. */
export class Disk {
  readonly #isFolder = new Map([["/", true]]);
  #sliceEnd = performance.now() + SLICE_MS;

  constructor(readonly signal: AbortSignal) {}

  /** Returns what is at a path. What can be reached only through a link is not there. */
  look(path: string): fs.Stats | undefined {
    return this.isFolder(dirname(path)) ? lstat(path) : undefined;
  }

  isFolder(path: string): boolean {
    return this.#isFolder.getOrInsertComputed(path, () => this.look(path)?.isDirectory() ?? false);
  }

  /** Lets other work run if that is due. Throws once the signal has fired. */
  async pause(): Promise<void> {
    if (performance.now() < this.#sliceEnd) return;
    await new Promise(setImmediate);
    this.signal.throwIfAborted();
    this.#sliceEnd = performance.now() + SLICE_MS;
  }

  /** Yields a path and all below it, each folder before what it holds. */
  *below(path: string): Generator<[path: string, stats: fs.Stats]> {
    const stats = lstat(path);
    if (!stats) return;
    yield [path, stats];
    if (stats.isDirectory()) { for (const child of pathsIn(path) ?? []) yield* this.below(child); }
  }
}

/** Copies a file or a link to a path that is free, and makes the folders that lead there. */
export function copyEntry(from: string, to: string, stats: fs.Stats): void {
  fs.mkdirSync(raw(stats.isDirectory() ? to : dirname(to)), { recursive: true });
  if (stats.isSymbolicLink()) fs.symlinkSync(fs.readlinkSync(raw(from), "buffer"), raw(to));
  if (!stats.isFile()) return;
  fs.copyFileSync(raw(from), raw(to), fs.constants.COPYFILE_EXCL | fs.constants.COPYFILE_FICLONE);
  // Git tells by the time of its index which entries it cannot trust.
  fs.utimesSync(raw(to), stats.atime, stats.mtime);
}

/** Returns where a file is written before it takes its place. The name is fixed, so that a second try clears it away. */
export function draftFor(path: string): string {
  return `${dirname(path)}/.helix-draft`;
}

/** Copies a file or a link over another, whole or not at all. */
export function replaceWithCopy(from: string, to: string, stats: fs.Stats): void {
  fs.rmSync(raw(draftFor(to)), { force: true });
  copyEntry(from, draftFor(to), stats);
  fs.renameSync(raw(draftFor(to)), raw(to));
}

export async function copyTree(disk: Disk, from: string, to: string): Promise<void> {
  for (const [path, stats] of disk.below(from)) {
    copyEntry(path, to + path.slice(from.length), stats);
    await disk.pause();
  }
}

/** Returns a path in `folder` that nothing has yet, such as `undo-2`. */
export function freePath(folder: string, name: string): string {
  let number = 1;
  while (lstat(`${folder}/${name}-${number}`)) number++;
  return `${folder}/${name}-${number}`;
}
