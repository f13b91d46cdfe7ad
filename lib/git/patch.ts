// Reads git's patches, and shortens those that are too long to send.
import { parsePatch, type StructuredPatch } from "diff";
import type { ShownPatch } from "../core/protocol/diff.ts";

const MAX_SHOWN_CHARS = 2_000_000;

export interface Hunk {
  removed: string[];
  added: string[];
}

export interface PatchedFile {
  path: string;
  oldPath: string;
  header: StructuredPatch;
  /** The id of its new content, as far as the patch gives it. */
  blob?: string;
  hunks: Hunk[];
}

export function splitPatch(patch: string): string[] {
  return patch.split(/(?<=^|\n)(?=diff --git )/).filter(Boolean);
}

/** Reads one file's part of a patch. With `latin1` its lines keep every byte distinct, and its paths are still UTF-8. */
export function readPatchedFile(section: string, encoding: "utf8" | "latin1" = "utf8"): PatchedFile {
  const [head = "", ...hunks] = section.split(/\n(?=@@ )/);
  const [header] = parsePatch(Buffer.from(head, encoding).toString()) as [StructuredPatch];
  const [oldPath = "", path = ""] = [header.oldFileName, header.isDelete ? header.oldFileName : header.newFileName]
    .map((name) => name?.slice("a/".length));
  return { path, oldPath, header, blob: /\nindex \w+\.\.(\w+)/.exec(head)?.[1], hunks: hunks.map(readHunk) };
}

function readHunk(hunk: string): Hunk {
  const lines = hunk.split("\n");
  const withSign = (sign: string): string[] => lines.filter((line) => line[0] === sign).map((line) => line.slice(1));
  return { removed: withSign("-"), added: withSign("+") };
}

export function countLines(hunks: Hunk[]): { added: number; removed: number } {
  return {
    added: hunks.reduce((sum, { added }) => sum + added.length, 0),
    removed: hunks.reduce((sum, { removed }) => sum + removed.length, 0),
  };
}

/** Omits the largest files until the patch fits, so that a generated file cannot push a small edit out of sight. */
export function showPatch(patch: string, limit = MAX_SHOWN_CHARS): ShownPatch {
  const sections = splitPatch(patch);
  const files = sections.filter((section) => section.startsWith("diff --git "))
    .map((section) => ({ section, ...readPatchedFile(section) }));
  let excess = patch.length - limit;
  const omitted = new Set<string>();
  for (const { section } of files.toSorted((a, b) => b.section.length - a.section.length)) {
    if (excess <= 0) break;
    omitted.add(section);
    excess -= section.length;
  }
  return {
    diff: sections.filter((section) => !omitted.has(section)).join(""),
    totals: { files: files.length, ...countLines(files.flatMap(({ hunks }) => hunks)) },
    omitted: files.filter(({ section }) => omitted.has(section))
      .map(({ path, hunks }) => ({ path, ...countLines(hunks) })),
  };
}
