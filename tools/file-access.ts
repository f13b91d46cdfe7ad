import { resolve } from "node:path";
import type { Attachment } from "../lib/core/protocol/message.ts";
import type { ToolContext, ToolResult } from "../lib/core/tool.ts";
import { readRegularFile } from "../lib/system/files.ts";
import { statOf } from "../lib/system/paths.ts";

const MAX_FILE_BYTES = 64 * 1024 * 1024;

export function readForModel(path: string, real: string): Buffer {
  const stats = statOf(real);
  if (!stats) throw new Error(`${path} does not exist. Use glob to find the right path.`);
  if (stats.isDirectory()) throw new Error(`${path} is a directory. Use glob to list its files.`);
  if (stats.size > MAX_FILE_BYTES) {
    throw new Error(`${path} is over 64 MiB. Use grep, or a command such as head or sed.`);
  }
  return readRegularFile(real, MAX_FILE_BYTES);
}

/** The rules for a file, both where it was named and where a link leads. */
export function rulesOf(path: string, real: string, context: ToolContext): Attachment[] {
  return context.rulesFor([resolve(context.project.place.workdir, path), real]);
}

/** A refusal that carries the file's rules, if the model has yet to read them. */
export function unreadRules(path: string, real: string, context: ToolContext): ToolResult | undefined {
  const { seen } = context.state;
  // A rule that has changed must be read again, unless it is the very file that the model is working on.
  const isRead = ({ key, text }: Attachment): boolean => seen.get(key)?.text === text || key === real && seen.has(key);
  const attachments = rulesOf(path, real, context).filter((rule) => !isRead(rule));
  if (!attachments.length) return undefined;
  const text = `Nothing was changed: ${path} has rules that you had not read. Follow them, and make the call again.`;
  return { text, attachments, isError: true };
}
