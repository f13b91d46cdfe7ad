import * as z from "zod";
import { asImage, MAX_IMAGE_BYTES } from "../lib/core/image.ts";
import { MAX_RESULT_CHARS } from "../lib/core/tool.ts";
import { decodeText } from "../lib/util/decode.ts";
import { defineTool } from "./define.ts";
import { readForModel } from "./file-access.ts";

const DEFAULT_LINES = 2000;
const PAGE_CHARS = MAX_RESULT_CHARS - 200;

export const readFile = defineTool({
  name: "read_file",
  description: "Read a text file as numbered lines, or look at an image.",
  effect: "read",
  input: z.object({
    path: z.string().min(1),
    offset: z.int().min(0).optional().describe("First line, from 1"),
    limit: z.int().min(1).optional().describe("Number of lines"),
  }),
  declare: ({ path }) => ({ reads: path }),
  run({ path, offset = 1, limit = DEFAULT_LINES }, { realPath }) {
    const bytes = readForModel(path, realPath);
    const image = asImage(bytes);
    if (image && bytes.length > MAX_IMAGE_BYTES) {
      throw new Error(`${path} is too large to show. Make a copy under 3.5 MB.`);
    }
    if (image) return { text: `The image ${path}:`, images: [image] };

    const text = decodeText(bytes);
    if (text.slice(0, 8000).includes("\0")) throw new Error(`${path} is a binary file. Inspect it with a command.`);
    return { text: page(text, Math.max(1, offset), limit) };
  },
});

function page(text: string, first: number, limit: number): string {
  if (!text) return "(empty file)";
  const lines = text.replace(/\r?\n$/, "").split(/\r?\n/);
  if (first > lines.length) throw new Error(`The offset is past the end: the file has ${lines.length} lines.`);
  const shown: string[] = [];
  let size = 0;
  for (const line of lines.slice(first - 1, first - 1 + limit)) {
    const numbered = `${first + shown.length}\t${line}`;
    size += numbered.length + 1;
    if (size > PAGE_CHARS && shown.length) break;
    shown.push(numbered);
  }
  const next = first + shown.length;
  if (next <= lines.length) shown.push(`[${lines.length} lines in all. Continue with offset ${next}.]`);
  return shown.join("\n");
}
