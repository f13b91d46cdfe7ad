import { statOf } from "../lib/system/paths.ts";
import { readRealFile } from "../lib/system/real-files.ts";

const MAX_FILE_BYTES = 64 * 1024 * 1024;

/** Reads the file at `real`. Its errors use `path`, as the model wrote it, and say what to do instead. */
export function readForModel(path: string, real: string): Buffer {
  const stats = statOf(real);
  if (!stats) throw new Error(`${path} does not exist. Use glob to find the right path.`);
  if (stats.isDirectory()) throw new Error(`${path} is a directory. Use glob to list its files.`);
  if (stats.size > MAX_FILE_BYTES) {
    throw new Error(`${path} is over 64 MiB. Use grep, or a command such as head or sed.`);
  }
  return readRealFile(real, MAX_FILE_BYTES);
}
