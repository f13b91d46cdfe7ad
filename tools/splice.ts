// Files are handled as Latin-1 strings, one character a byte, so that bytes outside a match cannot change.
function asBytes(text: string): string {
  return Buffer.from(text).toString("latin1");
}

/** Replaces `oldText`, in which `\n` also stands for `\r\n`. Throws an error that helps the model to try again. */
export function splice(file: Buffer, oldText: string, newText: string, all: boolean): { bytes: Buffer; count: number } {
  const source = file.toString("latin1");
  const literal = oldText.includes("\r");
  const haystack = literal ? source : source.replaceAll("\r\n", "\n");
  const needle = asBytes(oldText);
  const starts = occurrences(haystack, needle, all ? needle.length : 1, all ? Infinity : 6);
  if (!starts.length) {
    throw new Error(`old_string was not found, so nothing was changed. ${nearMiss(haystack, needle)}`);
  }
  if (starts.length > 1 && !all) {
    const lines = starts.map((start) => lineAt(haystack, start)).join(", ");
    throw new Error(`old_string matches more than once (lines ${lines}). Add surrounding text, or set replace_all.`);
  }

  const toSource = literal ? (offset: number) => offset : offsetMapper(source);
  const plain = asBytes(newText);
  const withCrlf = plain.replace(/\r?\n/g, "\r\n");
  const pieces: string[] = [];
  let done = 0;
  let lineEnd = -1;
  for (const start of starts) {
    const from = toSource(start);
    // New lines end as the matched line does, or the one before it if that is the unterminated last.
    if (lineEnd < from) lineEnd = source.indexOf("\n", from) >>> 0;
    const crlf = source[(lineEnd < source.length ? lineEnd : source.lastIndexOf("\n")) - 1] === "\r";
    pieces.push(source.slice(done, from), crlf && !literal ? withCrlf : plain);
    done = toSource(start + needle.length);
  }
  return { bytes: Buffer.from(pieces.join("") + source.slice(done), "latin1"), count: starts.length };
}

function occurrences(haystack: string, needle: string, stride: number, most: number): number[] {
  const starts: number[] = [];
  for (let at = haystack.indexOf(needle); at >= 0 && starts.length < most; at = haystack.indexOf(needle, at + stride)) {
    starts.push(at);
  }
  return starts;
}

/** Maps rising offsets in the text without its CRs to offsets in `source`. */
function offsetMapper(source: string): (offset: number) => number {
  let skipped = 0;
  let next = source.indexOf("\r\n");
  return (offset) => {
    for (; next >= 0 && next < offset + skipped; next = source.indexOf("\r\n", next + 2)) skipped++;
    return offset + skipped;
  };
}

function lineAt(text: string, offset: number): number {
  return text.slice(0, offset).split("\n").length;
}

function nearMiss(haystack: string, needle: string): string {
  if (haystack.includes("\0")) return "The file is binary or UTF-16, so change it with a command.";
  const wanted = needle.split("\n").map((line) => line.trim()).filter(Boolean);
  const at = wanted[0] ? haystack.indexOf(wanted[0]) : -1;
  if (at < 0) return "Read the file again, and copy the text exactly.";
  const line = lineAt(haystack, at);
  const actual = haystack.split("\n", line + Math.min(wanted.length, 20)).slice(line - 1).join("\n");
  return `Its first line is at line ${line}, where the file has:\n${Buffer.from(actual.slice(0, 4000), "latin1")}`;
}
