import type { OutputFile } from "./output-files.ts";

const KEPT_CHARS = 64 * 1024;

/** Collects a command's output in bounded memory. It keeps the head and tail, and the whole in a file once that is long. */
export class Output {
  readonly #decoder = new TextDecoder("utf-8", { ignoreBOM: true });
  #head = "";
  #tail = "";
  #isCut = false;
  #isStored = false;
  #diskFailed = false;

  /** With `alwaysStore`, the file is written from the first byte, so that it can be read while the command runs. */
  constructor(private readonly file: OutputFile, alwaysStore = false) {
    if (alwaysStore) this.#store("");
  }

  /** The output as a terminal would finally show it, without colours. */
  get text(): string {
    return lastFrames(Bun.stripANSI(this.#head + (this.#isCut ? "\n…\n" : "") + this.#tail));
  }

  get isLong(): boolean {
    return this.#tail !== "";
  }

  get wholeAt(): string | undefined {
    return this.#isStored && !this.#diskFailed ? this.file.path : undefined;
  }

  add(chunk: Uint8Array): void {
    this.#addText(this.#decoder.decode(chunk, { stream: true }));
  }

  /** Adds what was held back, and `note` on a line of its own. */
  end(note = ""): void {
    const last = this.#tail || this.#head;
    this.#addText(this.#decoder.decode() + (note && last && !last.endsWith("\n") ? "\n" : "") + note);
    if (this.#isStored) this.#store("", true);
  }

  #addText(text: string): void {
    if (this.#isStored) this.#store(text);
    if (this.#tail) return this.#addToTail(text);
    this.#head += text;
    if (this.#head.length <= KEPT_CHARS) return;
    // A progress line can be redrawn for megabytes, and that alone should not make the output long.
    const redrawn = lastFrames(this.#head);
    if (redrawn.length < KEPT_CHARS / 2) return void (this.#head = redrawn);
    if (!this.#isStored) this.#store(this.#head);
    this.#addToTail(this.#head.slice(KEPT_CHARS));
    this.#head = this.#head.slice(0, KEPT_CHARS);
  }

  #addToTail(text: string): void {
    this.#isCut ||= this.#tail.length + text.length > KEPT_CHARS;
    this.#tail = (this.#tail + text).slice(-KEPT_CHARS);
  }

  #store(text: string, isLast = false): void {
    this.#isStored = true;
    try {
      if (!this.#diskFailed) this.file.append(text, isLast);
    } catch {
      // The head and tail still reach the model, and the run's own log reports a failing disk.
      this.#diskFailed = true;
    }
  }
}

/** Keeps of each line only its last frame. A `\r` that ends a line starts no frame, so CRLF text stays as it is. */
function lastFrames(text: string): string {
  if (!text.includes("\r")) return text;
  return text.split("\n").map((line) => line.slice(line.trimEnd().lastIndexOf("\r") + 1)).join("\n");
}
