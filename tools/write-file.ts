import * as z from "zod";
import { writeFile as replaceFile } from "../lib/system/files.ts";
import { defineTool } from "./define.ts";

export const writeFile = defineTool({
  name: "write_file",
  description: "Create a file, or replace one whole. Makes parent folders. For small changes use edit_file.",
  effect: "write",
  input: z.object({ path: z.string().min(1), content: z.string() }),
  declare: ({ path }) => ({ writes: path }),
  run({ path, content }, { realPath }) {
    if (path.endsWith("/")) throw new Error(`${path} names a folder. Write a file in it, and the folder is made.`);
    replaceFile(realPath, content);
    return { text: `Wrote ${Buffer.byteLength(content)} bytes to ${path}.` };
  },
});
