// A worker's disk: its copies of repositories, its jobs' clones, and what those jobs have spent and made.
import { existsSync, mkdirSync, readFileSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { Failure } from "../../core/errors.ts";
import type { Host } from "../../core/host.ts";
import type { Usage } from "../../core/protocol/outcome.ts";
import { type Changes, importChanges } from "../../git/changes.ts";
import { cloneOnce, depthFlag, isRepository } from "../../git/clone.ts";
import type { Git } from "../../git/git.ts";
import { tryLock } from "../../store/lock.ts";
import { createOnce, listFolder, removeFolder, writeFile } from "../../system/files.ts";
import { nameFor, statOf } from "../../system/paths.ts";
import { attempt } from "../../util/errors.ts";
import { KeyedMutex, orAbort } from "../../util/waiting.ts";
import { type BundledFile, storeBundle } from "../plan/files.ts";
import type { Remotes } from "../repos/remotes.ts";
import { isShallow } from "../repos/sources.ts";
import type { JobOrder, JobResult, OrderHead } from "../work/order.ts";
import { LostData } from "./transfer.ts";

const KEPT_FOR_MS = 7 * 86_400_000;
/** A fleet's files lie beside its jobs, under a name that no slug has. */
const FILES = ".files";

export type JobName = Pick<OrderHead, "uid" | "slug">;

/** What the disk knows of a job, and Redis might lose. */
interface Kept {
  spend?: { run: string; usage: Usage };
  /** The round that was begun last, and its result if it is done. */
  roundNumber?: number;
  result?: JobResult;
}

export class WorkerStorage {
  /** Names this storage on the queue, so that a retried or revised job comes back to its clone or conversation. */
  readonly id: string;
  readonly #jobs: string;
  readonly #repos: string;
  readonly #updates = new KeyedMutex<string>();

  constructor(host: Host) {
    const root = join(host.home, "worker");
    const own = firstFreeFolder(host, root);
    this.#repos = join(root, "repos");
    this.#jobs = join(own, "jobs");
    const idFile = join(own, "id");
    if (!existsSync(idFile)) createOnce(idFile, crypto.randomUUID());
    // Machines that were made from one image have the same file.
    this.id = `${hostname()}:${readFileSync(idFile, "utf8")}`;
  }

  /** Returns the uids of the fleets that it has had jobs of. */
  fleets(): string[] {
    return listFolder(this.#jobs).map(({ name }) => name);
  }

  jobsOf(uid: string): JobName[] {
    return listFolder(join(this.#jobs, uid)).flatMap(({ name }) => name === FILES ? [] : { uid, slug: name });
  }

  folderFor({ uid, slug }: JobName): string {
    return join(this.#jobs, uid, slug);
  }

  kept(job: JobName): Kept {
    return attempt(() => JSON.parse(readFileSync(join(this.folderFor(job), "kept.json"), "utf8"))) ?? {};
  }

  keep(job: JobName, changes: Kept): void {
    writeFile(join(this.folderFor(job), "kept.json"), JSON.stringify({ ...this.kept(job), ...changes }));
  }

  /** Stores a result in place of its job's clone. The files of its changes stay where they are. */
  async keepResult(job: JobName, result: JobResult): Promise<void> {
    this.keep(job, { result });
    for (const name of ["work", "output", "start"]) await tryToRemove(join(this.folderFor(job), name));
  }

  /** Returns a round's result, if the round was done here and its files are still there. */
  resultOf(job: JobName, wanted: number): JobResult | undefined {
    const { result, roundNumber } = this.kept(job);
    return roundNumber === wanted && (!result?.changes || existsSync(result.changes.pack)) ? result : undefined;
  }

  discard(job: JobName): Promise<void> {
    return tryToRemove(this.folderFor(job));
  }

  /** Returns the folder of a fleet's files, which `fetch` gets from the queue the first time. */
  async filesFor(uid: string, digest: string, fetch: () => Promise<BundledFile[] | null>): Promise<string> {
    const folder = join(this.#jobs, uid, FILES, digest);
    if (existsSync(folder)) return folder;
    const files = await fetch();
    if (!files) throw new LostData();
    storeBundle(folder, files);
    return folder;
  }

  /**
   * Returns the submitter's checkout where this machine has it, and else this worker's copy of the remote.
   * `fetchStart` gets the objects of a round's start that are on no remote.
   */
  async sourceFor(
    order: JobOrder,
    git: Git,
    remotes: Remotes,
    fetchStart?: (folder: string) => Promise<Changes>,
  ): Promise<string> {
    const { checkout, remote, depth, base, round } = order;
    const commits = [base, round?.start ?? [], round?.merge ?? []].flat();
    if (checkout && !(await missingIn(git.at(checkout), commits)).length) return checkout;
    if (!remote) throw new Failure("unreachable", `This worker has no ${checkout}, and that repository has no origin.`);

    const copy = git.at(join(this.#repos, nameFor(depth ? `${remote} ${depth}` : remote)));
    const fetch = (...args: string[]): Promise<unknown> =>
      remotes.read(remote, copy, (git) => git.text(["fetch", "--quiet", "--force", ...args]));
    const update = async (): Promise<void> => {
      await remotes.read(remote, copy, (git) => cloneOnce(git, remote, copy.dir, { withoutFiles: true, depth }));
      const pushed = fetchStart ? [base] : commits;
      if (round?.merge && await isShallow(copy)) await fetch("--unshallow", "origin");
      if (!depth && (await missingIn(copy, pushed)).length) await fetch("--tags", "origin");
      // No branch or tag need lead to a commit: it may be a pull request's, or have been rebased away.
      for (const commit of await missingIn(copy, pushed)) {
        const flags = round?.merge || commit !== base ? [] : depthFlag(depth);
        await fetch(...flags, "origin", `${commit}:refs/helix/${commit}`).catch(() => git.signal.throwIfAborted());
      }
      const [missing] = await missingIn(copy, pushed);
      if (missing) {
        throw new Failure("unreachable", `${remote} does not have the base commit ${missing}. Push it first.`);
      }
      if (fetchStart) await importChanges(copy, await fetchStart(join(this.folderFor(order), "start")));
    };
    await orAbort(this.#updates.run(copy.dir, update), git.signal);
    return copy.dir;
  }

  /** Deletes what is left of a fleet, if it is old. */
  async sweep(uid: string): Promise<void> {
    const folder = join(this.#jobs, uid);
    if (Date.now() - (statOf(folder)?.mtimeMs ?? 0) > KEPT_FOR_MS) await tryToRemove(folder);
  }
}

async function missingIn(git: Git, commits: string[]): Promise<string[]> {
  if (!isRepository(git.dir)) return commits;
  const missing: string[] = [];
  for (const commit of new Set(commits)) if (!await git.commitOf(commit)) missing.push(commit);
  return missing;
}

/**
 * Workers that share a home each hold a folder of it for life, so that a frozen one keeps no job from the others.
 * A worker that restarts finds its folder free again.
 */
function firstFreeFolder(host: Host, root: string): string {
  for (let number = 1;; number++) {
    const folder = join(root, String(number));
    mkdirSync(folder, { recursive: true });
    if (tryLock(host, folder)) return folder;
  }
}

/** A job can leave files that cannot be deleted, and has still succeeded. */
function tryToRemove(folder: string): Promise<void> {
  return removeFolder(folder).catch(() => {});
}
