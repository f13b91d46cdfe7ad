// Scans the folders below the working directory for instruction files, skills and MCP files.
import * as fs from "node:fs";
import { listFolder } from "../system/files.ts";
import { foldersUpToGitRoot } from "./startup-instructions.ts";
import { IgnoredFolders } from "./gitignore.ts";
import type { ContextReader } from "./context-reader.ts";

const MAX_DEPTH = 5;
const MAX_FOLDERS = 20_000;
/** Folders are listed in parallel batches, which uses every core and does not block other agents. */
const LISTED_AT_ONCE = 256;
/** Listing this many takes less time than handing them to other threads. */
const LISTED_DIRECTLY = 8;

export const NEVER_ENTERED = ["node_modules", "__pycache__", "venv"];

export interface Subfolder {
  path: string;
  /** The wanted names that it holds. */
  names: string[];
}

/** Returns the folders below the working directory that hold one of the `wanted` names, shallowest first. */
export async function scanSubtree(reader: ContextReader, wanted: Set<string>): Promise<Subfolder[]> {
  const { host, place } = reader;
  const found: Subfolder[] = [];
  const queue = [{ path: place.workdir, depth: 0, ignored: ignoredAbove(reader) }];
  let cutShort = false;
  const visit = ({ path, depth, ignored }: typeof queue[number], entries: fs.Dirent[]): void => {
    const names: string[] = [];
    const children: string[] = [];
    let hasIgnoreFile = false;
    for (const entry of entries) {
      const { name } = entry;
      if (wanted.has(name)) names.push(name);
      else if (name === ".git") ignored = IgnoredFolders.atRoot(host, path);
      else if (name === ".gitignore") hasIgnoreFile = true;
      else if (entry.isDirectory() && !name.startsWith(".") && !NEVER_ENTERED.includes(name)) children.push(name);
    }
    if (depth && names.length) found.push({ path, names });
    if (depth === MAX_DEPTH || cutShort || !children.length) return;
    if (hasIgnoreFile && ignored?.base !== path) ignored = ignored?.within(path);
    for (const name of children.sort()) {
      const child = path === "/" ? `/${name}` : `${path}/${name}`;
      if (child === host.home || child === "/proc" || child === "/sys" || ignored?.has(child, name)) continue;
      cutShort = queue.length > MAX_FOLDERS;
      if (!cutShort) queue.push({ path: child, depth: depth + 1, ignored });
    }
  };
  for (let done = 0; done < queue.length;) {
    const batch = queue.slice(done, done + LISTED_AT_ONCE);
    const listings = await listAll(batch.map(({ path }) => path));
    batch.forEach((folder, at) => visit(folder, listings[at]!));
    done += batch.length;
  }
  if (cutShort) {
    reader.report(
      `The scan below ${place.workdir} ended at 20,000 directories. Files in the rest still arrive on first touch.`,
      false,
    );
  }
  return found;
}

async function listAll(paths: string[]): Promise<fs.Dirent[][]> {
  if (paths.length <= LISTED_DIRECTLY) return paths.map(listFolder);
  return await Promise.all(paths.map((path) => fs.promises.readdir(path, { withFileTypes: true }).catch(() => [])));
}

/** Returns the ignore rules of the folders above the working directory, if it is below a repository's root. */
function ignoredAbove({ host, place }: ContextReader): IgnoredFolders | undefined {
  const [root, ...between] = foldersUpToGitRoot(place).slice(1).reverse();
  return root ? between.reduce((above, folder) => above.within(folder), IgnoredFolders.atRoot(host, root)) : undefined;
}
