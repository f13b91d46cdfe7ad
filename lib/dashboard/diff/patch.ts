// Turns git's patch into files and numbered lines, and finds the words that changed within a line.
import { diffWordsWithSpace, parsePatch, type StructuredPatch, type StructuredPatchHunk } from "diff";
import { attempt } from "../../util/errors.ts";

const MAX_COMPARED_CHARS = 1000;
const MAX_WORD_EDITS = 60;
/** If less of a line than this share stays, it was rewritten, and marking its words would only add noise. */
const MIN_SHARE_KEPT = 0.3;

export interface Line {
  /** A `gap` stands for unchanged lines that the patch leaves out, and a `note` is git's remark on the line before. */
  kind: "added" | "removed" | "context" | "gap" | "note";
  text: string;
  oldNumber?: number;
  newNumber?: number;
  /** The text of the line that this one replaces, or is replaced by. */
  counterpart?: string;
}

export interface FileDiff {
  path: string;
  /** What happened to the file besides its lines, such as "new" or "renamed from a.txt". */
  notes: string[];
  added: number;
  removed: number;
  lines: Line[];
}

/** Returns each file of a patch. A part that is no patch, such as why there is none, stays a string. */
export function readPatch(patch: string): (FileDiff | string)[] {
  return patch.split(/(?<=\n)(?=diff --git )/).filter(Boolean).map((section) => {
    const [file] = attempt(() => parsePatch(section)) ?? [];
    return file?.isGit ? readFile(file) : section;
  });
}

function readFile(file: StructuredPatch): FileDiff {
  const [oldPath, newPath] = [file.oldFileName, file.newFileName].map((name) => name?.slice("a/".length) ?? "");
  const lines = file.hunks.flatMap((hunk, at) => readHunk(hunk, file.hunks[at - 1]));
  const notes = [
    file.isCreate && "new",
    file.isDelete && "deleted",
    file.isRename && `renamed from ${oldPath}`,
    file.isBinary && "binary",
    describeMode(file),
  ];
  return {
    path: (file.isDelete ? oldPath : newPath)!,
    notes: notes.filter((note) => typeof note === "string"),
    added: lines.filter(({ kind }) => kind === "added").length,
    removed: lines.filter(({ kind }) => kind === "removed").length,
    lines,
  };
}

function describeMode({ newMode, isCreate }: StructuredPatch): string | undefined {
  if (newMode === "100644") return isCreate ? undefined : "no longer executable";
  return { 100755: "executable", 120000: "symbolic link", 160000: "submodule" }[Number(newMode)];
}

function readHunk(hunk: StructuredPatchHunk, previous?: StructuredPatchHunk): Line[] {
  let { oldStart: oldNumber, newStart: newNumber } = hunk;
  const skipped = oldNumber - (previous ? previous.oldStart + previous.oldLines : 1);
  const lines = hunk.lines.map((line): Line => {
    const text = line.slice(1);
    if (line[0] === "+") return { kind: "added", text, newNumber: newNumber++ };
    if (line[0] === "-") return { kind: "removed", text, oldNumber: oldNumber++ };
    if (line[0] === "\\") return { kind: "note", text: text.trim() };
    return { kind: "context", text, oldNumber: oldNumber++, newNumber: newNumber++ };
  });
  pairLines(lines);
  return skipped > 0 ? [{ kind: "gap", text: `${skipped} unchanged line${skipped > 1 ? "s" : ""}` }, ...lines] : lines;
}

/** Pairs the removed lines of each block with its added lines, in order. */
function pairLines(lines: Line[]): void {
  let removed: Line[] = [];
  let paired = 0;
  for (const line of lines) {
    if (line.kind === "context") [removed, paired] = [[], 0];
    if (line.kind === "removed") removed.push(line);
    const old = line.kind === "added" && removed[paired++];
    if (old) [old.counterpart, line.counterpart] = [line.text, old.text];
  }
}

/** Returns the added and removed lines of a patch's files, by their `keyOf`. */
export function changedLinesOf(parts: (FileDiff | string)[]): Map<string, Line> {
  const lines = parts.flatMap((part) => typeof part === "string" ? [] : part.lines.filter(isChanged));
  return new Map(lines.map((line) => [keyOf(line), line]));
}

export function isChanged({ kind }: Line): boolean {
  return kind === "added" || kind === "removed";
}

export function keyOf({ kind, text }: Line): string {
  return `${kind} ${text}`;
}

/** Splits a line into the pieces that it shares with its counterpart and those that changed. */
export function wordsOf({ kind, text, counterpart }: Line): { text: string; changed: boolean }[] {
  const whole = [{ text, changed: false }];
  if (counterpart === undefined || text.length + counterpart.length > MAX_COMPARED_CHARS) return whole;
  const [before, after] = kind === "added" ? [counterpart, text] : [text, counterpart];
  const parts = diffWordsWithSpace(before, after, { maxEditLength: MAX_WORD_EDITS }) ?? [];
  const kept = parts.filter(({ added, removed }) => !added && !removed).map(({ value }) => value).join("");
  if (!parts.length || kept.length < Math.min(before.length, after.length) * MIN_SHARE_KEPT) return whole;
  const own = parts.filter((part) => !(kind === "added" ? part.removed : part.added));
  const pieces: typeof whole = [];
  for (const [at, { value, added, removed }] of own.entries()) {
    const last = pieces.at(-1);
    // One character between two changes joins them, so that "1.8.2" is one mark and not three.
    const joins = value.length === 1 && last?.changed && (own[at + 1]?.added || own[at + 1]?.removed);
    const changed = Boolean(added || removed || joins);
    if (last?.changed === changed) last.text += value;
    else pieces.push({ text: value, changed });
  }
  return pieces;
}
