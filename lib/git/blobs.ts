// Reads many blobs with few processes.
import { createHash, type Hash } from "node:crypto";
import type { Content } from "../core/change.ts";
import { Failure } from "../core/errors.ts";
import type { Git } from "./git.ts";

/** How much is read ahead at once. A larger blob is streamed by itself. */
const BATCH_BYTES = 16 * 1024 * 1024;

/** Begins the hash that is a blob's id, in the format of the id `like`. The content must be added to it. */
export function blobHash(size: number, like = ""): Hash {
  return createHash(like.length === 64 ? "sha256" : "sha1").update(`blob ${size}\0`);
}

/** Reads blobs on demand. It reads ahead in the order of `ids`, so it is quickest when they are asked for in that order. */
export class Blobs {
  readonly #ids: string[];
  #sizes?: Promise<Map<string, { at: number; size: number }>>;
  #batch = new Map<string, Buffer>();

  constructor(private readonly git: Git, ids: string[]) {
    this.#ids = [...new Set(ids)];
  }

  content(id: string): Content {
    return async (take) => {
      const size = await this.sizeOf(id);
      if (size === undefined) throw new Failure("git_failed", `The git object ${id} is missing.`);
      if (size > BATCH_BYTES) return await this.git.stream(["cat-file", "blob", id], take);
      const bytes = this.#batch.get(id) ?? (this.#batch = await this.#readFrom(id)).get(id);
      if (!bytes) throw new Failure("git_failed", `The git object ${id} is damaged.`);
      take(bytes);
    };
  }

  /** Returns undefined if the repository lacks the blob. */
  async sizeOf(id: string): Promise<number | undefined> {
    return (await (this.#sizes ??= this.#readSizes())).get(id)?.size;
  }

  async #readSizes(): Promise<Map<string, { at: number; size: number }>> {
    const listing = await this.git.text(["cat-file", "--batch-check", "--buffer"], `${this.#ids.join("\n")}\n`);
    return new Map(
      listing.split("\n").flatMap((line, at) => {
        const [id = "", type, size] = line.split(" ");
        return type === "blob" ? [[id, { at, size: Number(size) }]] : [];
      }),
    );
  }

  async #readFrom(first: string): Promise<Map<string, Buffer>> {
    const sizes = await (this.#sizes ??= this.#readSizes());
    const wanted: string[] = [];
    let room = BATCH_BYTES;
    for (const id of this.#ids.values().drop(sizes.get(first)?.at ?? 0)) {
      const size = sizes.get(id)?.size ?? Infinity;
      if (size > BATCH_BYTES) continue;
      if (size > room) break;
      room -= size;
      wanted.push(id);
    }
    const output = await this.git.bytes(["cat-file", "--batch", "--buffer"], `${wanted.join("\n")}\n`);
    const blobs = new Map<string, Buffer>();
    // Each is a line `ID blob SIZE`, the content and a line break.
    for (let at = 0, start; (start = output.indexOf("\n", at) + 1) > 0;) {
      const [id = "", type, size] = output.toString("latin1", at, start - 1).split(" ");
      if (type !== "blob") break;
      blobs.set(id, output.subarray(start, start + Number(size)));
      at = start + Number(size) + 1;
    }
    return blobs;
  }
}
