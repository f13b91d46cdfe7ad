// Clones remotes, and finds a repository's git folder.
import { existsSync, mkdirSync, renameSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { removeFolder } from "../system/files.ts";
import type { Git } from "./git.ts";

/** The user's configuration may give the remote another name. */
const CLONE = ["clone", "--quiet", "--origin=origin"];

/** Tells a URL from a path as git does: it has a scheme, or a colon before any slash. */
export function isUrl(address: string): boolean {
  return /^[a-z][\w+.-]*:\/\/|^\w[\w.@-]*:(?!:)/i.test(address);
}

export function isLocalAddress(address: string): boolean {
  return !isUrl(address) || address.startsWith("file:");
}

export interface CloneOptions {
  /** Leaves the working tree empty, for a clone that only supplies objects. */
  withoutFiles?: boolean;
  depth?: number;
}

/** Clones a remote unless `path` exists. The clone appears there only when it is whole. */
export async function cloneOnce(git: Git, url: string, path: string, options: CloneOptions = {}): Promise<void> {
  if (existsSync(path)) return;
  const draft = `${path}.${crypto.randomUUID().slice(0, 8)}`;
  mkdirSync(dirname(path), { recursive: true });
  const flags = options.withoutFiles ? ["--no-checkout", "--template="] : ["--recurse-submodules"];
  try {
    await git.at(dirname(path)).text([...CLONE, ...flags, ...depthFlag(options.depth), "--", url, draft]);
    // Another process may have got there first.
    if (!existsSync(path)) renameSync(draft, path);
  } catch (error) {
    if (!existsSync(path)) throw error;
  } finally {
    await removeFolder(draft);
  }
}

export function depthFlag(depth: number | undefined): string[] {
  return depth ? [`--depth=${depth}`] : [];
}

export async function gitDirOf(git: Git): Promise<string> {
  const usual = join(git.dir, ".git");
  if (existsSync(join(usual, "objects"))) return usual;
  return resolve(git.dir, await git.text(["rev-parse", "--git-common-dir"]));
}

export function isRepository(path: string): boolean {
  return existsSync(join(path, ".git")) || existsSync(join(path, "HEAD")) && existsSync(join(path, "objects"));
}
