import * as z from "zod";
import { asImage } from "../lib/core/image.ts";
import { MAX_RESULT_CHARS } from "../lib/core/tool.ts";
import { decodeText } from "../lib/util/decode.ts";
import { messageOf } from "../lib/util/errors.ts";
import { defineTool } from "./define.ts";
import { linesOf } from "./excerpt.ts";
import { readForModel } from "./file-access.ts";
import { isBinary } from "./text-format.ts";

const DEFAULT_LINES = 2000;
/** This leaves room in a result for the notes on what was left out. */
const PAGE_CHARS = MAX_RESULT_CHARS - 300;
const MAX_LINE_CHARS = 2000;

export const readFile = defineTool({
  name: "read_file",
  description: "Read a text file as numbered lines, or look at an image.",
  effect: "read",
  input: () =>
    z.object({
      path: z.string().min(1),
      offset: z.int().min(0).optional().describe("First line, from 1"),
      limit: z.int().min(1).optional().describe("Number of lines"),
    }),
  declare: ({ path }) => ({ reads: path }),
  async run({ path, offset = 1, limit = DEFAULT_LINES }, { realPath }) {
    const bytes = readForModel(path, realPath);
    const image = await asImage(bytes).catch((error) => {
      throw new Error(`${path} is too large to show, and could not be scaled down: ${messageOf(error)}`);
    });
    if (image) return { text: `The image ${path}:`, images: [image] };

    const text = decodeText(bytes);
    if (isBinary(text)) throw new Error(`${path} is a binary file. Inspect it with a command.`);
    return { text: page(text, Math.max(1, offset), limit) };
  },
});

function page(text: string, first: number, limit: number): string {
  if (!text) return "(empty file)";
  const lines = linesOf(text);
  if (first > lines.length) throw new Error(`The offset is past the end: the file has ${lines.length} lines.`);
  const shown: string[] = [];
  let size = 0;
  for (const line of lines.slice(first - 1, first - 1 + limit)) {
    const numbered = `${first + shown.length}\t${clipLine(line, limit === 1)}`;
    size += numbered.length + 1;
    if (size > PAGE_CHARS && shown.length) break;
    shown.push(numbered);
  }
  const next = first + shown.length;
  if (next <= lines.length) shown.push(`[${lines.length} lines in all. Continue with offset ${next}.]`);
  return shown.join("\n");
}

/** A line that is read alone may fill the page. Any other is kept short, so that the lines after it fit. */
function clipLine(line: string, alone: boolean): string {
  const room = alone ? PAGE_CHARS : MAX_LINE_CHARS;
  if (line.length <= room) return line;
  const advice = alone ? "Use grep for the rest" : "Read it with limit 1 for more";
  return `${line.slice(0, room).toWellFormed()}[… This line has ${line.length} characters. ${advice}.]`;
}
