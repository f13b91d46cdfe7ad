// Keeps copies of files under the ids that git would give them, so that a copy compares with a committed file by its id.

import * as fs from "node:fs";
import type { Content } from "../core/change.ts";
import { blobHash } from "../git/blobs.ts";
import { attempt } from "../util/errors.ts";
import { type Disk, raw } from "./disk.ts";
import { Pack, type Span } from "./pack.ts";

const PIECE_BYTES = 1024 * 1024;
/** A file may have become a link or a pipe since it was looked at. */
const READ_FLAGS = fs.constants.O_NOFOLLOW | fs.constants.O_NONBLOCK;
/** Some file systems keep times this coarsely, so a file that has just changed can change again and keep its stamp. */
const TICK_MS = 2000;

/** What a path held at one time. */
export interface Version {
  /** `unlisted` is a folder whose content is not looked at: a new one that git ignores, or a new repository. */
  kind: "file" | "link" | "folder" | "unlisted";
  mode: number;
  /** Set if the mode comes from git, which knows only whether a file can be run. */
  modeFromGit?: true;
  /** The id of its content. A file that could not be read, or was past the limit, has none. */
  id?: string;
  /** While its size, times and inode give this text, the file need not be read again. */
  stamp?: string;
}

export function isSame(a: Version | undefined, b: Version | undefined): boolean {
  if (!a || !b) return !a && !b;
  const modeBits = a.modeFromGit || b.modeFromGit ? 0o100 : 0o7777;
  if (a.kind !== b.kind || a.kind !== "link" && (a.mode ^ b.mode) & modeBits) return false;
  return a.id && b.id ? a.id === b.id : a.stamp === b.stamp;
}

export function hasContent(version: Version | undefined): version is Version {
  return version?.kind === "file" || version?.kind === "link";
}

export interface ReadOptions {
  /** An earlier version of the file. Its stamp may spare the reading, and its id shows which hash its repository uses. */
  known?: Version;
  /** Decides, from the file's id, whether a copy is kept. By default none is. */
  shouldKeep?: (id: string) => boolean;
}

export class FileStore {
  /** The files that this process has kept, so that a later turn need not read them again. */
  readonly #kept = new Map<string, Version>();

  readonly #pack: Pack;

  constructor(folder: string) {
    this.#pack = new Pack(folder);
  }

  /** Does some work. If that fails, the copies that it made are removed. */
  async allOrNothing<T>(work: () => Promise<T>): Promise<T> {
    const rollBack = this.#pack.mark();
    try {
      return await work();
    } catch (error) {
      this.#kept.clear();
      rollBack();
      throw error;
    }
  }

  /** Returns the version of what is at a path. Sockets, pipes and devices have none. */
  async read(disk: Disk, path: string, stats: fs.Stats, options: ReadOptions = {}): Promise<Version | undefined> {
    const { known, shouldKeep } = options;
    const mode = stats.mode & 0o7777;
    if (stats.isDirectory()) return { kind: "folder", mode };
    if (!stats.isFile() && !stats.isSymbolicLink()) return undefined;
    const unread = unreadVersion(stats);
    const unchanged = [known, this.#kept.get(path)].find((version) => version?.id && version.stamp === unread.stamp);
    if (unchanged) return unchanged;

    using opened = new DisposableStack();
    const source = open(disk, path, stats, opened);
    if (!source) return unread;
    let id = await idOf(source, known?.id);
    const keeps = shouldKeep?.(id);
    if (keeps && !this.#pack.find(id)) id = await this.keep(source, id);
    const version = { ...unread, id, stamp: Date.now() - stats.ctimeMs > TICK_MS ? unread.stamp : undefined };
    if (keeps) this.#kept.set(path, version);
    return version;
  }

  /** Stores content, and returns its id. It is hashed as it is copied, since a file can change between two readings. */
  keep({ size, content }: Source, like?: string): Promise<string> {
    const hash = blobHash(size, like);
    const hashed: Content = (take) =>
      content((piece) => {
        hash.update(piece);
        take(piece);
      });
    return this.#pack.add(hashed, () => hash.digest("hex"));
  }

  /** Returns the copy with this id, if there is one. */
  source(disk: Disk, id: string): Source | undefined {
    const span = this.#pack.find(id);
    return span && spanSource(disk, this.#pack.path, span);
  }
}

export interface Source {
  size: number;
  content: Content;
}

export function bytesSource(bytes: Buffer): Source {
  return { size: bytes.length, content: (take) => Promise.resolve(take(bytes)) };
}

/** Returns the content of a regular file. */
export function fileSource(disk: Disk, path: string): Source | undefined {
  const stats = disk.look(path);
  return stats?.isFile() ? spanSource(disk, path, { start: 0, size: stats.size }) : undefined;
}

/** Returns a part of a file, which is opened only when it is read. */
function spanSource(disk: Disk, path: string, span: Span): Source {
  const content: Content = async (take) => {
    using opened = new DisposableStack();
    const fd = opened.adopt(fs.openSync(raw(path), READ_FLAGS), fs.closeSync);
    if (fs.fstatSync(fd).size < span.start + span.size) throw new Error(`${path} has been cut short.`);
    await contentOf(disk, fd, span)(take);
  };
  return { size: span.size, content };
}

/** Returns the version of a file or link whose content is not read. */
export function unreadVersion(stats: fs.Stats): Version {
  const stamp = `${stats.size} ${stats.mtimeMs} ${stats.ctimeMs} ${stats.ino}`;
  return { kind: stats.isSymbolicLink() ? "link" : "file", mode: stats.mode & 0o7777, stamp };
}

function open(disk: Disk, path: string, stats: fs.Stats, opened: DisposableStack): Source | undefined {
  if (stats.isSymbolicLink()) return attempt(() => bytesSource(Buffer.from(fs.readlinkSync(raw(path), "buffer"))));
  const fd = attempt(() => fs.openSync(raw(path), READ_FLAGS));
  if (fd === undefined) return undefined;
  opened.adopt(fd, fs.closeSync);
  return { size: stats.size, content: contentOf(disk, fd, { start: 0, size: stats.size }) };
}

function contentOf(disk: Disk, fd: number, { start, size }: Span): Content {
  return async (take) => {
    for (let done = 0; done < size;) {
      const piece = Buffer.allocUnsafe(Math.min(PIECE_BYTES, size - done));
      const length = fs.readSync(fd, piece, 0, piece.length, start + done);
      if (!length) return;
      take(piece.subarray(0, length));
      done += length;
      await disk.pause();
    }
  };
}

async function idOf({ size, content }: Source, like?: string): Promise<string> {
  const hash = blobHash(size, like);
  await content((piece) => hash.update(piece));
  return hash.digest("hex");
}
