// Checks out a clone's submodules, and finds work in them, which one commit cannot hold.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { Failure } from "../core/errors.ts";
import { isLocalAddress } from "./clone.ts";
import type { Git } from "./git.ts";

/** Runs a transfer from a remote, with whatever credentials and retries its caller has. */
export type Transfer = (git: Git, work: (git: Git) => Promise<unknown>) => Promise<unknown>;

/** Checks out each submodule of a fresh clone. Returns a warning for each that cannot be fetched, which stays empty. */
export async function checkOutSubmodules(clone: Git, transfer: Transfer = (git, work) => work(git)): Promise<string[]> {
  const paths = await submodulePaths(clone);
  if (!paths.length) return [];
  // A repository from another machine may not name folders on this one.
  const isLocal = isLocalAddress(await clone.text(["config", "remote.origin.url"]));
  const git = clone.withConfig(isLocal ? [["protocol.file.allow", "always"]] : []);
  const warnings: string[] = [];
  for (const path of paths) {
    const only = ["--", `:(literal)${path}`];
    try {
      await transfer(git, (git) => git.text(["submodule", "--quiet", "update", "--init", "--recursive", ...only]));
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      warnings.push(`The submodule ${path} cannot be fetched, so it is left empty. ${error.message}`);
      // Half a checkout would look like work.
      await git.result(["submodule", "--quiet", "deinit", "--force", ...only]);
    }
  }
  return warnings;
}

/** Lists the submodules that are checked out. */
export async function submodulesOf(clone: Git): Promise<[path: string, git: Git][]> {
  return (await submodulePaths(clone)).filter((path) => existsSync(join(clone.dir, path, ".git")))
    .map((path) => [path, clone.at(join(clone.dir, path))]);
}

/** Tells whether a nested repository is a declared submodule, at a commit that others can fetch. */
export async function isPublishedSubmodule(clone: Git, path: string): Promise<boolean> {
  const declared = ["config", "--file=.gitmodules", "--fixed-value", "--get-regexp", "path$", path];
  const published = ["for-each-ref", "--contains", "HEAD", "refs/remotes", "refs/tags"];
  return Boolean(await clone.maybe(declared) && await clone.at(join(clone.dir, path)).maybe(published));
}

async function submodulePaths(clone: Git): Promise<string[]> {
  if (!existsSync(join(clone.dir, ".gitmodules"))) return [];
  const entries = await clone.paths(["ls-files", "--stage", "-z"]);
  return [...new Set(entries.flatMap((entry) => /^160000 [^\t]*\t([^]*)/.exec(entry)?.[1] ?? []))];
}
