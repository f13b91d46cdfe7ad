import { existsSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { listFolder } from "./files.ts";

/**
 * Returns the path with each name spelled as it is on disk, where the two differ only in Unicode form. macOS writes
 * "é" as two code points and models write it as one, and the two look the same.
 */
export function withStoredSpelling(path: string): string {
  if (!/\P{ASCII}/u.test(path) || existsSync(path)) return path;
  const folder = withStoredSpelling(dirname(path));
  const name = basename(path);
  if (existsSync(join(folder, name))) return join(folder, name);
  const stored = listFolder(folder).find((entry) => entry.name.normalize() === name.normalize());
  return join(folder, stored?.name ?? name);
}
