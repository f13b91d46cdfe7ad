import { existsSync, lstatSync, readlinkSync, realpathSync, type Stats, statSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { attempt, errnoOf } from "../util/errors.ts";

export function isInside(path: string, folder: string): boolean {
  return path.startsWith(folder) && (path.length === folder.length || folder === "/" || path[folder.length] === "/");
}

/** Tells whether one of these folders gives access to the path. A folder above helix's home gives none to that home. */
export function isGranted(path: string, folders: string[], home: string): boolean {
  return folders.some((folder) => isInside(path, folder) && (!isInside(path, home) || isInside(folder, home)));
}

/** Returns a short file name for a path or URL. Stored files are found by it, so it must not change. */
export function nameFor(address: string): string {
  return Bun.SHA256.hash(address, "hex").slice(0, 12);
}

/** Returns where a write to `path` would land. Links are followed, even those to files that do not exist yet. */
export function realPath(path: string): string {
  try {
    return realpathSync.native(path);
  } catch (error) {
    if (errnoOf(error) !== "ENOENT") throw error;
  }
  const folder = realPath(dirname(path));
  const target = attempt(() => readlinkSync(path));
  return target === undefined ? join(folder, basename(path)) : realPath(resolve(folder, target));
}

/** Returns the real paths of those that exist. */
export function realPaths(paths: string[]): string[] {
  return paths.filter(existsSync).map(realPath);
}

/** Resolves a path as a person types it: relative to `base`, or starting with `~/`. */
export function resolveTyped(path: string, base: string, userHome: string): string {
  return resolve(base, path === "~" || path.startsWith("~/") ? userHome + path.slice(1) : path);
}

/** Returns the folder and every one above it, nearest first. */
export function ancestors(folder: string): string[] {
  return folder === "/" ? ["/"] : [folder, ...ancestors(dirname(folder))];
}

/** Returns a test for a glob. Brackets match as a set and as themselves, since routes have folders such as `app/[id]`. */
export function globMatcher(pattern: string): (path: string) => boolean {
  const readings = [...new Set([pattern, pattern.replace(/[[\]]/g, "\\$&")])].map((reading) => new Bun.Glob(reading));
  return (path) => readings.some((glob) => glob.match(path));
}

/** Returns a path's status, or undefined if it does not exist or cannot be reached. */
export function statOf(path: string): Stats | undefined {
  return attempt(() => statSync(path, { throwIfNoEntry: false }));
}

export function isDirectory(path: string): boolean {
  return statOf(path)?.isDirectory() ?? false;
}

export function isLink(path: string): boolean {
  return attempt(() => lstatSync(path, { throwIfNoEntry: false }))?.isSymbolicLink() ?? false;
}

/** Returns every symbolic link that is followed on the way to a path, with the real path that each leads to. */
export function linksOnTheWay(path: string): { path: string; target: string }[] {
  if (!existsSync(path) || realpathSync.native(path) === path) return [];
  return ancestors(path).slice(0, -1).flatMap((step) => {
    const text = attempt(() => readlinkSync(step));
    if (text === undefined) return [];
    const folder = realPath(dirname(step));
    const link = { path: join(folder, basename(step)), target: realPath(step) };
    // A link that lies in a visible folder keeps its own text, which may name further links.
    const next = resolve(folder, text);
    return isInside(next, link.path) ? [link] : [link, ...linksOnTheWay(next)];
  });
}
