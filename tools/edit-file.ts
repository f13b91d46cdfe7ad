import * as z from "zod";
import { writeFile } from "../lib/system/files.ts";
import { plural } from "../lib/util/text.ts";
import { defineTool } from "./define.ts";
import { readForModel } from "./file-access.ts";
import { splice } from "./splice.ts";

export const editFile = defineTool({
  name: "edit_file",
  description: "Replace exact text in a file. old_string must match once, whitespace included, without line numbers.",
  effect: "write",
  input: z.object({
    path: z.string().min(1),
    old_string: z.string().min(1, "Must not be empty. To create a file use write_file"),
    new_string: z.string(),
    replace_all: z.boolean().optional(),
  }),
  declare: ({ path, old_string, new_string }) => ({ writes: path, edit: { before: old_string, after: new_string } }),
  run({ path, old_string, new_string, replace_all = false }, { realPath }) {
    if (old_string === new_string) throw new Error("old_string and new_string are the same, so nothing was changed.");
    const { bytes, count } = splice(readForModel(path, realPath), old_string, new_string, replace_all);
    writeFile(realPath, bytes);
    return { text: `Made ${plural(count, "replacement")} in ${path}.` };
  },
});
