import { existsSync } from "node:fs";
import { join } from "node:path";
import { Failure } from "../core/errors.ts";
import { readRegularFile, writeFile } from "../system/files.ts";
import { FALLBACK_IDENTITY, gitDirOf } from "./clone.ts";
import type { Git } from "./git.ts";

// Work leaves a private clone as data. Git runs in the clone only under the agent's own confinement, and the
// source repository never opens the clone, so nothing written there can run code outside the sandbox.

const MAX_LFS_BYTES = 1024 ** 3;

export interface Changes {
  tree: string;
  /** A git pack of the objects that the base lacks, in base64. */
  pack: string;
  /** New LFS objects in base64, by id. */
  lfs: Record<string, string>;
}

export interface ExportOptions {
  /** Untracked paths that are not the agent's work. */
  leaveOut?: string[];
  /** A commit whose history goes along. */
  withCommit?: string;
}

/** The clone's working tree, committed or not. Nothing if it is the base's. */
export async function exportChanges(
  clone: Git,
  base: string,
  { leaveOut = [], withCommit }: ExportOptions,
): Promise<Changes | undefined> {
  // Git lists a nested repository as a folder, and cannot add one that has no commit.
  const nested = leaveOut.filter((path) => path.endsWith("/")).map((path) => `:(exclude,literal)${path}`);
  await clone.text(["add", "--all", "--", ".", ...nested]);
  if (leaveOut.length) {
    const paths = leaveOut.map((path) => path.replace(/\/$/, ""));
    await clone.text(["update-index", "--force-remove", "-z", "--stdin"], paths.join("\0"));
  }
  const tree = await clone.text(["write-tree"]);
  // Each change is two items: its modes and ids, then its path.
  const changed = await clone.paths(["diff-tree", "-r", "-z", "--ignore-submodules=none", base, tree]);
  await refuseNestedWork(clone, changed, new Set(leaveOut));
  if (!changed.length && !withCommit) return undefined;

  const wanted = [tree, withCommit ?? [], `^${base}`, `^${base}^{tree}`].flat();
  const pack = await clone.bytes(["pack-objects", "--quiet", "--revs", "--stdout"], `${wanted.join("\n")}\n`);
  return { tree, pack: pack.toString("base64"), lfs: await newLfsObjects(clone, base, tree) };
}

export async function importChanges(source: Git, { pack, lfs }: Changes): Promise<void> {
  await source.text(["unpack-objects", "-q", "--strict"], Buffer.from(pack, "base64"));
  for (const [id, base64] of Object.entries(lfs)) {
    const content = Buffer.from(base64, "base64");
    if (Bun.SHA256.hash(content, "hex") !== id) throw new Failure("git_failed", `The LFS object ${id} is damaged.`);
    writeFile(lfsPath(await gitDirOf(source), id), content);
  }
}

/** Commits as the user or, where git has no identity, as helix. */
export async function commitTree(source: Git, tree: string, parent: string, message: string): Promise<string> {
  const args = ["commit-tree", "-p", parent, "--", tree];
  const own = await source.result(["-c", "user.useConfigOnly=true", ...args], `${message}\n`);
  if (own.code === 0) return own.stdout.toString().trim();
  const asHelix = ["-c", `user.name=${FALLBACK_IDENTITY.name}`, "-c", `user.email=${FALLBACK_IDENTITY.email}`];
  return source.text([...asHelix, ...args], `${message}\n`);
}

/** Never moves a branch. Safe to repeat. */
export async function createBranch(source: Git, branch: string, commit: string): Promise<void> {
  const create = ["update-ref", "-m", "helix", `refs/heads/${branch}`, commit, ""];
  const { code, stderr } = await source.outlivingHelix().result(create);
  if (code === 0) return;
  const present = await source.commitOf(`refs/heads/${branch}`);
  if (present === commit) return;
  throw new Failure(present ? "branch_exists" : "git_failed", `The branch ${branch} cannot be made: ${stderr.trim()}`);
}

/** Files that git neither tracks nor ignores, those in submodules too. */
export async function untrackedFiles(clone: Git): Promise<string[]> {
  const files = await clone.paths(["ls-files", "--others", "--exclude-standard", "-z"]);
  for (const [path, submodule] of await submodulesOf(clone)) {
    for (const file of await untrackedFiles(submodule)) files.push(`${path}/${file}`);
  }
  return files;
}

/** Those that are checked out. */
async function submodulesOf(clone: Git): Promise<[path: string, git: Git][]> {
  if (!existsSync(join(clone.dir, ".gitmodules"))) return [];
  const entries = await clone.paths(["ls-files", "--stage", "-z"]);
  return entries.flatMap((entry) => /^160000 [^\t]*\t([^]*)/.exec(entry)?.[1] ?? [])
    .filter((path) => existsSync(join(clone.dir, path, ".git")))
    .map((path) => [path, clone.at(join(clone.dir, path))]);
}

/** One commit cannot hold work done inside a submodule or another repository, and dropping it would lose it. */
async function refuseNestedWork(clone: Git, changed: string[], leftOut: Set<string>): Promise<void> {
  const refuse = (path: string): never => {
    const message = `There is work in ${path}, inside a submodule or nested repository, which one commit cannot hold.`;
    throw new Failure("nested_repository", message);
  };
  for (let at = 0; at < changed.length; at += 2) {
    const path = changed[at + 1]!;
    if (!/^:\d+ 160000 /.test(changed[at]!) || !existsSync(join(clone.dir, path, ".git"))) continue;
    // A submodule may be added or moved, but only to a commit that others can fetch.
    const declared = ["config", "--file=.gitmodules", "--fixed-value", "--get-regexp", "path$", path];
    const published = ["for-each-ref", "--contains", "HEAD", "refs/remotes", "refs/tags"];
    if (!await clone.maybe(declared) || !await clone.at(join(clone.dir, path)).maybe(published)) refuse(path);
  }
  for (const [path, submodule] of await submodulesOf(clone)) {
    if (await submodule.text(["status", "--porcelain", "--untracked-files=no"])) refuse(path);
    const added = (await untrackedFiles(submodule)).find((file) => !leftOut.has(`${path}/${file}`));
    if (added) refuse(`${path}/${added}`);
  }
}

async function newLfsObjects(clone: Git, base: string, tree: string): Promise<Record<string, string>> {
  const gitDir = join(clone.dir, ".git");
  if (!existsSync(join(gitDir, "lfs/objects"))) return {};
  const patch = await clone.text(["diff-tree", "-p", "-G^oid sha256:", base, tree]);
  const named = [...patch.matchAll(/^\+oid sha256:([0-9a-f]{64})$/gm)].map((match) => match[1]!);
  const ids = named.filter((id) => existsSync(lfsPath(gitDir, id)));
  return Object.fromEntries(ids.flatMap((id) => {
    const content = readRegularFile(lfsPath(gitDir, id), MAX_LFS_BYTES);
    // The hash shows that it is the object, and not a link to some other file.
    return Bun.SHA256.hash(content, "hex") === id ? [[id, content.toString("base64")]] : [];
  }));
}

function lfsPath(gitDir: string, id: string): string {
  return join(gitDir, "lfs/objects", id.slice(0, 2), id.slice(2, 4), id);
}
