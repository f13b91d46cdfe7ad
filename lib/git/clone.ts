import { appendFileSync, copyFileSync, existsSync, mkdirSync, renameSync, rmSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import type { Git } from "./git.ts";

export const FALLBACK_IDENTITY = { name: "helix", email: "helix@localhost" };

/** What a clone takes from its source's configuration. */
const INHERITED =
  /^(user\.(name|email)|core\.sshcommand|lfs\.url|filter\.lfs\..*|remote\.origin\.(url|promisor|partialclonefilter))$/;

/** The user's configuration may give the remote another name. */
const CLONE = ["clone", "--quiet", "--origin=origin"];

/** As git tells them from paths: a scheme, or a colon before any slash. */
export function isUrl(address: string): boolean {
  return /^[a-z][\w+.-]*:\/\/|^\w[\w.@-]*:(?!:)/i.test(address);
}

export function isLocalAddress(address: string): boolean {
  return !isUrl(address) || address.startsWith("file:");
}

/** An ordinary clone, which appears at `path` only when it is whole. */
export async function cloneOnce(git: Git, url: string, path: string, withFiles = true): Promise<void> {
  if (existsSync(path)) return;
  const draft = `${path}.${crypto.randomUUID().slice(0, 8)}`;
  mkdirSync(dirname(path), { recursive: true });
  try {
    const checkout = withFiles ? "--recurse-submodules" : "--no-checkout";
    await git.at(dirname(path)).text([...CLONE, checkout, "--", url, draft]);
    // Another process may have got there first.
    if (!existsSync(path)) renameSync(draft, path);
  } catch (error) {
    if (!existsSync(path)) throw error;
  } finally {
    rmSync(draft, { recursive: true, force: true });
  }
}

/** A private clone that shares its source's objects, on a new branch at `base`. Nothing can be pushed from it. */
export async function makeClone(source: Git, path: string, base: string, branch: string): Promise<void> {
  rmSync(path, { recursive: true, force: true });
  mkdirSync(dirname(path), { recursive: true });
  const found = (await source.maybe(["config", "--get-regexp", INHERITED.source]) ?? "").split("\n").filter(Boolean);
  const settings = new Map([
    ["user.name", FALLBACK_IDENTITY.name],
    ["user.email", FALLBACK_IDENTITY.email],
    ["remote.origin.pushurl", "helix-does-the-pushing"],
    // Submodules share objects too, where the source has them.
    ["submodule.alternateLocation", "superproject"],
    ["submodule.alternateErrorStrategy", "info"],
    ...found.map((line) => [line.split(" ", 1)[0]!, line.slice(line.indexOf(" ") + 1)] as const),
  ]);
  const origin = settings.get("remote.origin.url");
  settings.delete("remote.origin.url");
  const config = [...settings].map(([key, value]) => `--config=${key}=${value}`);
  await source.text([...CLONE, "--shared", "--no-checkout", "--template=", ...config, "--", source.dir, path]);

  const clone = source.at(path);
  if (!existsSync(join(path, ".git/objects/info/alternates"))) await shareShallow(source, path);
  // Submodules with relative addresses, LFS and partial clones all fetch from the real remote.
  const remote = origin && !isUrl(origin) ? resolve(source.dir, origin) : origin;
  if (remote) await clone.text(["config", "remote.origin.url", remote]);
  await clone.text(["checkout", "--quiet", "-B", branch, base]);
  if (!existsSync(join(path, ".gitmodules"))) return;
  // A repository from another machine may not name folders on this one.
  const allowLocal = isLocalAddress(remote ?? source.dir) ? ["-c", "protocol.file.allow=always"] : [];
  await clone.text([...allowLocal, "submodule", "--quiet", "update", "--init", "--recursive"]);
}

/** Git copies from a shallow source only what its branches reach, and the base may be newer than those. */
async function shareShallow(source: Git, path: string): Promise<void> {
  const gitDir = await gitDirOf(source);
  appendFileSync(join(path, ".git/objects/info/alternates"), `${join(gitDir, "objects")}\n`);
  if (existsSync(join(gitDir, "shallow"))) copyFileSync(join(gitDir, "shallow"), join(path, ".git/shallow"));
}

export async function gitDirOf(git: Git): Promise<string> {
  return resolve(git.dir, await git.text(["rev-parse", "--git-common-dir"]));
}
