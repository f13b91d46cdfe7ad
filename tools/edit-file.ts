import * as z from "zod";
import { writeRealFile } from "../lib/system/real-files.ts";
import { decodeText } from "../lib/util/decode.ts";
import { plural } from "../lib/util/text.ts";
import { closestMatch } from "./closest-match.ts";
import { defineTool } from "./define.ts";
import { excerpt, linesOf, type Span } from "./excerpt.ts";
import { readForModel } from "./file-access.ts";
import { findExact, findLoose, type Range, splice } from "./splice.ts";
import { encodeText, formatOf } from "./text-format.ts";

/** How many matches a result or an error locates. */
const MAX_PLACES = 10;

export const editFile = defineTool({
  name: "edit_file",
  description: "Replace exact text in a file. old_string must match once, whitespace included, without line numbers.",
  effect: "write",
  input: () =>
    z.object({
      path: z.string().min(1),
      old_string: z.string().min(1, "Must not be empty. To create a file use write_file"),
      new_string: z.string(),
      replace_all: z.boolean().optional(),
    }),
  declare: ({ path, old_string, new_string }) => ({ writes: path, edit: { before: old_string, after: new_string } }),
  run({ path, old_string, new_string, replace_all = false }, { realPath }) {
    if (old_string === new_string) throw new Error("old_string and new_string are the same, so nothing was changed.");
    const { file, encode } = openForEditing(path, realPath, old_string + new_string);
    const exact = findExact(file, old_string, !replace_all);
    const matches = exact.length ? exact : findLoose(file, old_string);
    if (!matches.length) throw notFound(file, old_string, new_string);
    if (matches.length > 1 && !(replace_all && exact.length)) throw ambiguous(file, matches, !exact.length);

    // An old_string with a CR speaks of line endings, so new_string is then taken as it is.
    const [edited, placed] = splice(file, matches, new_string, !old_string.includes("\r"));
    writeRealFile(realPath, encode(edited));
    const how = exact.length ? "" : ", where the match differed in trailing spaces or curly quotes";
    const changed = excerpt(linesOf(decodeText(edited)), spansOf(edited, placed), 2);
    return { text: `Made ${plural(matches.length, "replacement")} in ${path}${how}:\n${changed}` };
  },
});

/** Returns the bytes to edit, and a function that turns them back into the file's. Throws if `text` would damage it. */
function openForEditing(path: string, real: string, text: string): { file: Buffer; encode(file: Buffer): Buffer } {
  const bytes = readForModel(path, real);
  const format = formatOf(bytes);
  if (!format) throw new Error(`${path} is a binary file. Change it with a command.`);
  if (format.encoding === "other" && /\P{ASCII}/u.test(text)) {
    throw new Error(
      `Nothing was changed: ${path} is not UTF-8, so old_string and new_string must be ASCII. ` +
        "Edit around the other characters, or use a command that knows the file's encoding.",
    );
  }
  if (!format.encoding.startsWith("utf-16")) return { file: bytes, encode: (file) => file };

  const file = Buffer.from(decodeText(bytes));
  const encode = (file: Buffer): Buffer => encodeText(file.toString(), format);
  if (!encode(file).equals(bytes)) throw new Error(`${path} is not valid UTF-16. Change it with a command.`);
  return { file, encode };
}

function notFound(file: Buffer, wanted: string, replacement: string): Error {
  const lines = linesOf(decodeText(file));
  const closest = closestMatch(lines, wanted);
  const near = closest ? lines.slice(closest.first, closest.last + 1).join("\n") : "";
  const hint = closest
    ? `${likelyCause(near, wanted, replacement)}The closest text is:\n${excerpt(lines, [closest], 1)}`
    : "Nothing in the file is like it. Read the file again, and copy the text exactly.";
  return new Error(`old_string was not found, so nothing was changed. ${hint}`);
}

/** Names a cause of a miss that is hard to see in the closest text, if there is one. */
function likelyCause(near: string, wanted: string, replacement: string): string {
  const squeeze = (text: string): string => text.replace(/\s+/g, "");
  if (squeeze(near).includes(squeeze(wanted))) {
    return `It differs only in whitespace${/^\t/m.test(near) ? ", and the file is indented with tabs" : ""}. `;
  }
  if (/^\s*\d+\t/.test(wanted)) return "Leave out the line numbers that read_file adds. ";
  // A short new_string, or one that is part of old_string, could be there by chance.
  const isDistinct = replacement.length * 2 > wanted.length && !wanted.includes(replacement.trim());
  return isDistinct && near.includes(replacement.trim()) ? "new_string is there already. " : "";
}

function ambiguous(file: Buffer, matches: Range[], loose: boolean): Error {
  const lines = spansOf(file, matches).map(({ first }) => first + 1).join(", ");
  const where = `${matches.length} times (lines ${lines}${matches.length > MAX_PLACES ? ", …" : ""})`;
  return new Error(
    loose
      ? `old_string matches only if trailing spaces and curly quotes are ignored, and then ${where}. Copy it exactly.`
      : `old_string matches ${where}, so nothing was changed. Add surrounding text, or set replace_all.`,
  );
}

/** Returns the lines of the first few ranges. */
function spansOf(file: Buffer, ranges: Range[]): Span[] {
  let line = 0;
  let lineStart = 0;
  return ranges.slice(0, MAX_PLACES).map(({ start, end }) => {
    for (let at; (at = file.indexOf("\n", lineStart)) >= 0 && at < start; lineStart = at + 1) line++;
    const length = file.toString("latin1", start, end - 1).split("\n").length;
    return { first: line, last: line + length - 1, column: file.toString("utf8", lineStart, start).length };
  });
}
