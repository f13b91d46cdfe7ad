// Reads many blobs with few processes.
import { createHash, type Hash } from "node:crypto";
import type { Content } from "../core/change.ts";
import type { Git } from "./git.ts";

/** How much is read ahead at once. A larger blob is streamed by itself. */
const BATCH_BYTES = 4 * 1024 * 1024;

/** Begins the hash that is a blob's id, in the format of the id `like`. The content must be added to it. */
export function blobHash(size: number, like = ""): Hash {
  return createHash(like.length === 64 ? "sha256" : "sha1").update(`blob ${size}\0`);
}

/** Reads blobs on demand. It reads ahead in the order of `ids`, so it is quickest when they are asked for in that order. */
export class Blobs {
  readonly #ids: string[];
  #sizes?: Promise<Map<string, number>>;
  #batch = new Map<string, Buffer>();

  constructor(private readonly git: Git, ids: string[]) {
    // An id of zeros stands for a file that is not there.
    this.#ids = [...new Set(ids)].filter((id) => /[^0]/.test(id));
  }

  content(id: string): Content {
    return async (take) => {
      const bytes = this.#batch.get(id) ?? (this.#batch = await this.#readFrom(id)).get(id);
      if (bytes) return void take(bytes);
      // It is large, or else missing or damaged, which git then says.
      await this.git.stream(["cat-file", "blob", id], take);
    };
  }

  /** Returns undefined if the repository lacks the blob. */
  async sizeOf(id: string): Promise<number | undefined> {
    return (await (this.#sizes ??= this.#readSizes())).get(id);
  }

  async #readSizes(): Promise<Map<string, number>> {
    const listing = await this.git.text(["cat-file", "--batch-check", "--buffer"], `${this.#ids.join("\n")}\n`);
    return new Map([...listing.matchAll(/^(\w+) blob (\d+)$/gm)].map(([, id = "", size]) => [id, Number(size)]));
  }

  /** Returns the blobs from this one on that fit whole in a batch. */
  async #readFrom(first: string): Promise<Map<string, Buffer>> {
    const wanted = this.#ids.slice(this.#ids.indexOf(first));
    const output = await this.git.head(["cat-file", "--batch", "--buffer"], `${wanted.join("\n")}\n`, BATCH_BYTES);
    const blobs = new Map<string, Buffer>();
    // Each is a line `ID TYPE SIZE`, the content and a line break, or else only the line `ID missing`.
    for (let at = 0, start; (start = output.indexOf("\n", at) + 1) > 0;) {
      const [id = "", type, size] = output.toString("latin1", at, start - 1).split(" ");
      const end = start + Number(size ?? -1);
      if (type === "blob" && end < output.length) blobs.set(id, output.subarray(start, end));
      at = end + 1;
    }
    return blobs;
  }
}
