// The files that are stored with a fleet, travel to its workers, and that commands find in $HELIX_FILES.
import { existsSync, renameSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import { UsageError } from "../../core/errors.ts";
import type { Host } from "../../core/host.ts";
import { folderOf } from "../../store/folders.ts";
import { listFolder, readRegularFile, writeFile } from "../../system/files.ts";
import { statOf } from "../../system/paths.ts";

const MAX_BYTES = 1024 * 1024;

export interface BundledFile {
  name: string;
  executable: boolean;
  base64: string;
}

export function readBundle(paths: string[]): BundledFile[] {
  const files = new Map<string, BundledFile>();
  let room = MAX_BYTES;
  for (const path of paths) {
    const [stats, name] = [statOf(path), basename(path)];
    if (!stats?.isFile()) throw new UsageError(`files: ${path} ${stats ? "is not a file" : "does not exist"}.`);
    if (files.has(name)) throw new UsageError(`files: Two files have the name "${name}", by which commands find them.`);
    if ((room -= stats.size) < 0) throw new UsageError(`files: With ${path}, they come to more than 1 MiB.`);
    const base64 = readRegularFile(path, MAX_BYTES).toString("base64");
    files.set(name, { name, executable: Boolean(stats.mode & 0o111), base64 });
  }
  return [...files.values()];
}

export function readStoredBundle(folder: string): BundledFile[] {
  return readBundle(listFolder(folder).map(({ name }) => join(folder, name)));
}

export function digestOf(files: BundledFile[]): string {
  return Bun.SHA256.hash(JSON.stringify(files), "hex").slice(0, 16);
}

export function filesPath(host: Host, fleet: string, digest: string): string {
  return join(folderOf(host, "fleet", fleet), "files", digest);
}

/** Writes the files into a folder, which appears only when it is whole. */
export function storeBundle(folder: string, files: BundledFile[]): void {
  if (existsSync(folder)) return;
  const draft = `${folder}.part`;
  rmSync(draft, { recursive: true, force: true });
  for (const { name, executable, base64 } of files) {
    writeFile(join(draft, basename(name)), Buffer.from(base64, "base64"), executable ? 0o755 : 0o644);
  }
  renameSync(draft, folder);
}
