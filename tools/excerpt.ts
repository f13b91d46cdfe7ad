// Shows parts of a file to the model, in few characters however long its lines are.

const MAX_LINE_CHARS = 400;
const MAX_LINES = 40;

/** Returns the line or, if it is long, a window of it that holds the character at `column`. */
export function windowAround(line: string, column = 0): string {
  if (line.length <= MAX_LINE_CHARS) return line;
  const start = Math.max(0, Math.min(column - MAX_LINE_CHARS / 4, line.length - MAX_LINE_CHARS));
  const end = start + MAX_LINE_CHARS;
  return `${start ? "[…]" : ""}${line.slice(start, end).toWellFormed()}${end < line.length ? "[…]" : ""}`;
}

export interface Span {
  /** Line indexes, from 0. Both are included. */
  first: number;
  last: number;
  /** Where on the first line the span begins. */
  column?: number;
}

/** Numbers the lines of these spans as `read_file` does, with `margin` lines around each. The spans must be in order. */
export function excerpt(lines: string[], spans: Span[], margin: number): string {
  const shown: string[] = [];
  let next = 0;
  for (const { first, last, column } of spans) {
    const from = Math.max(next, first - margin);
    if (shown.length && from > next) shown.push("…");
    for (next = from; next <= Math.min(last + margin, lines.length - 1); next++) {
      if (shown.length >= MAX_LINES) return [...shown, `[More from line ${next + 1} on.]`].join("\n");
      shown.push(`${next + 1}\t${windowAround(lines[next]!, next === first ? column : 0)}`);
    }
  }
  return shown.join("\n");
}

/** Splits text into lines without their endings. A last line ending starts no further line. */
export function linesOf(text: string): string[] {
  return text.replace(/\r?\n$/, "").split(/\r?\n/);
}
