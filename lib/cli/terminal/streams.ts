import { isatty } from "node:tty";
import type { Env } from "../../core/host.ts";
import { StdioWriter } from "./stdio-writer.ts";

/** Removes all that a terminal would act on from the text of a model, a command or a repository. */
export function sanitize(text: string): string {
  return Bun.stripANSI(text).replace(/(?![\n\t])[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, "");
}

const COLOURS = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33, cyan: 36 };

export type Colour = keyof typeof COLOURS;

/** Standard output or standard error. */
export class Stream {
  readonly isTerminal: boolean;

  constructor(private readonly fd: 1 | 2, readonly writer: StdioWriter, private readonly env: Env) {
    this.isTerminal = isatty(fd) && env.TERM !== "dumb";
  }

  get size(): { columns: number; rows: number } {
    const { columns, rows } = this.fd === 1 ? process.stdout : process.stderr;
    return { columns: columns || 80, rows: rows || 24 };
  }

  paint(colour: Colour, text: string): string {
    return this.isTerminal && !this.env.NO_COLOR && text ? `\x1b[${COLOURS[colour]}m${text}\x1b[0m` : text;
  }

  /** Writes the text as it is. */
  write(text: string): void {
    if (text) this.writer.write(Buffer.from(text));
  }

  /** Writes untrusted text. A pipe gets it unchanged, and a terminal gets it sanitized. */
  writeForeign(text: string): void {
    this.write(isatty(this.fd) ? sanitize(text) : text);
  }

  line(text = ""): void {
    this.write(`${text}\n`);
  }

  json(value: unknown): void {
    // JSON escapes the other control codes itself.
    this.line(JSON.stringify(value).replace(/[\x7f-\x9f]/g, (char) => `\\u00${char.charCodeAt(0).toString(16)}`));
  }
}

export interface Terminal {
  out: Stream;
  err: Stream;
}

export function openTerminal(env: Env): Terminal {
  const [out, err] = [new StdioWriter(1), new StdioWriter(2)];
  // With 2>&1, progress must not land in the middle of an answer that is waiting for its reader.
  const shared = out.pipeId !== undefined && out.pipeId === err.pipeId;
  return { out: new Stream(1, out, env), err: new Stream(2, shared ? out : err, env) };
}

/** Aligns rows in columns. Cells may hold colour codes. */
export function columns(rows: string[][]): string[] {
  const widths: number[] = [];
  for (const row of rows) row.forEach((cell, at) => widths[at] = Math.max(widths[at] ?? 0, Bun.stringWidth(cell)));
  return rows.map((row) =>
    row.map((cell, at) => cell + " ".repeat(widths[at]! - Bun.stringWidth(cell))).join("  ").trimEnd()
  );
}
