import { appendFileSync, mkdirSync } from "node:fs";
import { dirname } from "node:path";
import { MAX_SPILL_BYTES } from "../core/tool.ts";

const KEPT_BYTES = 64 * 1024;

/** A command's output, in bounded memory: its head and tail, with the whole in a file once it grows long. */
export class Output {
  #head = Buffer.alloc(0);
  #tail = Buffer.alloc(0);
  #size = 0;
  #stored = 0;
  #diskFailed = false;

  /** With `alwaysStore`, the file is written from the first byte, for others to follow. */
  constructor(private readonly file: string, private readonly alwaysStore = false) {
    if (alwaysStore) this.#store(this.#head);
  }

  get text(): string {
    const omitted = this.#size > this.#head.length + this.#tail.length;
    const parts = omitted ? [this.#head, Buffer.from("\n…\n"), this.#tail] : [this.#head, this.#tail];
    return Buffer.concat(parts).toString();
  }

  get wholeAt(): string | undefined {
    return this.#stored && !this.#diskFailed ? this.file : undefined;
  }

  add(chunk: Uint8Array): void {
    if (this.alwaysStore || this.#stored) this.#store(chunk);
    else if (this.#size + chunk.length > KEPT_BYTES) this.#store(Buffer.concat([this.#head, chunk]));
    this.#size += chunk.length;
    const room = KEPT_BYTES - this.#head.length;
    if (room > 0) this.#head = Buffer.concat([this.#head, chunk.subarray(0, room)]);
    if (chunk.length > room) this.#tail = Buffer.concat([this.#tail, chunk.subarray(room)]).subarray(-KEPT_BYTES);
  }

  #store(bytes: Uint8Array): void {
    if (this.#stored >= MAX_SPILL_BYTES || this.#diskFailed) return;
    try {
      if (!this.#stored) mkdirSync(dirname(this.file), { recursive: true });
      appendFileSync(this.file, bytes.subarray(0, MAX_SPILL_BYTES - this.#stored));
      this.#stored += bytes.length;
    } catch {
      // The head and tail still reach the model; the run's own log reports a failing disk.
      this.#diskFailed = true;
    }
  }
}
