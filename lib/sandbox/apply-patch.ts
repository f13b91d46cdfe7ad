// The `apply_patch` that commands find on their PATH. It runs as one of them, so the sandbox confines it like any other.
import { isUtf8 } from "node:buffer";
import { lstatSync, rmSync } from "node:fs";
import { resolve } from "node:path";
import { REDACTED } from "../core/secrets.ts";
import { readRegularFile, writeFile } from "../system/files.ts";
import { statOf } from "../system/paths.ts";
import { messageOf } from "../util/errors.ts";
import { type FilePatch, type Hunk, parsePatch } from "./patch-format.ts";

const MAX_FILE_BYTES = 64 * 1024 * 1024;
const BOM = "\uFEFF";

/** Ways to compare lines, strictest first. Models often get spaces and typographic marks wrong. */
const COMPARISONS: ((line: string) => string)[] = [
  (line) => line.replace(/\r?\n$/, ""),
  (line) => line.trimEnd(),
  (line) => line.trim(),
  (line) => line.trim().replace(/[‘’]/g, "'").replace(/[“”]/g, '"').replace(/[‐-―−]/g, "-").replace(/\s/g, " "),
];

/** What a path is to hold, or undefined if it is to be deleted. */
type Content = { bytes: Buffer; mode?: number } | undefined;

/** Applies a patch, and returns a line for each file. No file changes unless every part of the patch fits. */
export function applyPatch(text: string, cwd: string): string {
  const planned = new Map<string, Content>();
  const patches = explained("Nothing was changed.", () => {
    const patches = parsePatch(text);
    for (const patch of patches) plan(patch, cwd, planned);
    return patches;
  });
  const done: string[] = [];
  // Deletions come last, so that a move which fails halfway loses nothing.
  for (const [path, content] of [...planned].sort(([, a], [, b]) => Number(!a) - Number(!b))) {
    const sofar = done.length ? `Only these were changed: ${done.join(", ")}.` : "Nothing was changed.";
    explained(sofar, () => content ? writeFile(path, content.bytes, content.mode) : rmSync(path, { force: true }));
    done.push(path);
  }
  const summary = patches.map(({ action, path, moveTo }) =>
    `${action === "Update" ? "M" : action[0]} ${moveTo ?? path}`
  );
  return ["The patch was applied.", ...summary].join("\n");
}

function explained<T>(outcome: string, action: () => T): T {
  try {
    return action();
  } catch (error) {
    throw new Error(`${messageOf(error)}\n${outcome}`);
  }
}

/** Works out one file's new content. A later part of the patch sees what the earlier parts planned. */
function plan({ action, path: name, moveTo, hunks }: FilePatch, cwd: string, planned: Map<string, Content>): void {
  const path = resolve(cwd, name);
  const exists = (file: string): boolean =>
    planned.has(file) ? planned.get(file) !== undefined : lstatSync(file, { throwIfNoEntry: false }) !== undefined;
  const added = hunks.flatMap(({ lines }) => lines.filter(({ sign }) => sign === "+" || action === "Add"))
    .map(({ text }) => `${text}\n`).join("");
  if (added.includes(REDACTED)) {
    throw new Error(`${REDACTED} stands for a secret, and writing it would destroy that secret.`);
  }
  if (statOf(path)?.isDirectory()) throw new Error(`${name} is a directory.`);
  if (action === "Add") return void planned.set(path, { bytes: Buffer.from(added) });
  if (!exists(path)) throw new Error(`${name} does not exist.`);
  if (action === "Delete") return void planned.set(path, undefined);

  const { bytes, mode = statOf(path)?.mode } = planned.get(path) ?? { bytes: readRegularFile(path, MAX_FILE_BYTES) };
  // Latin-1 gives every byte back as it was, whatever the file's real encoding is.
  const encoding = isUtf8(bytes) ? "utf8" : "latin1";
  if (encoding === "latin1" && /\P{ASCII}/u.test(added)) {
    throw new Error(`${name} is not UTF-8, so only ASCII can be added.`);
  }
  if (hunks.length && bytes.includes(0)) throw new Error(`${name} is a binary or UTF-16 file.`);
  const target = resolve(cwd, moveTo ?? name);
  if (target !== path && exists(target)) throw new Error(`${name} cannot be moved to ${moveTo}, which exists.`);
  planned.set(path, undefined);
  const updated = hunks.length ? Buffer.from(update(name, bytes.toString(encoding), hunks), encoding) : bytes;
  planned.set(target, { bytes: updated, mode });
}

/** Applies hunks in order. Untouched lines keep their bytes, and new lines take the file's own line ending. */
function update(name: string, content: string, hunks: Hunk[]): string {
  const bom = content.startsWith(BOM) ? BOM : "";
  const newline = /\r?\n/.exec(content)?.[0] ?? "\n";
  const lacksNewline = content !== bom && !content.endsWith("\n");
  const lines = (content.slice(bom.length) + (lacksNewline ? newline : "")).match(/[^\n]*\n/g) ?? [];
  const find = lineFinder(lines);
  const pieces: string[] = [];
  let next = 0;
  for (const hunk of hunks) {
    const { start, changes } = locate(name, find, lines.length, next, hunk);
    pieces.push(lines.slice(next, start).join(""));
    next = start;
    for (const { sign, text } of changes) {
      if (sign !== "-") pieces.push(sign === "+" ? text + newline : lines[next]!);
      if (sign !== "+") next++;
    }
  }
  const result = bom + pieces.join("") + lines.slice(next).join("");
  return lacksNewline ? result.replace(/\r?\n$/, "") : result;
}

/** Returns the index at which some lines first occur from `from` on, or -1. */
type Find = (wanted: string[], from: number) => number;

function lineFinder(lines: string[]): Find {
  const versions: string[][] = [];
  return (wanted, from) => {
    for (const [level, normalise] of COMPARISONS.entries()) {
      const haystack = versions[level] ??= lines.map(normalise);
      const needle = wanted.map(normalise);
      for (let at = from; at + needle.length <= haystack.length; at++) {
        if (needle.every((line, offset) => line === haystack[at + offset])) return at;
      }
    }
    return -1;
  };
}

function locate(
  name: string,
  find: Find,
  length: number,
  from: number,
  { anchors, lines, atEnd }: Hunk,
): { start: number; changes: Hunk["lines"] } {
  const first = from;
  for (const anchor of anchors) {
    from = find([anchor], from) + 1;
    if (!from) throw new Error(`${name} has no line "${anchor}" after the earlier changes.`);
  }
  // A blank line at the end of a hunk may only be there to set it apart from the next.
  const lastMeant = lines.findLastIndex(({ sign, text }) => sign !== " " || text);
  for (const changes of [lines, lines.slice(0, lastMeant + 1)]) {
    const old = changes.filter(({ sign }) => sign !== "+").map(({ text }) => text);
    if (!old.length) return { start: anchors.length && !atEnd ? from : length, changes };
    // The line after @@ is often repeated as the first line of context.
    for (const earliest of new Set([from, Math.max(first, from - 1)])) {
      const start = find(old, atEnd ? Math.max(earliest, length - old.length) : earliest);
      if (start >= 0) return { start, changes };
    }
  }
  const expected = lines.filter(({ sign }) => sign !== "+").map(({ text }) => text).join("\n");
  throw new Error(`${name} does not have these lines, in this order and after the earlier changes:\n${expected}`);
}
