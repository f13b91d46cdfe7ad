import { createInterface, emitKeypressEvents, type Interface, type Key } from "node:readline";
import { PassThrough } from "node:stream";
import { isatty } from "node:tty";
import { readDocument, writeFile } from "../../system/files.ts";
import { attempt } from "../../util/errors.ts";
import { Notifier } from "../../util/waiting.ts";
import type { Stream } from "./streams.ts";

const HISTORY_SIZE = 500;
const BRACKETED_PASTE = { on: "\x1b[?2004h", off: "\x1b[?2004l" };
/** Stands for a pasted line break, so that a paste is edited and remembered as one line. */
const LINE_BREAK = "⏎";

/** Reads messages from a terminal, with editing and history, or from piped lines. Pasted lines are one message. */
export class LineInput {
  /** Called for Ctrl-C on a terminal. Unless it returns true, the line is cleared. */
  onInterrupt: () => boolean = () => false;
  /** The words that Tab completes at the start of a line. */
  completions: () => string[] = () => [];
  readonly #reader: Interface;
  readonly #interactive: boolean;
  readonly #messages: string[] = [];
  readonly #changed = new Notifier();
  /** Keys that were typed ahead. They wait for the prompt, or they would be echoed into a streaming answer. */
  readonly #typed: [text: string | undefined, key?: Key][] = [];
  #paste?: string;
  #prompting = false;
  #closed = false;

  constructor(private readonly screen: Stream, historyFile: string) {
    this.#interactive = isatty(0) && screen.isTerminal;
    this.#reader = this.#interactive
      ? this.#openEditor(historyFile)
      : createInterface({ input: process.stdin, terminal: false, crlfDelay: Infinity });
    this.#reader.on("line", (line) => {
      this.#messages.push((this.#interactive ? line.replaceAll(LINE_BREAK, "\n") : line).trim());
      this.#prompting = false;
      this.#changed.notify();
    });
    this.#reader.on("close", () => {
      if (this.#prompting) screen.line();
      this.#prompting = false;
      this.#closed = true;
      this.#changed.notify();
    });
  }

  /** Returns the next message, or undefined at the end of the input. */
  async next(signal: AbortSignal): Promise<string | undefined> {
    if (this.#interactive && !this.#closed) {
      this.#prompting = true;
      this.#reader.prompt();
      this.#feedEditor();
    }
    while (!this.#messages.length && !this.#closed) await this.#changed.wait(signal);
    return this.#messages.shift();
  }

  close(): void {
    this.#reader.close();
    if (!this.#interactive) return;
    this.screen.write(BRACKETED_PASTE.off);
    attempt(() => process.stdin.setRawMode(false).pause());
  }

  #openEditor(historyFile: string): Interface {
    const editor = createInterface({
      input: new PassThrough(),
      output: process.stderr,
      terminal: true,
      history: attempt(() => readDocument(historyFile).split("\n").filter(Boolean)),
      historySize: HISTORY_SIZE,
      completer: (line: string) => [this.completions().filter((word) => line && word.startsWith(line)), line],
    });
    editor.on("history", (lines: string[]) => attempt(() => writeFile(historyFile, lines.join("\n"), 0o600)));
    editor.on("SIGTSTP", () => this.#suspend());
    emitKeypressEvents(process.stdin);
    process.stdin.setRawMode(true);
    process.stdin.on("keypress", (text, key) => this.#onKey(text, key)).on("end", () => editor.close());
    this.screen.write(BRACKETED_PASTE.on);
    return editor;
  }

  #onKey(text: string | undefined, key: Key): void {
    if (key.ctrl && key.name === "c") return this.#interrupt();
    if (key.name === "paste-start") this.#paste = "";
    else if (this.#paste === undefined) this.#typed.push([text, key]);
    else if (key.name !== "paste-end") this.#paste += text ?? "";
    else {
      this.#typed.push([this.#paste.replace(/\r\n?|\n/g, LINE_BREAK)]);
      this.#paste = undefined;
    }
    this.#feedEditor();
  }

  #feedEditor(): void {
    while (this.#prompting && this.#typed.length) {
      const [text, key] = this.#typed.shift()!;
      this.#reader.write(text, key!);
    }
  }

  #interrupt(): void {
    this.#typed.length = 0;
    this.#paste = undefined;
    if (this.onInterrupt() || !this.#prompting) return;
    if (!this.#reader.line) this.screen.line("(:q or Ctrl-D leaves)");
    this.#reader.write(null, { ctrl: true, name: "e" });
    this.#reader.write(null, { ctrl: true, name: "u" });
  }

  /** Handles Ctrl-Z. It restores the terminal for the shell, and sets it up again when helix is continued. */
  #suspend(): void {
    this.screen.write(BRACKETED_PASTE.off);
    process.stdin.setRawMode(false);
    process.kill(process.pid, "SIGTSTP");
    process.stdin.setRawMode(true);
    this.screen.write(BRACKETED_PASTE.on);
    this.#reader.prompt(true);
  }
}
