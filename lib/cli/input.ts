import { UsageError } from "../core/errors.ts";
import { readDocument } from "../system/files.ts";
import { statOf } from "../system/paths.ts";
import { decodeDocument } from "../util/decode.ts";
import { errnoOf, messageOf } from "../util/errors.ts";
import type { Invocation } from "./arguments.ts";

const MAX_STDIN_BYTES = 10 * 1024 * 1024;

/** Reads the file that a flag names. */
export function readNamedFile(invocation: Invocation, flag: string): string | undefined {
  const path = invocation.path(flag);
  try {
    return path && readDocument(path);
  } catch (error) {
    throw new UsageError(`--${flag}: ${errnoOf(error) === "ENOENT" ? `${path} does not exist` : messageOf(error)}.`);
  }
}

/** Reads the file that a flag names, which may be another command's output: `-`, `/dev/stdin` or `<(…)`. */
export async function readNamedFileOrPipe(invocation: Invocation, flag: string): Promise<string | undefined> {
  const path = invocation.path(flag);
  if (invocation.text(flag) === "-" || path === "/dev/stdin") return await readStdin();
  if (!path || !statOf(path)?.isFIFO()) return readNamedFile(invocation, flag);
  // This module is loaded late, so that it does not slow the start of an ordinary run.
  const { readFile } = await import("node:fs/promises");
  return decodeDocument(await readFile(path));
}

export async function readStdin(): Promise<string> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of Bun.stdin.stream()) {
    if ((size += chunk.length) > MAX_STDIN_BYTES) {
      throw new UsageError("Standard input is over 10 MiB. Put it in a file, and name that in the task.");
    }
    chunks.push(chunk);
  }
  return decodeDocument(Buffer.concat(chunks));
}
