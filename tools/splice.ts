// Finds and replaces text in a file's bytes. They are handled as Latin-1 strings, with one character for each byte, so
// that bytes outside a match cannot change whatever the file's encoding is.
import { withCrlf } from "./text-format.ts";

/** Byte offsets. `end` is not included. */
export interface Range {
  start: number;
  end: number;
}

const CRLF = /\r\n/g;
/** Line endings with the spaces before them, and the UTF-8 bytes of curly quotes. */
const LOOSE = /(?<![ \t])[ \t]+\r?\n|\r\n|\xe2\x80[\x98\x99\x9c\x9d]/g;

/** Returns the places that hold `text`, in which `\n` also stands for `\r\n`. For `overlapping`, see `occurrences`. */
export function findExact(file: Buffer, text: string, overlapping: boolean): Range[] {
  const source = file.toString("latin1");
  const view = text.includes("\r") ? { text: source, toSource: (offset: number) => offset } : simplify(source, CRLF);
  const needle = asBytes(text);
  return rangesOf(view, occurrences(view.text, needle, overlapping), needle.length);
}

/** Returns the places that differ from `text` only in trailing spaces or curly quotes. */
export function findLoose(file: Buffer, text: string): Range[] {
  if (!text.trim()) return [];
  const view = simplify(file.toString("latin1"), LOOSE);
  const needle = simplify(asBytes(text), LOOSE).text;
  const starts = occurrences(view.text, needle, true);
  if (starts.length) return rangesOf(view, starts, needle.length);
  // Spaces at the very end of the text are trailing ones only if the file's line ends there.
  const line = simplify(`${needle}\n`, LOOSE).text;
  return rangesOf(view, occurrences(`${view.text}\n`, line, true), line.length - 1);
}

/** Replaces the ranges, which must be in order and apart. Returns the new bytes, and where the new text is in them. */
export function splice(file: Buffer, ranges: Range[], text: string, keepEndings: boolean): [Buffer, Range[]] {
  const source = file.toString("latin1");
  const plain = asBytes(text);
  const crlf = keepEndings ? withCrlf(plain) : plain;
  const placed: Range[] = [];
  let result = "";
  let done = 0;
  let lineEnd = -1;
  for (const { start, end } of ranges) {
    // New lines end as the matched line does, or as the one before it if the file ends without a line ending.
    if (lineEnd < start) lineEnd = source.indexOf("\n", start) >>> 0;
    const endsInCrlf = source[(lineEnd < source.length ? lineEnd : source.lastIndexOf("\n")) - 1] === "\r";
    const replacement = endsInCrlf ? crlf : plain;
    result += source.slice(done, start) + replacement;
    placed.push({ start: result.length - replacement.length, end: result.length });
    done = end;
  }
  return [Buffer.from(result + source.slice(done), "latin1"), placed];
}

function asBytes(text: string): string {
  return Buffer.from(text).toString("latin1");
}

/** A simpler form of a text, in which to search. */
interface View {
  text: string;
  /** Maps an offset in `text` to one in the original. */
  toSource(offset: number): number;
}

/** Reduces each match of `pattern` to one character: a line ending to `\n`, and a curly quote to a straight one. */
function simplify(source: string, pattern: RegExp): View {
  /** For each replacement, its offset in the view and how many characters have been dropped by its end. */
  const offsets: number[] = [];
  const dropped = [0];
  const text = source.replace(pattern, (match: string, at: number) => {
    offsets.push(at - dropped.at(-1)!);
    dropped.push(dropped.at(-1)! + match.length - 1);
    return match.endsWith("\n") ? "\n" : /[\x98\x99]$/.test(match) ? "'" : '"';
  });
  const toSource = (offset: number): number => {
    let [low, high] = [0, offsets.length];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (offsets[middle]! < offset) low = middle + 1;
      else high = middle;
    }
    return offset + dropped[low]!;
  };
  return { text, toSource };
}

function rangesOf({ toSource }: View, starts: number[], length: number): Range[] {
  return starts.map((start) => ({ start: toSource(start), end: toSource(start + length) }));
}

/** Finds matches that are apart. With `overlapping`, a lone one that another overlaps, as "aa" in "aaa", is two. */
function occurrences(haystack: string, needle: string, overlapping: boolean): number[] {
  const starts: number[] = [];
  for (let at = haystack.indexOf(needle); at >= 0; at = haystack.indexOf(needle, at + needle.length)) starts.push(at);
  const second = overlapping && starts.length === 1 ? haystack.indexOf(needle, starts[0]! + 1) : -1;
  return second < 0 ? starts : [...starts, second];
}
