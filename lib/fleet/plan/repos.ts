// Expands the repositories as the user named them (folders, globs, URLs, a forge's patterns) into jobs.
import { existsSync, realpathSync } from "node:fs";
import { isAbsolute, normalize } from "node:path";
import { Failure, UsageError } from "../../core/errors.ts";
import type { Host } from "../../core/host.ts";
import { isUrl } from "../../git/clone.ts";
import { findProject, pathOf } from "../../project/registry.ts";
import { isDirectory, resolveTyped } from "../../system/paths.ts";
import { linkedGitDir } from "../../system/place.ts";
import type { NamedRepo, RepoEntry } from "../protocol/plan.ts";
import type { ForgeAccess } from "../repos/forges.ts";
import { withoutPage, withScheme } from "./addresses.ts";
import { withRealFolders } from "./file.ts";
import { type FoundJob, repoName } from "./names.ts";

const GLOB = /[*?[{]/;

export function isGlob(text: string): boolean {
  return GLOB.test(text);
}

export function entryOf({ entry }: NamedRepo): RepoEntry {
  return typeof entry === "string" ? { repo: entry } : entry;
}

/** Tells whether an address asks a forge for a list of its repositories. */
export function isForgePattern(forges: ForgeAccess, address: string): boolean {
  return isUrl(address) && isGlob(forges.locate(address)?.repo.split("/").at(-1) ?? "");
}

/**
 * Turns a page's address, `HOST/owner/name` and, on the fleet's `forge`, `owner/name` into the repository's address.
 * A folder or a registered project of that name comes first.
 */
export function withForgeAddress(
  host: Host,
  forges: ForgeAccess,
  forge: string | undefined,
  named: NamedRepo,
): NamedRepo {
  const entry = entryOf(named);
  const { repo } = entry;
  const isShort = forge && /^\w[\w.-]*(\/[^/\s:]+)+\/?$/.test(repo);
  const url = withScheme(forges.sites, repo) ??
    (isShort ? forges.named(forge).cloneUrl(repo.replace(/(\.git)?\/?$/, "")) : undefined);
  const address = withoutPage(forges.sites, url && !isLocalName(host, repo, named.from) ? url : repo);
  return address === repo ? named : { ...named, entry: { ...entry, repo: address } };
}

function isLocalName(host: Host, repo: string, from: string): boolean {
  return Boolean(findProject(host, repo)) || existsSync(resolveTyped(repo, from, host.userHome)) ||
    isGlob(repo) && matchFolders(host, repo, from).length > 0;
}

/** Returns a job for each repository that one entry names. A `dir` is still as the user wrote it. */
export async function expandRepo(host: Host, forges: ForgeAccess, named: NamedRepo): Promise<FoundJob[]> {
  const { topic, exclude = [], ...entry } = withRealFolders(host, entryOf(named), named.from);
  const dir = entry.dir && normalize(entry.dir).replace(/\/$/, "");
  if (dir && (isAbsolute(dir) || dir.split("/")[0] === "..")) {
    throw new UsageError(`repos: The dir "${entry.dir}" must be inside its repository.`);
  }
  if (entry.ref?.startsWith("-")) throw new UsageError(`repos: "${entry.ref}" is not a ref.`);
  const isPattern = isForgePattern(forges, entry.repo);
  if (topic && !isPattern) {
    throw new UsageError(`repos: "${entry.repo}" is no forge's pattern, so it can have no topic.`);
  }

  const excluded = exclude.map((pattern) => new Bun.Glob(pattern.toLowerCase()));
  const found = (isPattern ? await listForge(forges, entry.repo, topic) : findRepos(host, entry.repo, named.from))
    .filter(({ repo, path }) => {
      const names = [repoName(repo), path ?? []].flat();
      return !excluded.some((glob) => names.some((name) => glob.match(name.toLowerCase())));
    });
  if (!found.length) {
    const narrowed = [topic && ` with the topic "${topic}"`, exclude.length && " that is not excluded"].filter(Boolean);
    throw new UsageError(`repos: "${entry.repo}" matches no repository${narrowed.join("")}.`);
  }
  return found.map(({ repo, checkout }) => {
    return { ...entry, dir, repo, checkout, worktreeOf: isUrl(repo) ? undefined : linkedGitDir(repo) };
  });
}

interface FoundRepo {
  repo: string;
  checkout?: string;
  /** Its path below the organisation or group that was listed. */
  path?: string;
}

function findRepos(host: Host, repo: string, from: string): FoundRepo[] {
  if (isUrl(repo)) {
    if (!repo.includes("*")) return [{ repo }];
    throw new UsageError(
      `repos: A URL can have a glob only as its last part, and on a known forge. See "forges" in config.json.`,
    );
  }
  const path = resolveTyped(repo, from, host.userHome);
  if (existsSync(path)) return [{ repo: realpathSync(path) }];
  const project = findProject(host, repo);
  if (project) return [{ repo: project.source, checkout: isUrl(project.source) ? pathOf(host, project) : undefined }];
  // A folder that is missing fails its own job, and stops no other.
  if (!isGlob(repo)) return [{ repo: path }];
  const folders = matchFolders(host, repo, from);
  if (folders.length) return folders.map((folder) => ({ repo: realpathSync(folder) }));
  throw new UsageError(`repos: "${repo}" matches no folder, starting from ${from}. For a forge's, give forge: NAME.`);
}

function matchFolders(host: Host, glob: string, from: string): string[] {
  const escape = (path: string): string => path.replace(/[*?[\]{}\\!]/g, "\\$&");
  const pattern = new Bun.Glob(resolveTyped(glob, escape(from), escape(host.userHome)).slice(1));
  return [...pattern.scanSync({ cwd: "/", onlyFiles: false, absolute: true, followSymlinks: true })]
    .filter(isDirectory).sort();
}

/** The addresses keep the pattern's own form, so that one given over SSH is cloned over SSH. */
async function listForge(forges: ForgeAccess, pattern: string, topic: string | undefined): Promise<FoundRepo[]> {
  const { site, repo } = forges.locate(pattern)!;
  const owner = repo.slice(0, repo.lastIndexOf("/"));
  const glob = new Bun.Glob(repo.slice(owner.length + 1).toLowerCase());
  const listed = await (await forges.connect(site)).listRepositories(owner).catch((error) => {
    throw error instanceof Failure ? new UsageError(`repos: ${error.message}`) : error;
  });
  const prefix = pattern.replace(/[^/]+\/*$/, "");
  return listed
    .filter(({ path, topics }) =>
      glob.match(path.split("/").at(-1)!.toLowerCase()) &&
      (!topic || topics.some((name) => name.toLowerCase() === topic.toLowerCase()))
    )
    .map(({ path }) => path.slice(owner.length + 1)).sort()
    .map((path) => ({ repo: `${prefix}${path}.git`, path }));
}
