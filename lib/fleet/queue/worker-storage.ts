import { existsSync, mkdirSync, readFileSync, rmSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { Failure } from "../../core/errors.ts";
import type { Host } from "../../core/host.ts";
import type { Usage } from "../../core/protocol/outcome.ts";
import { cloneOnce } from "../../git/clone.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import { tryLock } from "../../store/lock.ts";
import { createOnce, listFolder, writeFile } from "../../system/files.ts";
import { nameFor, statOf } from "../../system/paths.ts";
import { attempt } from "../../util/errors.ts";
import { KeyedMutex, orAbort } from "../../util/waiting.ts";
import { Network } from "../network.ts";
import type { JobOrder, JobResult } from "../order.ts";
import { isRepository } from "../sources.ts";

const KEPT_FOR_MS = 7 * 86_400_000;

export type JobName = Pick<JobOrder, "uid" | "slug">;

/** What a storage knows of a job, and Redis might lose. */
interface Kept {
  spend?: { run: string; usage: Usage };
  /** Only that of a job that is done. */
  result?: JobResult;
}

/** A worker's disk: its copies of repositories, its jobs' clones, and what they spent and made. */
export class WorkerStorage {
  /** Names this storage on the queue, so that a retried job comes back to its clone. */
  readonly id: string;
  readonly #jobs: string;
  readonly #repos: string;
  readonly #network = new Network();
  readonly #updates = new KeyedMutex<string>();

  constructor(private readonly runtime: Runtime) {
    const root = join(runtime.host.home, "worker");
    const own = firstFreeFolder(runtime.host, root);
    this.#repos = join(root, "repos");
    this.#jobs = join(own, "jobs");
    const idFile = join(own, "id");
    if (!existsSync(idFile)) createOnce(idFile, crypto.randomUUID());
    // Machines that were made from one image have the same file.
    this.id = `${hostname()}:${readFileSync(idFile, "utf8")}`;
  }

  /** The uids of the fleets that it has had jobs of. */
  fleets(): string[] {
    return listFolder(this.#jobs).map(({ name }) => name);
  }

  jobsOf(uid: string): JobName[] {
    return listFolder(join(this.#jobs, uid)).map(({ name }) => ({ uid, slug: name }));
  }

  folderFor({ uid, slug }: JobName): string {
    return join(this.#jobs, uid, slug);
  }

  kept(job: JobName): Kept {
    return attempt(() => JSON.parse(readFileSync(join(this.folderFor(job), "kept.json"), "utf8"))) ?? {};
  }

  /** A result takes the place of its job's clone. */
  keep(job: JobName, changes: Kept): void {
    const folder = this.folderFor(job);
    writeFile(join(folder, "kept.json"), JSON.stringify({ ...this.kept(job), ...changes }));
    // A job can leave files that cannot be deleted, and has still succeeded.
    for (const name of changes.result ? ["work", "output"] : []) attempt(() => remove(join(folder, name)));
  }

  discard(job: JobName): void {
    attempt(() => remove(this.folderFor(job)));
  }

  /** The submitter's checkout where this machine has it, else this worker's copy of the remote. */
  async sourceFor({ checkout, remote, base }: JobOrder, signal: AbortSignal): Promise<string> {
    const has = (path: string): Promise<string | undefined> | false =>
      isRepository(path) && this.runtime.git(path, signal).commitOf(base);
    if (checkout && await has(checkout)) return checkout;
    if (!remote) throw new Failure("unreachable", `This worker has no ${checkout}, and that repository has no origin.`);

    const path = join(this.#repos, nameFor(remote));
    const git = this.runtime.git(path, signal);
    const update = async (): Promise<void> => {
      await this.#network.reach(remote, signal, () => cloneOnce(git, remote, path, false));
      if (await has(path)) return;
      await this.#network.reach(remote, signal, () => git.text(["fetch", "--quiet", "--tags", "--force", "origin"]));
      // No branch or tag need lead to it: it may be a pull request's, or have been rebased away.
      if (!await has(path)) await git.result(["fetch", "--quiet", "origin", `${base}:refs/helix/${base}`]);
    };
    await orAbort(this.#updates.run(path, update), signal);
    if (!await has(path)) {
      throw new Failure("unreachable", `${remote} does not have the base commit ${base}. Push it first.`);
    }
    return path;
  }

  /** Deletes what is left of a fleet, if it is old. */
  sweep(uid: string): void {
    const folder = join(this.#jobs, uid);
    if (Date.now() - (statOf(folder)?.mtimeMs ?? 0) > KEPT_FOR_MS) attempt(() => remove(folder));
  }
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

function remove(folder: string): void {
  rmSync(folder, { recursive: true, force: true });
}
