// Pushes jobs' commits, and runs `publish`. If either fails, the commit stays.
import { join } from "node:path";
import { Failure } from "../../core/errors.ts";
import { withoutCredentials } from "../../core/secrets.ts";
import { describeCommand } from "../../core/shell.ts";
import { isLocalAddress, makeClone } from "../../git/clone.ts";
import { createBranch } from "../../git/commits.ts";
import type { Git } from "../../git/git.ts";
import { checkOutSubmodules } from "../../git/submodules.ts";
import { Sandbox } from "../../sandbox/sandbox.ts";
import { SandboxedShell } from "../../sandbox/shell.ts";
import { removeFolder } from "../../system/files.ts";
import { placeHeldTo } from "../../system/place.ts";
import { clip } from "../../util/text.ts";
import { Semaphore } from "../../util/waiting.ts";
import type { FleetContext } from "../context.ts";
import type { Delivery } from "../job/decide.ts";
import type { JobPlan } from "../protocol/plan.ts";

const PUBLISH_TIMEOUT_MS = 10 * 60_000;
const MAX_OUTPUT_CHARS = 4000;
const PUSH = ["-c", "remote.origin.mirror=false", "push", "--quiet", "--no-follow-tags", "--recurse-submodules=no"];

export class Publisher {
  readonly #publishing = new Semaphore(1);

  constructor(private readonly context: FleetContext) {}

  /** Follows a resume with another --branch. The old one stays, since the user may have built on it. */
  async renameBranch(job: JobPlan): Promise<void> {
    const { log, sources, branches } = this.context;
    const [commit, branch] = [log.job(job).commit!, branches.get(job.name)!];
    const source = await sources.open(job);
    await sources.requireFree(source, branch, commit);
    await createBranch(source.git, branch, commit);
    log.recordJob("job.branched", { name: job.name, branch });
  }

  async push(job: JobPlan, { pr }: Delivery): Promise<void> {
    const { log, forges, sources } = this.context;
    // A branch is of no use there if its pull request cannot follow.
    if (pr) forges.require(await sources.remoteOf(job));
    await this.pushCommit(job, log.job(job).commit!);
    log.recordJob("job.pushed", { name: job.name });
  }

  /**
   * Pushes a commit onto `parent`, or as a new branch. Throws `branch_moved`, and moves nothing, if origin's branch is
   * anywhere else. It is safe to repeat.
   */
  async pushCommit(job: JobPlan, commit: string, parent?: string): Promise<void> {
    const { log, sources } = this.context;
    const { branch, hasLfs, round } = log.job(job);
    try {
      // Hooks are off, and it is a hook that would send these.
      if (hasLfs || round?.result?.hasLfs) await this.#send(job, (git) => git.text(["lfs", "push", "origin", commit]));
      await this.#moveRemoteBranch(job, parent, commit);
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      const failure = new Failure("push_failed", error.message);
      if (!error.message.includes("rejected]")) throw failure;
      const tip = await sources.fetchTip(job, branch!);
      if (tip === parent) throw failure;
      // An earlier try may have pushed it, and someone may have built on it since.
      if (tip && await (await sources.open(job)).git.isAncestor(commit, tip)) return;
      const what = parent ? "has moved on origin" : "is already on origin. Delete it, or resume with another --branch";
      throw new Failure("branch_moved", `The branch ${branch} ${what}. The commit ${commit} was not pushed.`);
    }
  }

  /** Deletes a job's branch on origin, if it is still at `tip`. */
  deleteBranch(job: JobPlan, tip: string): Promise<void> {
    return this.#moveRemoteBranch(job, tip, "");
  }

  publish(job: JobPlan, command: string): Promise<void> {
    const folder = join(this.context.log.folder, "publish");
    return this.#publishing.use(
      this.context.signal,
      () => this.#publishIn(folder, job, command).finally(() => removeFolder(folder)),
    );
  }

  /** Returns the error of a job whose publish began, and was not seen to end. */
  doubt({ name }: JobPlan): Failure {
    const again = `helix fleet resume ${this.context.log.id} --job ${name}`;
    const message = `helix was stopped while publishing, so it may have happened. If it did not: ${again}`;
    return new Failure("publish_unknown", message);
  }

  /**
   * The lease only ever refuses: each commit descends from `from`, so nothing is overwritten. A plain push would
   * fast-forward a branch that someone else has made meanwhile, and bring back one that they have deleted.
   */
  async #moveRemoteBranch(job: JobPlan, from: string | undefined, to: string): Promise<void> {
    const ref = `refs/heads/${this.context.log.job(job).branch}`;
    const push = [...PUSH, `--force-with-lease=${ref}:${from ?? ""}`, "origin", `${to}:${ref}`];
    await this.#send(job, (git) => git.text(push));
  }

  async #send(job: JobPlan, work: (git: Git) => Promise<unknown>): Promise<void> {
    const { git, remote } = await this.context.sources.open(job);
    if (!remote) throw new Failure("push_failed", `${git.dir} has no origin to push to.`);
    // A remote on this machine takes its locks in this same process tree.
    await this.context.remotes.transfer(remote, isLocalAddress(remote) ? git.outlivingHelix() : git, work);
  }

  async #publishIn(folder: string, job: JobPlan, command: string): Promise<void> {
    const { userRuntime: runtime, log, signal } = this.context;
    const { name } = job;
    const { base, baseBranch = "", branch } = log.job(job);
    const checkout = join(folder, "work", job.slug);
    await this.#checkOut(job, checkout);

    const env = { HELIX_JOB: name, HELIX_BRANCH: branch!, HELIX_BASE: base!, HELIX_BASE_BRANCH: baseBranch };
    const policy = runtime.policyFor(placeHeldTo(checkout), { sandbox: "off", job: { env, readDirs: [] } });
    const sandbox = new Sandbox(runtime.host, policy);
    const shell = new SandboxedShell(sandbox, { outputDir: join(folder, "output") });
    try {
      signal.throwIfAborted();
      log.recordJob("job.published", { name, published: { command, state: "started" } });
      const result = await shell.run(command, PUBLISH_TIMEOUT_MS, signal);
      const tidy = (text: string): string => withoutCredentials(clip(text.trim(), MAX_OUTPUT_CHARS));
      // One that timed out may have done its work.
      const state = result.timedOut ? "started" : result.code ? "failed" : "done";
      log.recordJob("job.published", { name, published: { command, state }, publishOutput: tidy(result.output) });
      if (result.code) {
        throw new Failure("publish_failed", `The command \`${command}\` failed:\n${tidy(describeCommand(result))}`);
      }
    } finally {
      await shell.close();
      sandbox.close();
    }
  }

  /** Makes a clean checkout of the branch, which has none of the job's git configuration or hooks. */
  async #checkOut(job: JobPlan, path: string): Promise<void> {
    const { log, sources, remotes } = this.context;
    const { base, baseBranch, branch, commit } = log.job(job);
    const { git: source, remote = "" } = await sources.open(job);
    const git = await remotes.authenticated(remote, source, (git) => makeClone(git, path, commit!, branch!));
    await checkOutSubmodules(git, (git, work) => remotes.transfer(remote, git, work));
    // Tools such as gh look for the branch, and the one that it starts from, on origin.
    await git.text(["config", "--unset", "remote.origin.pushurl"]);
    await git.text(["update-ref", `refs/remotes/origin/${branch}`, commit!]);
    if (baseBranch) await git.text(["update-ref", `refs/remotes/origin/${baseBranch}`, base!]);
    await git.text(["branch", "--quiet", `--set-upstream-to=origin/${branch}`]);
  }
}
