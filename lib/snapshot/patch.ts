// Writes the change to one file as git would, so that `git apply` takes it.
import { structuredPatch, type StructuredPatchHunk } from "diff";
import { raw } from "./disk.ts";

/** Past this, the whole file is shown as replaced, since the smallest difference can take minutes to find. */
const DIFF_TIMEOUT_MS = 2000;

export interface Side {
  /** As git writes it, such as `100644`. */
  mode: string;
  /** One character for each byte. Unset for a file that is not shown as text. */
  text?: string;
}

export interface FilePatch {
  patch: Buffer;
  /** Null if the file is not shown as text. */
  added: number | null;
  removed: number | null;
}

/** A side is unset where there was no file. `isSameContent` is for a change of mode alone. */
export function patchOf(
  path: string,
  before: Side | undefined,
  after: Side | undefined,
  isSameContent: boolean,
): FilePatch {
  const [a, b] = [quoted(`a/${path.replace(/^\//, "")}`), quoted(`b/${path.replace(/^\//, "")}`)];
  const lines = [`diff --git ${a} ${b}`];
  if (!before) lines.push(`new file mode ${after?.mode}`);
  if (!after) lines.push(`deleted file mode ${before?.mode}`);
  if (before && after && before.mode !== after.mode) lines.push(`old mode ${before.mode}`, `new mode ${after.mode}`);
  const finish = (body: string[], added: number | null, removed: number | null): FilePatch => ({
    patch: Buffer.from(`${[...lines, ...body].join("\n")}\n`, "latin1"),
    added,
    removed,
  });
  if (isSameContent) return finish([], 0, 0);

  const [from, to] = [before ? a : "/dev/null", after ? b : "/dev/null"];
  const [old, text] = [before ? before.text : "", after ? after.text : ""];
  if (old === undefined || text === undefined) return finish([`Binary files ${from} and ${to} differ`], null, null);
  const hunks = hunksOf(old, text);
  const count = (sign: string): number => hunks.filter((line) => line[0] === sign).length;
  // The tab shows where a name with spaces ends.
  const names = [`--- ${from}`, `+++ ${to}`].map((line) => line.slice(4).includes(" ") ? `${line}\t` : line);
  return finish(hunks.length ? [...names, ...hunks] : [], count("+"), count("-"));
}

function hunksOf(old: string, text: string): string[] {
  const options = { context: 3, timeout: DIFF_TIMEOUT_MS };
  const found = old && text ? structuredPatch("", "", old, text, "", "", options)?.hunks : undefined;
  return (found ?? replacement(old, text)).flatMap(({ oldStart, oldLines, newStart, newLines, lines }) => [
    `@@ -${oldStart - Number(!oldLines)},${oldLines} +${newStart - Number(!newLines)},${newLines} @@`,
    ...lines,
  ]);
}

function replacement(old: string, text: string): StructuredPatchHunk[] {
  const [oldLines = [], newLines = []] = [old, text].map((side) => side.match(/[^\n]*\n|[^\n]+/g) ?? []);
  const marked = (sign: string, lines: string[]): string[] =>
    lines.flatMap((line) =>
      line.endsWith("\n") ? [sign + line.slice(0, -1)] : [sign + line, "\\ No newline at end of file"]
    );
  const lines = [...marked("-", oldLines), ...marked("+", newLines)];
  return lines.length
    ? [{ oldStart: 1, oldLines: oldLines.length, newStart: 1, newLines: newLines.length, lines }]
    : [];
}

/** Quotes a name as git does, if it has a control character, a quote, a backslash or a byte that is not UTF-8. */
function quoted(name: string): string {
  const bytes = Buffer.from(raw(name)).toString("latin1");
  if (!/[\p{C}"\\]/u.test(name)) return bytes;
  return `"${bytes.replace(/[^ !#-[\]-~]/g, (byte) => `\\${byte.charCodeAt(0).toString(8).padStart(3, "0")}`)}"`;
}
