// This folder reaches repositories: their copies here, their remotes and their forges.
// This file has the repositories that jobs start from and that get their commits: the user's own, or helix's clones of URLs.
import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { Failure } from "../../core/errors.ts";
import type { Host } from "../../core/host.ts";
import { cloneOnce, depthFlag, gitDirOf, isRepository, isUrl } from "../../git/clone.ts";
import type { Git } from "../../git/git.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import { folderOf } from "../../store/folders.ts";
import { isDirectory, nameFor } from "../../system/paths.ts";
import { findGitRoot } from "../../system/place.ts";
import { KeyedMutex } from "../../util/waiting.ts";
import type { JobPlan } from "../protocol/plan.ts";
import type { Remotes } from "./remotes.ts";

/** Without the empty refmap, a mirror's configuration would have a fetch move its branches. */
const FETCH = ["fetch", "--quiet", "--refmap=", "--no-write-fetch-head", "--no-recurse-submodules", "--no-prune"];
const SETTINGS_READ = /^(remote\.origin\.url|commit\.gpgsign|includeif\..*)$/.source;
const TRACKING = "refs/remotes/origin";

export type Located = Pick<JobPlan, "repo" | "checkout">;

/** Returns the folder in which a fleet keeps its clones of URLs. */
export function clonesFolder(host: Host, fleet: string): string {
  return join(folderOf(host, "fleet", fleet), "repos");
}

export function sourcePath(host: Host, fleet: string, job: Located): string {
  return pathIn(clonesFolder(host, fleet), job);
}

function pathIn(folder: string, { repo, checkout }: Located): string {
  return isUrl(repo) ? checkout ?? join(folder, nameFor(repo)) : repo;
}

export interface Source {
  git: Git;
  /** The address of its `origin`. */
  remote?: string;
  /** It is helix's clone of a URL, whose own branches are only as new as the clone. */
  isCopy?: boolean;
  /** The history that helix's clone was made with, if it was not all. */
  depth?: number;
  /** The user's own commits there are signed. */
  signsCommits?: boolean;
}

export interface SourcesOptions {
  runtime: Runtime;
  remotes: Remotes;
  /** Gets the clones of URLs. */
  folder: string;
  depth?: number;
  signal: AbortSignal;
}

interface RemoteHeads {
  /** Commits by branch. */
  branches: Map<string, string>;
  defaultBranch?: string;
}

/** Opens each source once, and lists its remote's branches once, however many jobs it has. */
export class Sources {
  readonly #opened = new Map<string, Promise<Source>>();
  readonly #heads = new Map<Source, Promise<RemoteHeads>>();
  readonly #moved = new Map<string, string>();
  /** Origin's branches as each source had fetched them, when its refs were last listed. */
  readonly #fetched = new Map<Source, Map<string, string>>();
  #configOfClones?: string;
  readonly #fetches = new KeyedMutex<Source>();

  constructor(private readonly options: SourcesOptions) {}

  open(job: Located): Promise<Source> {
    return this.#opened.getOrInsertComputed(job.repo, () => this.#open(job));
  }

  /** Returns git in a job's source, if this machine has it. Nothing is cloned. */
  ifPresent(job: Located): Git | undefined {
    const { runtime, folder, signal } = this.options;
    const path = pathIn(folder, job);
    return isRepository(path) ? runtime.git(path, signal) : undefined;
  }

  /** Returns the address of a job's `origin`, without cloning it. */
  async remoteOf(job: Located): Promise<string | undefined> {
    return isUrl(job.repo) ? job.repo : (await this.open(job)).remote;
  }

  /** Throws if the branch, or one whose name is in its way, is here or on the remote. At `own` it is this fleet's. */
  async requireFree(source: Source, branch: string, own?: string): Promise<void> {
    const format = "--format=%(objectname)%09%(refname)";
    const listing = await source.git.text(["for-each-ref", format, "refs/heads", TRACKING]);
    this.#fetched.set(source, branchesIn(listing, TRACKING));
    refuseClash(branchesIn(listing), branch, own, `in ${source.git.dir}`);
    refuseClash((await this.headsOf(source)).branches, branch, own, "on origin");
  }

