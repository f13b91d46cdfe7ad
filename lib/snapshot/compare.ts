// Holds a folder against its snapshot.
import { basename } from "node:path";
import type { Allowance } from "./allowance.ts";
import { asOnDisk } from "./converted.ts";
import { isSame, unreadVersion, type Version } from "./file-store.ts";
import { Scan } from "./scan.ts";
import type { Snapshot, Tools } from "./snapshot.ts";

/** How one path changed. A side is unset where there was nothing. */
export interface Edit {
  path: string;
  before?: Version;
  after?: Version;
}

/** Returns what has changed, and keeps a copy of each changed file as far as the allowance goes. */
export async function compare(snapshot: Snapshot, tools: Tools, allowance: Allowance): Promise<Edit[]> {
  const { disk, store } = tools;
  const { root, files, checkouts, excluded, ignored } = snapshot.manifest;
  const scopes = new Set(checkouts.map(({ scope }) => scope));
  const wasListed = (folder: string): boolean => files[folder]?.kind === "folder";
  const isNewRepository = (folder: string): boolean => basename(folder) === ".git" && !wasListed(folder);
  const scan = new Scan(disk, {
    excluded: new Set(excluded),
    ignored: new Set(ignored),
    wasListed,
    handles: (folder) => scopes.has(folder) || isNewRepository(folder),
  });
  await scan.addFolder(root);
  const indexed = new Map<string, Version>();
  for (const record of checkouts) {
    const checkout = snapshot.open(record, tools);
    const [differing, untracked] = await Promise.all([checkout.differing(), checkout.untracked()]);
    await scan.addCheckout(checkout, differing, untracked);
    const wasClean = [...differing].filter(([path]) => !(path in files));
    for (const [path, version] of await asOnDisk(checkout, tools, wasClean)) indexed.set(path, version);
  }

  const edits: Edit[] = [];
  for (const path of new Set([...Object.keys(files), ...scan.found.keys()])) {
    const before = files[path] ?? indexed.get(path);
    const stats = scan.found.has(path) ? scan.found.get(path) : disk.look(path);
    let after: Version | undefined;
    if (stats?.isDirectory()) {
      const isUnlisted = !wasListed(path) && (scan.unlisted.has(path) || isNewRepository(path));
      after = { kind: isUnlisted ? "unlisted" : "folder", mode: stats.mode & 0o7777 };
    } else if (stats && !before && !allowance.fits(stats.size)) after = unreadVersion(stats);
    else if (stats) {
      const shouldKeep = (id: string): boolean => id !== before?.id && allowance.tryTake(stats.size);
      after = await store.read(disk, path, stats, { known: before, shouldKeep });
    }
    if (!isSame(before, after)) edits.push({ path, before, after });
    await disk.pause();
  }
  return edits;
}
