import { join, relative } from "node:path";
import { listFolder } from "../../system/files.ts";
import { isInside } from "../../system/paths.ts";

/**
 * Returns paths that together cover a folder, apart from the `closed` ones. Landlock can only allow, so a path is left
 * out by allowing everything beside the folders that lead to it.
 */
export function allBut(folder: string, closed: string[]): string[] {
  const inside = closed.filter((path) => isInside(path, folder));
  if (!inside.length) return [folder];
  if (inside.includes(folder)) return [];
  // A folder such as /home may let a user through without letting them list it.
  const names = new Set([
    ...listFolder(folder).filter((entry) => !entry.isSymbolicLink()).map((entry) => entry.name),
    ...inside.map((path) => relative(folder, path).split("/")[0]!),
  ]);
  return [...names].flatMap((name) => allBut(join(folder, name), inside));
}
