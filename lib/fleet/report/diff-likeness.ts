// Decides when two patches are the same change: they may differ in the job's name, in versions and in their context.
// Whatever is passed over here is listed with the group, so that nothing is hidden. It is pure.
import { relative } from "node:path";
import { countLines, type Hunk, type PatchedFile } from "../../git/patch.ts";
import type { Variation } from "../protocol/diff-group.ts";

export const NAME = "{{name}}";
const ORDINARY_MODE = "100644";
/** A longer change is compared exactly, since nobody would read a list of what varies in it. */
const MAX_LOOSE_CHARS = 20_000;

/** Four numbers are an address, and not a version. */
const VERSION = /(?<![\w.])(?:[~^]?v?\d+\.\d+(?:\.\d+)?(?:-(?:alpha|beta|rc)[\d.]*)?|v\d+)(?!\w|\.\d)/g;
const TOKEN = /\w+|[^]/g;
const IDENTIFIER = /\b(?!(?:true|false|null|none|yes|no|on|off)\b)[a-z_]\w*/i;
const ENDS_IN_KEY = /[:=]\s*["']?$/;

/** A path, or a changed line. */
export type Part = Omit<Variation, "values"> & { text: string };

export interface Likeness {
  /** Equal for changes that are alike. */
  id: string;
  /** They match one for one among changes that are alike. */
  parts: Part[];
}

/** `dir` is the job's folder, from which its paths are compared. Each of `names` is replaced wherever it is a word. */
export function likenessOf(files: PatchedFile[], dir = "", names: string[] = []): Likeness {
  const withoutName = nameRemover(names);
  const lines = files.flatMap(({ hunks }) => hunks).flatMap(({ removed, added }) => [...removed, ...added]);
  const isLoose = lines.reduce((sum, line) => sum + line.length + 1, 0) <= MAX_LOOSE_CHARS;
  const pathOf = (path: string): string => withoutName(relative(`/${dir}`, `/${path}`));

  const described = files.map((file) => {
    const { header, blob } = file;
    const path = pathOf(file.path);
    const hunks = file.hunks.map(({ removed, added }) =>
      isLoose ? { removed: removed.map(withoutName), added: added.map(withoutName) } : { removed, added }
    );
    const { added, removed } = countLines(hunks);
    const identity = JSON.stringify({
      path,
      edits: isLoose ? hunks.flatMap((hunk) => editsOf(hunk, path)) : hunks,
      isDelete: header.isDelete,
      mode: header.isCreate && header.newMode === ORDINARY_MODE ? undefined : header.newMode,
      renamedFrom: header.isRename && pathOf(file.oldPath),
      content: !added && !removed && blob,
    });
    const parts: Part[] = [{ path, kind: "path", text: withoutName(file.path) }];
    return { identity, parts: isLoose ? [...parts, ...hunks.flatMap((hunk) => partsOf(hunk, path))] : parts };
  }).sort((a, b) => a.identity < b.identity ? -1 : 1);
  return {
    id: digest(described.map(({ identity }) => identity).join("\n")),
    parts: described.flatMap(({ parts }) => parts),
  };
}

export function digest(text: string): string {
  return Bun.SHA256.hash(text, "hex").slice(0, 24);
}

/** A name is found in any letter case, and with any of the usual characters between its words. */
function nameRemover(names: string[]): (text: string) => string {
  const patterns = names.filter(Boolean).sort((a, b) => b.length - a.length)
    .map((name) => name.split(/[-_]/).map(RegExp.escape).join("[-_ ]?"));
  const pattern = new RegExp(`(?<![a-z\\d])(?:${patterns.join("|")})(?![a-z\\d])`, "gi");
  return (text) => patterns.length ? text.replace(pattern, NAME) : text;
}

/** Returns the removed and added lines in pairs, if there are as many of each. */
function pairsOf({ removed, added }: Hunk): [before: string, after: string][] | undefined {
  return removed.length === added.length ? removed.map((line, at) => [line, added[at] ?? ""]) : undefined;
}

function partsOf(hunk: Hunk, path: string): Part[] {
  const part = (kind: Part["kind"]) => (text: string): Part => ({ path, kind, text });
  const [removed, added] = [part("removed"), part("added")];
  return pairsOf(hunk)?.flatMap(([before, after]) => [removed(before), added(after)]) ??
    [...hunk.removed.map(removed), ...hunk.added.map(added)];
}

function editsOf(hunk: Hunk, path: string): string[] {
  // In JSON, the indentation and the last comma depend only on the lines around.
  const plain = (line: string): string =>
    (path.endsWith(".json") ? line.trim().replace(/,$/, "") : line).replace(VERSION, "{{version}}");
  return pairsOf(hunk)?.map(([before, after]) => replacementOf(plain(before), plain(after))) ??
    [...hunk.removed.map((line) => `-${plain(line)}`), ...hunk.added.map((line) => `+${plain(line)}`)];
}

/**
 * Describes how a line became another. One name put for another is the same edit in any line. Any other edit, such as a
 * new value or an inserted flag, means something only with the rest of its line.
 */
function replacementOf(before: string, after: string): string {
  const [old, now] = [before.match(TOKEN) ?? [], after.match(TOKEN) ?? []];
  const shortest = Math.min(old.length, now.length);
  let [start, end] = [0, 0];
  while (start < shortest && old[start] === now[start]) start++;
  while (start + end < shortest && old.at(-1 - end) === now.at(-1 - end)) end++;
  const [from = "", to = ""] = [old, now].map((tokens) => tokens.slice(start, tokens.length - end).join(""));
  const [lead, tail] = [old.slice(0, start).join(""), old.slice(old.length - end).join("")];
  const isRename = IDENTIFIER.test(from) && IDENTIFIER.test(to) && !ENDS_IN_KEY.test(lead);
  if (isRename) return JSON.stringify([from, to]);
  // The number that a setting had before is context too.
  return JSON.stringify([lead.trimStart(), from.replace(/^\d+$/, "0"), to, tail.trimEnd()]);
}