  /** Returns the commit at `ref`, else the newest of origin's default branch, else HEAD. */
  async baseOf(source: Source, ref: string | undefined): Promise<{ base: string; baseBranch?: string }> {
    const { git, remote, isCopy, depth } = source;
    const { branches, defaultBranch } = await this.headsOf(source);
    const baseBranch = ref ? ref.replace(/^origin\//, "") : defaultBranch;
    const tip = branches.get(baseBranch ?? "");
    const own = ref && !ref.startsWith("origin/") && !(tip && isCopy) && await git.commitOf(ref);
    if (own) return { base: own, baseBranch: tip && baseBranch };
    if (tip) return { base: await this.#fetchBranch(source, baseBranch!, tip, depthFlag(depth)), baseBranch };
    if (ref && remote) {
      const all = await isShallow(git) && isCopy ? ["--unshallow"] : [];
      await this.#fetch(source, [...all, "--tags", "origin", "+refs/heads/*:refs/remotes/origin/*"]).catch(
        ignoreFailure,
      );
    }
    const base = await git.commitOf(ref ?? "HEAD");
    if (base) return { base };
    throw ref
      ? new Failure("no_such_ref", `There is no ref ${ref}.`)
      : new Failure("empty_repository", "The repository has no commit to start from, at HEAD or on a default branch.");
  }

  /** Asks `origin` where a branch is now, without cloning. Returns nothing if it has no such branch. */
  async tipOf(job: Located, branch: string): Promise<string | undefined> {
    const { runtime, remotes } = this.options;
    const [git, remote] = isUrl(job.repo)
      ? [this.#gitFor(job, runtime.host.home), job.repo]
      : [(await this.open(job)).git, "origin"];
    const list = (git: Git): Promise<string> => git.text(["ls-remote", "--", remote, `refs/heads/${branch}`]);
    return branchesIn(await remotes.read(await this.remoteOf(job) ?? "", git, list)).get(branch);
  }

  /** Fetches a branch as `origin` has it now, and returns its commit. Returns nothing if it has no such branch. */
  async fetchTip(job: Located, branch: string): Promise<string | undefined> {
    const tip = await this.tipOf(job, branch);
    return tip && this.#fetchBranch(await this.open(job), branch, tip);
  }

  /** Fetches commits by their ids, unless this machine has them. A forge keeps a pull request's after its branch. */
  async fetchCommits(job: Located, commits: string[]): Promise<void> {
    const source = await this.open(job);
    for (const commit of commits) {
      if (!await source.git.commitOf(commit)) await this.#fetch(source, ["--", "origin", commit]);
    }
  }

  /** Fetches the rest of a shallow source's history, if these two commits have no common ancestor without it. */
  async relate(source: Source, first: string, second: string): Promise<void> {
    if (!await isShallow(source.git) || await source.git.maybe(["merge-base", first, second])) return;
    await this.deepen(source, first, second);
  }

  /** Fetches the rest of a shallow source's history. */
  async deepen(source: Source, ...commits: string[]): Promise<void> {
    if (await isShallow(source.git)) await this.#fetch(source, ["--unshallow", "origin", ...commits]);
  }

  /** Tells whether a commit that has been fetched descends from another. */
  async holds(job: Located, tip: string, commit: string): Promise<boolean> {
    const source = await this.open(job);
    if (await source.git.isAncestor(commit, tip)) return true;
    await this.deepen(source, tip);
    return await source.git.isAncestor(commit, tip);
  }

  /** From now on, git reaches a job's URL at the address that its repository has moved to. */
  follow({ repo }: Located, address: string): void {
    if (this.#moved.get(repo) === address) return;
    this.#moved.set(repo, address);
    this.#opened.delete(repo);
  }

  #gitFor({ repo }: Located, path: string): Git {
    const git = this.options.runtime.git(path, this.options.signal);
    const address = this.#moved.get(repo);
    return address ? git.withConfig([[`url.${address}.insteadOf`, repo]]) : git;
  }

  async #open(job: Located): Promise<Source> {
    const { remotes, folder } = this.options;
    const path = pathIn(folder, job);
    const git = this.#gitFor(job, path);
    // A registered project's clone is shared with other work, so it is an ordinary one.
    const clone = job.checkout ? {} : { withoutFiles: true, depth: this.options.depth };
    const isCopy = isUrl(job.repo);
    if (isCopy && !existsSync(path)) await remotes.read(job.repo, git, (git) => cloneOnce(git, job.repo, path, clone));
    if (!isRepository(path)) throw notARepository(path);

    const isOwn = isCopy && !job.checkout;
    const config = isOwn && this.#configOfClones !== undefined
      ? this.#configOfClones
      : await git.maybe(["config", "--get-regexp", SETTINGS_READ]) ?? "";
    // The fleet's own clones all have the same settings but for their addresses, unless some are included conditionally.
    if (isOwn && !/^includeif\./m.test(config)) this.#configOfClones = config;
    const valueOf = (key: string): string | undefined =>
      config.split("\n").findLast((line) => line.startsWith(`${key} `))?.slice(key.length + 1);
    const origin = isOwn ? job.repo : valueOf("remote.origin.url");
    return {
      git,
      remote: origin && !isUrl(origin) ? resolve(path, origin) : origin,
      isCopy,
      depth: isCopy ? clone.depth : undefined,
      signsCommits: /^(true|yes|on|1)$/i.test(valueOf("commit.gpgsign") ?? ""),
    };
  }

  async #fetchBranch(source: Source, branch: string, tip: string, flags: string[] = []): Promise<string> {
    const tracking = `${TRACKING}/${branch}`;
    if (this.#fetched.get(source)?.get(branch) === tip || await source.git.commitOf(tracking) === tip) return tip;
    await this.#fetch(source, [...flags, "origin", `+refs/heads/${branch}:${tracking}`]);
    return await source.git.commitOf(tip) ?? (await source.git.commitOf(tracking))!;
  }

  /** Runs one fetch at a time in each repository, since two would fight over its refs. */
  #fetch(source: Source, args: string[]): Promise<unknown> {
    const fetch = (git: Git): Promise<string> => git.text([...FETCH, ...args]);
    return this.#fetches.run(source, () => this.options.remotes.read(source.remote!, source.git, fetch));
  }

