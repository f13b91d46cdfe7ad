// Moves the files that hold a job's changes through Redis, a part at a time, so that their size costs little memory.
import { mkdirSync, statSync } from "node:fs";
import { open, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { Failure } from "../../core/errors.ts";
import type { Changes } from "../../git/changes.ts";
import { Semaphore } from "../../util/waiting.ts";
import type { SentChanges, SentFile } from "./wire.ts";

const PART_BYTES = 256 * 1024;
/** Changes lie in Redis's memory until they are collected. */
const MAX_SENT_BYTES = 192 * 1024 ** 2;

/** The files of changes that this process is reading at once. */
const uploads = new Semaphore(4);
const NEVER = new AbortController().signal;

/** Where Redis keeps the parts of one job's files. */
export interface PartStore {
  put(name: string, bytes: Buffer): Promise<unknown>;
  get(name: string): Promise<Buffer | null>;
  remove(names: string[]): Promise<unknown>;
}

/** Redis has lost something that a job needs. Sending the job again mends it. */
export class LostData extends Failure {
  static readonly CODE = "queue_failed";

  constructor() {
    super(LostData.CODE, "The queue has lost some of this job's data.");
  }
}

export function requireSendable({ pack, lfs }: Changes): void {
  if ([pack, ...Object.values(lfs)].reduce((size, path) => size + statSync(path).size, 0) > MAX_SENT_BYTES) {
    throw new Failure("too_large", "Its changes come to more than 192 MiB, which is too much to send through a queue.");
  }
}

/** Stores the files in parts. If that fails, it leaves none of them, since Redis may be short of memory. */
export async function upload(store: PartStore, changes: Changes): Promise<SentChanges> {
  const stored: string[] = [];
  const uploadFile = async (path: string): Promise<SentFile> => {
    await using handle = await open(path);
    const file = { id: crypto.randomUUID(), parts: Math.ceil((await handle.stat()).size / PART_BYTES) };
    const buffer = Buffer.allocUnsafe(PART_BYTES);
    for (const name of partsOf(file)) {
      const { bytesRead } = await handle.read(buffer, 0, PART_BYTES);
      await store.put(name, buffer.subarray(0, bytesRead));
      stored.push(name);
    }
    return file;
  };
  try {
    return await uploads.use(NEVER, () => mapFiles(changes, uploadFile));
  } catch (error) {
    await store.remove(stored);
    throw error;
  }
}

/** Deletes what `upload` stored, when nothing will refer to it. */
export async function discard(store: PartStore, { pack, lfs }: SentChanges): Promise<void> {
  await store.remove([pack, ...Object.values(lfs)].flatMap(partsOf));
}

/** Writes the files into `folder`. Throws `LostData` if a part is missing. */
export function download(store: PartStore, changes: SentChanges, folder: string): Promise<Changes> {
  async function* contentOf(file: SentFile): AsyncIterable<Buffer> {
    for (const name of partsOf(file)) {
      const part = await store.get(name);
      if (!part) throw new LostData();
      yield part;
    }
  }
  mkdirSync(folder, { recursive: true });
  let count = 0;
  return mapFiles(changes, async (file) => {
    const path = join(folder, String(count++));
    await writeFile(path, contentOf(file));
    return path;
  });
}

function partsOf(file: SentFile): string[] {
  return Array.from({ length: file.parts }, (_, at) => `${file.id}:${at}`);
}

async function mapFiles<From, To>(
  { tree, pack, lfs }: { tree: string; pack: From; lfs: Record<string, From> },
  convert: (file: From) => To | Promise<To>,
): Promise<{ tree: string; pack: To; lfs: Record<string, To> }> {
  const objects: [string, To][] = [];
  for (const [id, file] of Object.entries(lfs)) objects.push([id, await convert(file)]);
  return { tree, pack: await convert(pack), lfs: Object.fromEntries(objects) };
}
