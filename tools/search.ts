import { dirname, isAbsolute, relative } from "node:path";
import type { ToolContext } from "../lib/core/tool.ts";
import { globMatcher, isInside, statOf } from "../lib/system/paths.ts";
import { messageOf } from "../lib/util/errors.ts";
import { defineTool } from "./define.ts";
import { windowAround } from "./excerpt.ts";
import * as z from "zod";

const MAX_RESULTS = 500;
const MAX_SCANNED = 2_000_000;
/** The look for ignored files only serves a hint, so it gives up sooner than a search. */
const MAX_SCANNED_FOR_HINT = 200_000;
const FLAGS = ["--no-config", "--hidden", "--glob=!.git", "--no-require-git", "--no-messages", "--null"];
const GREP_FLAGS = [
  ...["--line-number", "--column", "--with-filename", "--no-heading", "--no-context-separator", "--crlf"],
  // Long lines are cut here, around their match. This limit only bounds memory.
  ...["--max-columns=20000000", "--max-columns-preview"],
];

/** A file, and what follows its name on a line of the result. */
type Found = [file: string, rest: string];
type FileFilter = (file: string) => boolean;

export const grep = defineTool({
  name: "grep",
  description: "Search file contents by regular expression. Skips what git ignores.",
  effect: "read",
  input: () =>
    z.object({
      pattern: z.string().min(1),
      path: z.string().optional(),
      glob: z.string().optional().describe("Such as *.ts"),
      ignore_case: z.boolean().optional(),
      literal: z.boolean().optional(),
      context: z.int().min(0).optional().describe("Lines"),
      before_context: z.int().min(0).optional(),
      after_context: z.int().min(0).optional(),
    }),
  unlisted: { before_context: { type: "integer" }, after_context: { type: "integer" } },
  declare: ({ pattern, path }) => ({ searches: path || ".", subject: pattern }),
  async run(input, context) {
    const { pattern, path, glob, ignore_case, literal, context: margin = 0 } = input;
    const root = searchRoot(path, context);
    const options = [
      ignore_case && "--ignore-case",
      literal && "--fixed-strings",
      `--before-context=${input.before_context ?? margin}`,
      `--after-context=${input.after_context ?? margin}`,
    ];
    const args = [...FLAGS, ...GREP_FLAGS, ...options.flatMap((flag) => flag || []), `--regexp=${pattern}`, "--", root];
    const wanted = fileFilter(glob, root, context);
    const found: Found[] = [];
    for await (const record of searchContents(args, context)) {
      // ripgrep prints this only for a file that was named. In a folder, it skips binary files.
      if (record.startsWith(`${root}: binary file matches`)) return { text: `${path} matches, but is a binary file.` };
      const [file = "", line] = record.split("\0", 2);
      if (line && wanted(file) && found.push([file, describeLine(line)]) > MAX_RESULTS) break;
    }
    return { text: list(found, context) || `No matches.${await noteOnIgnored(wanted, context)}` };
  },
});

export const glob = defineTool({
  name: "glob",
  description: "List files by a pattern such as src/**/*.ts. Skips what git ignores.",
  effect: "read",
  input: () => z.object({ pattern: z.string().min(1), path: z.string().optional() }),
  declare: ({ pattern, path }) => ({ searches: path || ".", subject: pattern }),
  async run({ pattern, path }, context) {
    const wanted = fileFilter(pattern, searchRoot(path, context), context);
    const found: Found[] = [];
    let scanned = 0;
    for await (const file of listFiles(context)) {
      if (++scanned > MAX_SCANNED) throw new Error("There are too many files here. Give a narrower path.");
      if (wanted(file) && found.push([file, ""]) > MAX_RESULTS) break;
    }
    return { text: list(found, context) || `No files match.${await noteOnIgnored(wanted, context)}` };
  },
});

function searchRoot(path: string | undefined, { realPath: root }: ToolContext): string {
  const stats = statOf(root);
  if (!stats) throw new Error(`${path} does not exist.`);
  if (!stats.isDirectory() && !stats.isFile()) throw new Error(`${path} is neither a directory nor a regular file.`);
  return root;
}

async function* searchContents(args: string[], { ripgrep, signal }: ToolContext): AsyncIterable<string> {
  try {
    yield* ripgrep(args, "\n", signal);
  } catch (error) {
    if (!messageOf(error).includes("regex parse error")) throw error;
    throw new Error(`${messageOf(error)}\nTo search for this text as it is, set literal.`);
  }
}

function listFiles({ ripgrep, realPath, signal }: ToolContext, ...flags: string[]): AsyncIterable<string> {
  return ripgrep([...FLAGS, ...flags, "--files", "--", realPath], "\0", signal);
}

/** Globs are matched here, since ripgrep's own would bring back the files that git ignores. */
function fileFilter(pattern: string | undefined, root: string, { boundary, project }: ToolContext): FileFilter {
  const negated = pattern?.startsWith("!") ?? false;
  const body = (pattern || "*").replace(/^!?(\.\/)?/, "");
  const fits = globMatcher(body.includes("/") ? body : `**/${body}`);
  const bases = [statOf(root)?.isFile() ? dirname(root) : root, project.place.workdir];
  const matches = (file: string): boolean =>
    isAbsolute(body) ? fits(file) : bases.some((base) => fits(relative(base, file)));
  return (file) => matches(file) !== negated && boundary.mayRead(file);
}

/** Shortens ripgrep's `LINE:COLUMN:text` for a match, or `LINE-text` for a line near one. */
function describeLine(record: string): string {
  const [, line, column, rest = record] = /^(\d+)(?::(\d+):|-)(.*)$/s.exec(record) ?? [];
  const text = rest.trimEnd();
  if (!column) return `-${line}-${windowAround(text)}`;
  // The column counts bytes, and each U+FFFD has taken the place of one.
  const before = Buffer.from(text.replaceAll("\ufffd", "?")).toString("utf8", 0, Number(column) - 1);
  return `:${line}:${windowAround(text, before.length)}`;
}

/** Returns a sentence that names an ignored file which the search would otherwise have covered, if there is one. */
async function noteOnIgnored(wanted: FileFilter, context: ToolContext): Promise<string> {
  const searched = new Set<string>();
  for await (const file of listFiles(context)) if (searched.add(file).size > MAX_SCANNED_FOR_HINT) return "";
  let scanned = 0;
  for await (const file of listFiles(context, "--no-ignore")) {
    if (searched.has(file)) continue;
    if (++scanned > MAX_SCANNED_FOR_HINT) return " Many ignored files were passed over.";
    if (!wanted(file)) continue;
    const example = shortPath(file, context);
    return ` Ignored files, such as ${example}, were passed over. To search an ignored file or folder, give it as path.`;
  }
  return "";
}

function shortPath(file: string, { project: { place } }: ToolContext): string {
  return isInside(file, place.workdir) ? relative(place.workdir, file) : file;
}

function list(found: Found[], context: ToolContext): string {
  const lines = found.slice(0, MAX_RESULTS)
    .sort(([a], [b]) => a === b ? 0 : a < b ? -1 : 1)
    .map(([file, rest]) => shortPath(file, context) + rest);
  if (found.length > MAX_RESULTS) {
    lines.push(`[Only ${MAX_RESULTS} results are shown. Narrow the pattern or the path.]`);
  }
  return lines.join("\n");
}
