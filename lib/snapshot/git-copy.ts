// Copies a git folder, with hard links for its objects, and puts back what has gone from it.
import { existsSync, linkSync, mkdirSync, readdirSync, rmSync, statSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { Failure } from "../core/errors.ts";
import { neverPrompt } from "../core/variables.ts";
import { Git } from "../git/git.ts";
import { listFolder } from "../system/files.ts";
import { errnoOf } from "../util/errors.ts";
import type { Allowance } from "./allowance.ts";
import { copyEntry, type Disk, lstat, pathsIn, raw, replaceWithCopy } from "./disk.ts";
import { readRefs } from "./git-state.ts";
import { makeGitDir } from "./private-git.ts";
import { headsOfWorktrees } from "./root-refs.ts";

/** Locks, drafts and caches. Put back later, they would block git or mislead it. */
const PASSING = /\.(lock|bitmap)$|\/(tmp_\w+|multi-pack-index[^/]*|commit-graphs?|gc\.(pid|log)|lfs\/tmp)$/;
const OBJECT = /\/objects\/(pack|[0-9a-f]{2})\/[^/]+$/;
/** In a copy whose objects could not be linked, this file says that those which a remote has are left out. */
const PARTIAL = "objects/info/helix-partial";

export interface CopyTools {
  disk: Disk;
  allowance: Allowance;
}

/** Copies all of a git folder but its objects. Returns the folders that hold those, its submodules' too. */
export async function copyGitFiles({ disk, allowance }: CopyTools, from: string, to: string): Promise<string[]> {
  const objectFolders: string[] = [];
  const copy = async (folder: string): Promise<void> => {
    mkdirSync(raw(to + folder.slice(from.length)), { recursive: true });
    for (const path of pathsIn(folder) ?? []) {
      const stats = PASSING.test(path) ? undefined : lstat(path);
      if (!stats) continue;
      if (path.endsWith("/objects") && holdsObjects(path)) objectFolders.push(path);
      else if (stats.isDirectory()) await copy(path);
      else {
        allowance.take(path, stats.size);
        unlessGone(() => copyEntry(path, to + path.slice(from.length), stats));
        await disk.pause();
      }
    }
  };
  await copy(from);
  return objectFolders;
}

/** A branch or a submodule can be named `objects` too. */
function holdsObjects(path: string): boolean {
  const gitDir = dirname(path).replace(/\/(lfs|annex)$/, "");
  return existsSync(join(gitDir, "HEAD")) && existsSync(join(gitDir, "config"));
}

/** Hard-links a folder of objects. Returns false if that cannot be done, as across file systems. */
export async function linkObjects(disk: Disk, from: string, to: string): Promise<boolean> {
  mkdirSync(to, { recursive: true });
  for (const entry of listFolder(from)) {
    const [path, target] = [`${from}/${entry.name}`, `${to}/${entry.name}`];
    if (PASSING.test(path)) continue;
    if (entry.isDirectory()) {
      if (!await linkObjects(disk, path, target)) return false;
      continue;
    }
    try {
      unlessGone(() => linkSync(path, target));
    } catch (error) {
      if (["EXDEV", "EPERM", "EMLINK", "ENOTSUP", "EROFS"].includes(errnoOf(error) ?? "")) return false;
      throw error;
    }
  }
  await disk.pause();
  return true;
}

/** Copies the objects that no remote has. `view` shows the copy of the git folder, and the original's objects. */
export async function copyOwnObjects(tools: CopyTools, view: Git, from: string, to: string): Promise<void> {
  const published = await publishedCommits(view);
  rmSync(to, { recursive: true, force: true });
  if (!published.length) return void await copyGitFiles(tools, from, to);

  await copyGitFiles(tools, join(from, "info"), join(to, "info"));
  mkdirSync(join(to, "pack"));
  const gitDir = dirname(to);
  const detached = [...(await headsOfWorktrees(view, gitDir)).values()].filter((head) => !head.startsWith("refs/"));
  const revisions = [...detached, ...published.flatMap((id) => [`^${id}`, `^${id}^{tree}`])];
  const wanted = ["--revs", "--all", "--reflog", "--indexed-objects", "--missing=allow-any"];
  const input = revisions.map((line) => `${line}\n`).join("");
  await view.text(["pack-objects", "--quiet", ...wanted, join(to, "pack/pack")], input);
  for (const name of readdirSync(join(to, "pack"))) tools.allowance.take(from, statSync(join(to, "pack", name)).size);
  await Bun.write(join(gitDir, PARTIAL), published.join("\n"));
}

async function publishedCommits(view: Git): Promise<string[]> {
  const refs = Object.entries(await readRefs(view) ?? {});
  const remote = refs.filter(([name, value]) => name.startsWith("refs/remotes/") && !value.startsWith("refs/"));
  return [...new Set(remote.map(([, id]) => id))];
}

/**
 * Fetches into a copy the objects that were left to its remotes, if the original no longer has them either. It uses
 * the user's own configuration and credentials, but of the repository's only the remotes' addresses.
 */
export async function fetchLeftOut(view: Git, copy: string, top: string): Promise<void> {
  const marker = Bun.file(join(copy, PARTIAL));
  if (!await marker.exists()) return;
  const published = await marker.text();
  const missing = async (): Promise<string[]> =>
    (await view.text(["cat-file", "--batch-check"], `${published}\n`)).match(/^\w+(?= missing$)/gm) ?? [];
  if (!(await missing()).length) return;

  const scratch = `${copy}.fetch`;
  rmSync(scratch, { recursive: true, force: true });
  makeGitDir(scratch, copy);
  mkdirSync(join(scratch, "refs"));
  const shallow = lstat(join(copy, "shallow"));
  if (shallow) copyEntry(join(copy, "shallow"), join(scratch, "shallow"), shallow);
  const { GIT_WORK_TREE: _, GIT_COMMON_DIR: __, ...userEnv } = view.host.env;
  const env = { ...userEnv, ...neverPrompt(userEnv), PATH: view.options.env.PATH, GIT_DIR: scratch };
  const git = new Git(view.host, { cwd: scratch, env }, view.signal)
    .withEnv({ GIT_OBJECT_DIRECTORY: join(copy, "objects") })
    .withConfig([["http.lowSpeedLimit", "1"], ["http.lowSpeedTime", "120"]]);
  const remotes = await view.maybe(["config", "--file", join(copy, "config"), "--get-regexp", "^remote\\..*\\.url$"]);
  let complaint = "";
  for (const [at, [, address = ""]] of [...(remotes ?? "").matchAll(/^\S+ (.+)$/gm)].entries()) {
    const url = address.startsWith(".") ? resolve(top, address) : address;
    const fetch = ["fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--stdin", "--", url];
    complaint = (await git.result(fetch, `+refs/heads/*:refs/fetched/${at}/*\n`)).stderr.trim() || complaint;
    // A branch may have been deleted or rewritten since, and most servers still give its commits by their ids.
    for (const id of await missing()) await git.result(fetch, `${id}\n`);
  }
  if ((await missing()).length) {
    throw new Failure(
      "git_failed",
      `The commits of ${top} that its remotes had could not all be fetched. ${complaint}`,
    );
  }
}

/** Gives a git folder, or a part of one, each file of its copy that it lacks. `HEAD` comes last, as the sign of a whole one. */
export async function fillIn(disk: Disk, copy: string, folder: string): Promise<void> {
  const isHead = (path: string): number => Number(path === `${copy}/HEAD`);
  for (const [path, stats] of [...disk.below(copy)].sort(([a], [b]) => isHead(a) - isHead(b))) {
    const target = folder + path.slice(copy.length);
    const found = lstat(target);
    if (stats.isDirectory() && found && !found.isDirectory()) throw new Error(`${target} is no longer a folder.`);
    // An object never changes, so one that differs is damaged, as by a `sed -i` over every file.
    const isDamaged = found?.isFile() && OBJECT.test(path) && Math.abs(found.mtimeMs - stats.mtimeMs) > 2;
    if (found && !isDamaged || path.endsWith(PARTIAL)) continue;
    if (stats.isDirectory()) mkdirSync(raw(target), { recursive: true });
    else replaceWithCopy(path, target, stats);
    await disk.pause();
  }
}

/** Git may be tidying up in the background, and a file that it has removed needs no copy. */
function unlessGone(copy: () => void): void {
  try {
    copy();
  } catch (error) {
    if (errnoOf(error) !== "ENOENT") throw error;
  }
}
