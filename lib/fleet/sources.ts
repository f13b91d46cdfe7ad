import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { Failure } from "../core/errors.ts";
import type { Host } from "../core/host.ts";
import { cloneOnce, isUrl } from "../git/clone.ts";
import type { Git } from "../git/git.ts";
import type { Runtime } from "../runtime/runtime.ts";
import { folderOf } from "../store/folders.ts";
import { isDirectory, nameFor } from "../system/paths.ts";
import { findGitRoot } from "../system/place.ts";
import { KeyedMutex } from "../util/waiting.ts";
import { Network } from "./network.ts";
import type { JobPlan } from "./plan.ts";

/** Without the empty refmap, a mirror's configuration would have this move its branches. */
const FETCH = [
  "fetch",
  "--quiet",
  "--refmap=",
  "--no-write-fetch-head",
  "--no-recurse-submodules",
  "--no-prune",
  "origin",
];

/** The repository that gets a job's commit: the user's own, or helix's clone of a URL. */
export function sourcePath(host: Host, fleet: string, { repo, checkout }: JobPlan): string {
  if (!isUrl(repo)) return repo;
  return checkout ?? join(folderOf(host, "fleet", fleet), "repos", nameFor(repo));
}

export function isRepository(path: string): boolean {
  return existsSync(join(path, ".git")) || existsSync(join(path, "HEAD")) && isDirectory(join(path, "objects"));
}

export interface Source {
  git: Git;
  /** The address of its `origin`. */
  remote?: string;
  /** It is helix's clone of a URL, whose own branches are only as new as the clone. */
  isCopy?: boolean;
}

interface RemoteHeads {
  /** Commits by branch. */
  branches: Map<string, string>;
  defaultBranch?: string;
}

/** The source repositories of one fleet. Each is cloned once, and its remote is asked once, however many jobs it has. */
export class Sources {
  readonly network = new Network();
  readonly #opened = new Map<string, Promise<Source>>();
  readonly #heads = new Map<Source, Promise<RemoteHeads>>();
  readonly #fetches = new KeyedMutex<Source>();

  constructor(
    private readonly runtime: Runtime,
    private readonly fleet: string,
    private readonly signal: AbortSignal,
  ) {}

  open(job: JobPlan): Promise<Source> {
    return this.#opened.getOrInsertComputed(job.repo, async () => {
      const path = sourcePath(this.runtime.host, this.fleet, job);
      const git = this.runtime.git(path, this.signal);
      if (isUrl(job.repo)) {
        await this.#read(job.repo, () => cloneOnce(git, job.repo, path, Boolean(job.checkout)));
      }
      if (!isRepository(path)) {
        const around = isDirectory(path) && findGitRoot(path);
        const hint = around
          ? ` For a part of one, write { repo: ${around}, dir: ${path.slice(around.length + 1)} }.`
          : "";
        const fault = existsSync(path) ? "is not a git repository" : "does not exist";
        throw new Failure("not_a_repository", `${path} ${fault}.${hint}`);
      }
      const origin = await git.maybe(["config", "remote.origin.url"]);
      return { git, remote: origin && !isUrl(origin) ? resolve(path, origin) : origin, isCopy: isUrl(job.repo) };
    });
  }

  /** Throws if the branch, or one whose name is in its way, is here or on the remote. At `own` it is this fleet's. */
  async requireFree(source: Source, branch: string, own?: string): Promise<void> {
    const listing = await source.git.text(["for-each-ref", "--format=%(objectname)%09%(refname)", "refs/heads"]);
    refuseClash(branchesIn(listing), branch, own, `in ${source.git.dir}`);
    await this.requireFreeOnOrigin(source, branch, own);
  }

  async requireFreeOnOrigin(source: Source, branch: string, own?: string): Promise<void> {
    refuseClash((await this.#headsOf(source)).branches, branch, own, "on origin");
  }

  /** `ref`, else the newest commit of origin's default branch, else HEAD. */
  async baseOf(source: Source, ref: string | undefined): Promise<{ base: string; baseBranch?: string }> {
    const { git } = source;
    const { branches, defaultBranch } = await this.#headsOf(source);
    const baseBranch = ref ? ref.replace(/^origin\//, "") : defaultBranch;
    const tip = branches.get(baseBranch ?? "");
    const own = ref && !ref.startsWith("origin/") && !(tip && source.isCopy) && await git.commitOf(ref);
    if (own) return { base: own, baseBranch: tip && baseBranch };
    if (tip) {
      const tracking = `refs/remotes/origin/${baseBranch}`;
      if (await git.commitOf(tracking) !== tip) await this.#fetch(source, `+refs/heads/${baseBranch}:${tracking}`);
      return { base: await git.commitOf(tip) ?? (await git.commitOf(tracking))!, baseBranch };
    }
    if (ref && source.remote) {
      await this.#fetch(source, "--tags", "+refs/heads/*:refs/remotes/origin/*").catch(() => {});
    }
    const base = await git.commitOf(ref ?? "HEAD");
    if (base) return { base };
    throw ref
      ? new Failure("no_such_ref", `There is no ref ${ref}.`)
      : new Failure("empty_repository", "The repository has no commit to start from, at HEAD or on a default branch.");
  }

  /** One at a time in each repository, since two fetches would fight over its refs. */
  #fetch(source: Source, ...what: string[]): Promise<unknown> {
    const fetch = (): Promise<string> => this.#read(source.remote!, () => source.git.text([...FETCH, ...what]));
    return this.#fetches.run(source, fetch);
  }

  #read<T>(address: string, transfer: () => Promise<T>): Promise<T> {
    return this.network.reach(address, this.signal, transfer).catch((error) => {
      throw error instanceof Failure ? new Failure("unreachable", error.message) : error;
    });
  }

  #headsOf(source: Source): Promise<RemoteHeads> {
    return this.#heads.getOrInsertComputed(source, async () => {
      const list = (): Promise<string> => source.git.text(["ls-remote", "--symref", "origin", "HEAD", "refs/heads/*"]);
      const listing = source.remote ? await this.#read(source.remote, list) : "";
      return {
        branches: branchesIn(listing),
        defaultBranch: /^ref: refs\/heads\/(.+)\tHEAD$/m.exec(listing)?.[1],
      };
    });
  }
}

function branchesIn(listing: string): Map<string, string> {
  return new Map([...listing.matchAll(/^(\w+)\trefs\/heads\/(.+)$/gm)].map(([, commit, name]) => [name!, commit!]));
}

function refuseClash(branches: Map<string, string>, branch: string, own: string | undefined, where: string): void {
  for (const [name, commit] of branches) {
    if (name === branch ? commit !== own : name.startsWith(`${branch}/`) || branch.startsWith(`${name}/`)) {
      const message = `The branch ${name} is already ${where}. Delete it, or resume with another --branch.`;
      throw new Failure("branch_exists", message);
    }
  }
}
