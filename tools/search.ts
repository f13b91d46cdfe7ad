import { dirname, isAbsolute, relative } from "node:path";
import * as z from "zod";
import type { ToolContext } from "../lib/core/tool.ts";
import { globMatcher, isInside, statOf } from "../lib/system/paths.ts";
import { defineTool } from "./define.ts";

const MAX_RESULTS = 500;
const MAX_SCANNED = 2_000_000;
const FLAGS = ["--no-config", "--hidden", "--glob=!.git", "--no-require-git", "--no-messages", "--null"];

export const grep = defineTool({
  name: "grep",
  description: "Search file contents with a ripgrep regular expression. Skips what git ignores.",
  effect: "read",
  input: z.object({
    pattern: z.string().min(1),
    path: z.string().optional(),
    glob: z.string().optional().describe("Such as *.ts"),
  }),
  declare: ({ pattern, path }) => ({ searches: path || ".", subject: pattern }),
  async run({ pattern, path, glob }, context) {
    const root = searchRoot(path, context);
    const format = ["--line-number", "--with-filename", "--no-heading", "--max-columns=400", "--max-columns-preview"];
    const args = [...FLAGS, ...format, "--crlf", `--regexp=${pattern}`, "--", root];
    const wanted = fileFilter(glob, root, context);
    const found: [string, string][] = [];
    for await (const record of context.ripgrep(args, "\n", context.signal)) {
      // Only a file that is named outright gets this line. In a folder, binary files are passed over.
      if (record.startsWith(`${root}: binary file matches`)) return { text: `${path} matches, but is a binary file.` };
      const [file = "", match] = record.split("\0", 2);
      if (match && wanted(file) && found.push([file, `:${match.trimEnd()}`]) > MAX_RESULTS) break;
    }
    return { text: list(found, context) || "No matches." };
  },
});

export const glob = defineTool({
  name: "glob",
  description: "List files by a pattern such as src/**/*.ts. Skips what git ignores.",
  effect: "read",
  input: z.object({ pattern: z.string().min(1), path: z.string().optional() }),
  declare: ({ pattern, path }) => ({ searches: path || ".", subject: pattern }),
  async run({ pattern, path }, context) {
    const root = searchRoot(path, context);
    const wanted = fileFilter(pattern, root, context);
    const found: [string, string][] = [];
    let scanned = 0;
    for await (const file of context.ripgrep([...FLAGS, "--files", "--", root], "\0", context.signal)) {
      if (++scanned > MAX_SCANNED) throw new Error("There are too many files here. Give a narrower path.");
      if (wanted(file) && found.push([file, ""]) > MAX_RESULTS) break;
    }
    return { text: list(found, context) || "No files match." };
  },
});

function searchRoot(path: string | undefined, { realPath: root }: ToolContext): string {
  const stats = statOf(root);
  if (!stats) throw new Error(`${path} does not exist.`);
  if (!stats.isDirectory() && !stats.isFile()) throw new Error(`${path} is neither a directory nor a regular file.`);
  return root;
}

/** Globs are matched here, since ripgrep's own would bring back the files that git ignores. */
function fileFilter(
  pattern: string | undefined,
  root: string,
  { boundary, project }: ToolContext,
): (file: string) => boolean {
  const negated = pattern?.startsWith("!") ?? false;
  const body = (pattern || "*").replace(/^!?(\.\/)?/, "");
  const fits = globMatcher(body.includes("/") ? body : `**/${body}`);
  const bases = [statOf(root)?.isFile() ? dirname(root) : root, project.place.workdir];
  const matches = (file: string): boolean =>
    isAbsolute(body) ? fits(file) : bases.some((base) => fits(relative(base, file)));
  return (file) => matches(file) !== negated && boundary.mayRead(file);
}

function list(found: [string, string][], { project: { place } }: ToolContext): string {
  const lines = found.slice(0, MAX_RESULTS)
    .sort(([a], [b]) => a === b ? 0 : a < b ? -1 : 1)
    .map(([file, rest]) => (isInside(file, place.workdir) ? relative(place.workdir, file) : file) + rest);
  if (found.length > MAX_RESULTS) {
    lines.push(`[Only ${MAX_RESULTS} results are shown. Narrow the pattern or the path.]`);
  }
  return lines.join("\n");
}
