// Claude Code's docs suggest a CLAUDE.md that imports AGENTS.md and adds rules below. helix loads one file for each
// directory, so those added rules are left out, and the user must be told.
import { realpathSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import type { Instruction } from "../core/project.ts";
import { readDocument } from "../system/files.ts";
import { attempt } from "../util/errors.ts";
import { importsOf } from "./imports.ts";

/** A line up to this long that holds the import only introduces it, as in "See @AGENTS.md for the rules." */
const MAX_POINTER_CHARS = 100;
/** Headings, and the sentence that Claude Code's `/init` writes. */
const BOILERPLATE = /^#|^This file provides guidance to Claude/;

/** Returns a warning if the file at `path` imports the file that hides it, and has rules of its own too. */
export function warningForShadowed(path: string, winner: Instruction, userHome: string): string | undefined {
  const file = attempt(() => ({ path, real: realpathSync.native(path), text: readDocument(path) }));
  const imports = (from: Instruction, { real }: Instruction): boolean =>
    importsOf(from, userHome).some((imported) => attempt(() => realpathSync.native(imported)) === real);
  if (!file || !imports(file, winner) || imports(winner, file)) return undefined;

  const isPointer = (text: string): boolean => text.length <= MAX_POINTER_CHARS && imports({ ...file, text }, winner);
  const lines = file.text.replace(/<!--[^]*?(-->|$)/g, "").split("\n").map((line) => line.trim());
  if (!lines.some((line) => /\p{L}/u.test(line) && !BOILERPLATE.test(line) && !isPointer(line))) return undefined;
  return `The rules that ${path} adds to ${basename(winner.path)} were left out, since one file loads for each ` +
    `directory. To get them, move them to a file in ${join(dirname(winner.path), ".claude/rules")}` +
    (basename(path) === "CLAUDE.md" ? ", or use --context-style mewbo." : ".");
}
