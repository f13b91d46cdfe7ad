// Describes a clone's conflicts to the agent that must resolve them, so that it need not look each one up.
import { relative } from "node:path";
import { block, escapeAttribute } from "../../project/prompt-blocks.ts";
import { readFileInside } from "../../system/files.ts";
import { clip } from "../../util/text.ts";
import type { JobClone } from "./job-clone.ts";
import { listPaths } from "./prompts.ts";

const MAX_DESCRIBED = 20;
const MAX_HUNK_CHARS = 30_000;
const CONTEXT_LINES = 3;

export async function conflictNote({ order: { round }, folder, place, git }: JobClone): Promise<string> {
  const conflicts = folder.progress.conflicts ?? [];
  const shown = (path: string): string => relative(place.workdir, `${folder.clone}/${path}`);
  const [what, theirs] = round ? ["merge", "the base branch"] : ["revert", "the revert"];
  // Each entry ends in its stage and its path. Stage 2 is this branch's side, and 3 the other.
  const sides = new Set(
    (await git.paths(["ls-files", "--unmerged", "-z"])).map((line) => line.replace(/^\d+ \w+ /, "")),
  );
  const described = conflicts.slice(0, MAX_DESCRIBED);
  const details = described.flatMap((path) => {
    const name = escapeAttribute(shown(path));
    const [hasOurs, hasTheirs] = [2, 3].map((stage) => sides.has(`${stage}\t${path}`));
    if (hasOurs !== hasTheirs) {
      const [deleter, changer] = hasOurs ? [theirs, "this branch"] : ["this branch", theirs];
      return `${name} was deleted or moved by ${deleter}, and changed by ${changer}. It has no markers: keep it or delete it.`;
    }
    const bytes = readFileInside(folder.clone, path);
    if (bytes?.includes(0)) {
      return `${name} is binary, and holds this branch's version. \`git checkout --theirs\` takes that of ${theirs}.`;
    }
    const hunks = clip(hunksIn(bytes?.toString() ?? ""), MAX_HUNK_CHARS / described.length, "\n…\n");
    return hunks ? block("conflict", { path: shown(path) }, hunks) : [];
  });
  return [
    `${round ? "The base branch is being merged in" : "The commit is being reverted"}, and conflicts in:`,
    listPaths(conflicts.map(shown)),
    ...details,
    `Resolve each conflict so that the intent of both sides is kept. Do not abort the ${what}.`,
  ].join("\n");
}

function hunksIn(text: string): string {
  const lines = text.split("\n");
  const hunks: string[] = [];
  let start: number | undefined;
  for (const [at, line] of lines.entries()) {
    if (/^<{7,} /.test(line)) start ??= Math.max(0, at - CONTEXT_LINES);
    if (start === undefined || !/^>{7,} /.test(line)) continue;
    hunks.push(`From line ${start + 1}:`, lines.slice(start, at + 1 + CONTEXT_LINES).join("\n"));
    start = undefined;
  }
  return hunks.join("\n");
}