  headsOf(source: Source): Promise<RemoteHeads> {
    return this.#heads.getOrInsertComputed(source, async () => {
      const list = (git: Git): Promise<string> => git.text(["ls-remote", "--symref", "origin", "HEAD", "refs/heads/*"]);
      const listing = source.remote ? await this.options.remotes.read(source.remote, source.git, list) : "";
      return { branches: branchesIn(listing), defaultBranch: /^ref: refs\/heads\/(.+)\tHEAD$/m.exec(listing)?.[1] };
    });
  }
}

export async function isShallow(git: Git): Promise<boolean> {
  return existsSync(join(await gitDirOf(git), "shallow"));
}

function ignoreFailure(error: unknown): void {
  if (!(error instanceof Failure)) throw error;
}

function notARepository(path: string): Failure {
  const around = isDirectory(path) && findGitRoot(path);
  const said = !existsSync(path)
    ? "does not exist. If it is a forge's repository, give forge: NAME."
    : around
    ? `is not a git repository. For a part of one, write { repo: ${around}, dir: ${path.slice(around.length + 1)} }.`
    : "is not a git repository.";
  return new Failure("not_a_repository", `${path} ${said}`);
}

function branchesIn(listing: string, folder = "refs/heads"): Map<string, string> {
  const refs = [...listing.matchAll(/^(\w+)\t(.+)$/gm)].filter(([, , ref]) => ref!.startsWith(`${folder}/`));
  return new Map(refs.map(([, commit, ref]) => [ref!.slice(folder.length + 1), commit!]));
}

function refuseClash(branches: Map<string, string>, branch: string, own: string | undefined, where: string): void {
  for (const [name, commit] of branches) {
    if (name === branch ? commit !== own : name.startsWith(`${branch}/`) || branch.startsWith(`${name}/`)) {
      const message = `The branch ${name} is already ${where}. Delete it, or resume with another --branch.`;
      throw new Failure("branch_exists", message);
    }
  }
}
