// Clones remotes, and makes the private clones in which agents work.
import { copyFileSync, existsSync, mkdirSync, renameSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { withoutCredentials } from "../core/secrets.ts";
import { removeFolder } from "../system/files.ts";
import type { ConfigEntry, Git } from "./git.ts";

export const FALLBACK_IDENTITY = { name: "helix", email: "helix@localhost" };

/** The settings of a source that are written into its private clones. */
const COPIED =
  /^(user\.(name|email)|core\.sshcommand|lfs\.url|filter\.lfs\..*|remote\.origin\.(url|promisor|partialclonefilter))$/;
/** The settings of a source that may hold credentials. helix's git is given them, and the clone is not. */
const CREDENTIALS = /^(http|credential|url)\./;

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

/**
 * Makes a private clone that shares its source's objects, on a new branch at `commit`. Nothing can be pushed from it.
 * Returns git in the clone with the source's credentials, which may be used only until an agent has been there.
 */
export async function makeClone(source: Git, path: string, commit: string, branch: string): Promise<Git> {
  await removeFolder(path);
  mkdirSync(dirname(path), { recursive: true });
  const { copied, credentials } = await readSettings(source);
  const settings = new Map([
    ["user.name", FALLBACK_IDENTITY.name],
    ["user.email", FALLBACK_IDENTITY.email],
    ["remote.origin.pushurl", "helix-does-the-pushing"],
    // Submodules share objects too, where the source has them.
    ["submodule.alternateLocation", "superproject"],
    ["submodule.alternateErrorStrategy", "info"],
    ...copied,
  ]);
  const origin = settings.get("remote.origin.url");
  settings.delete("remote.origin.url");
  const config = [...settings].map(([key, value]) => `--config=${key}=${value}`);
  const template = await templateForShallow(source, `${path}.template`);
  try {
    const flags = ["--shared", "--no-checkout", `--template=${template ?? ""}`];
    await source.text([...CLONE, ...flags, ...config, "--", source.dir, path]);
  } finally {
    if (template) await removeFolder(template);
  }

  const clone = source.at(path).withConfig(credentials);
  // Submodules with relative addresses, LFS and partial clones all fetch from the real remote.
  if (origin) await clone.text(["config", "remote.origin.url", isUrl(origin) ? origin : resolve(source.dir, origin)]);
  await clone.text(["checkout", "--quiet", "-B", branch, commit]);
  return clone;
}

/** Sorts a source's settings into those that a clone gets, and those that it must not see. */
async function readSettings(source: Git): Promise<{ copied: ConfigEntry[]; credentials: ConfigEntry[] }> {
  const listing = await source.text(["config", "--list", "--show-scope", "-z"]);
  const copied: ConfigEntry[] = [];
  const credentials: ConfigEntry[] = [];
  for (const [, scope, key = "", value = "true"] of listing.matchAll(/(\w+)\0([^\n\0]*)(?:\n([^\0]*))?\0/g)) {
    // Git reads the other scopes itself, and would send a header that it was given twice two times.
    if (CREDENTIALS.test(key) && (scope === "local" || scope === "worktree")) credentials.push([key, value]);
    if (!COPIED.test(key)) continue;
    copied.push([key, withoutCredentials(value)]);
    const withLogin = /^https?:\/\/[^/\s]*@[^/]*\//i.exec(value)?.[0];
    if (withLogin) credentials.push([`url.${withLogin}.insteadOf`, withoutCredentials(withLogin)]);
  }
  return { copied, credentials };
}

/**
 * Git shares no objects with a shallow source. It copies them, and only those that the source's branches reach, though
 * the wanted commit may be newer. A clone that starts from this template shares them all, so nothing is copied.
 */
async function templateForShallow(source: Git, folder: string): Promise<string | undefined> {
  const gitDir = await gitDirOf(source);
  if (!existsSync(join(gitDir, "shallow"))) return undefined;
  mkdirSync(join(folder, "objects/info"), { recursive: true });
  writeFileSync(join(folder, "objects/info/alternates"), `${join(gitDir, "objects")}\n`);
  copyFileSync(join(gitDir, "shallow"), join(folder, "shallow"));
  return folder;
}

export async function gitDirOf(git: Git): Promise<string> {
  const usual = join(git.dir, ".git");
  if (existsSync(join(usual, "objects"))) return usual;
  return resolve(git.dir, await git.text(["rev-parse", "--git-common-dir"]));
}

export function isRepository(path: string): boolean {
  return existsSync(join(path, ".git")) || existsSync(join(path, "HEAD")) && existsSync(join(path, "objects"));
}
