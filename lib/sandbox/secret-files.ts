import { dirname, join } from "node:path";
import type { Host } from "../core/host.ts";
import { ancestors, realPath, statOf } from "../system/paths.ts";
import { attempt } from "../util/errors.ts";
import { allBut } from "./all-but.ts";

const PROCESS_SECRETS = /^\/proc\/(\d+\/(task\/\d+\/)?(environ|mem|cmdline)|kcore)$/;

/** Returns the files that hold helix's secrets. They are real paths, since people link them into a dotfiles folder. */
export function secretFiles(host: Host): string[] {
  const paths = ["config.json", "mcp.json", "mcp-logins.json", "api-token"].map((name) => join(host.home, name));
  return paths.map((path) => attempt(() => realPath(path)) ?? path);
}

/** Returns a test of whether a real path could give away one of helix's secrets. */
export function secretTest(host: Host): (real: string) => boolean {
  const files = secretFiles(host);
  return (real) => files.includes(real) || PROCESS_SECRETS.test(real);
}

/** A folder's time is coarse, so one that changed this recently could change again and keep it. */
const SETTLED_MS = 50;

const listings = new WeakMap<Host, { folders: string[]; times: string; paths: string[] }>();

/**
 * Returns paths that cover every file but helix's secrets. Listing the folders on the way to those is a tenth of a
 * command's cost, so it is done again only when one of them has changed.
 */
export function allButSecrets(host: Host): string[] {
  const timesOf = (folders: string[]): number[] => folders.map((folder) => statOf(folder)?.ctimeMs ?? 0);
  const last = listings.get(host);
  if (last && timesOf(last.folders).join() === last.times) return last.paths;
  const secrets = secretFiles(host);
  const folders = [...new Set([host.home, ...secrets.map(dirname)].flatMap(ancestors))];
  const times = timesOf(folders);
  const paths = allBut("/", secrets);
  if (Math.max(...times) < Date.now() - SETTLED_MS) listings.set(host, { folders, times: times.join(), paths });
  return paths;
}
