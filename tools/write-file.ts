import * as z from "zod";
import { writeRealFile } from "../lib/system/real-files.ts";
import { attempt } from "../lib/util/errors.ts";
import { defineTool } from "./define.ts";
import { readForModel } from "./file-access.ts";
import { encodeText, formatOf, withCrlf } from "./text-format.ts";

export const writeFile = defineTool({
  name: "write_file",
  description: "Create or replace a whole file. Makes parent folders.",
  effect: "write",
  input: () => z.object({ path: z.string().min(1), content: z.string() }),
  declare: ({ path }) => ({ writes: path }),
  run({ path, content }, { realPath }) {
    if (path.endsWith("/")) throw new Error(`${path} names a folder. Write a file in it, and the folder is made.`);
    const old = attempt(() => formatOf(readForModel(path, realPath)));
    if (old?.encoding === "other" && content.includes("\ufffd")) {
      throw new Error(
        `Nothing was changed: ${path} is not UTF-8, and \ufffd stands for bytes that this would destroy. Use edit_file.`,
      );
    }
    const bytes = old ? encodeText(old.crlf ? withCrlf(content) : content, old) : Buffer.from(content);
    writeRealFile(realPath, bytes);
    const notes = [
      old?.crlf && "Its CRLF line endings were kept.",
      old?.encoding === "other" && "It was not UTF-8 before, and is now.",
    ];
    return { text: [`Wrote ${bytes.length} bytes to ${path}.`, ...notes].filter(Boolean).join(" ") };
  },
});
