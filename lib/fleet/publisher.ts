import { rm } from "node:fs/promises";
import { join } from "node:path";
import { Failure, Stop } from "../core/errors.ts";
import { withoutCredentials } from "../core/secrets.ts";
import { describeCommand } from "../core/shell.ts";
import { createBranch } from "../git/changes.ts";
import { isLocalAddress, makeClone } from "../git/clone.ts";
import type { Runtime } from "../runtime/runtime.ts";
import { Sandbox } from "../sandbox/sandbox.ts";
import { SandboxedShell } from "../sandbox/shell.ts";
import { folderOf } from "../store/folders.ts";
import { placeHeldTo } from "../system/place.ts";
import { messageOf } from "../util/errors.ts";
import { clip } from "../util/text.ts";
import { Semaphore } from "../util/waiting.ts";
import type { FleetLog } from "./log.ts";
import type { JobPlan } from "./plan.ts";
import type { Source, Sources } from "./sources.ts";

const PUBLISH_TIMEOUT_MS = 10 * 60_000;
const MAX_OUTPUT_CHARS = 4000;

/** Pushes and publishes changed jobs. If either fails the commit stays, and the job carries the error. */
export class Publisher {
  readonly #publishing = new Semaphore(1);

  constructor(
    private readonly runtime: Runtime,
    private readonly log: FleetLog,
    private readonly sources: Sources,
    private readonly branches: Map<string, string>,
    private readonly signal: AbortSignal,
  ) {}

  /** `asked` means that the user named this job, which alone repeats a publish. */
  async deliver(plan: JobPlan, asked: boolean): Promise<void> {
    const { log, signal } = this;
    const { push, publish } = log.state.plan;
    const job = log.state.jobs.get(plan.name)!;
    if (job.status !== "changed") return;
    const branch = this.branches.get(plan.name)!;
    let code = "push_failed";
    try {
      if (!job.pushed && job.branch !== branch) await this.#rebranch(plan, branch);
      if (push && !job.pushed) await this.#push(plan, await this.sources.open(plan));
      code = "publish_failed";
      const { state, command } = job.published ?? {};
      if (state === "started" && !asked) {
        code = "publish_unknown";
        throw new Error(
          `helix was stopped while publishing, so it may have happened. If it did not: helix fleet resume ${log.state.fleet} --job ${plan.name}`,
        );
      }
      if (publish && job.pushed && (state !== "done" || asked && command !== publish)) {
        await this.#publishing.use(signal, async () => this.#publish(plan, await this.sources.open(plan), publish));
      }
      if (job.error) log.update(plan.name, { error: null });
    } catch (error) {
      if (error instanceof Stop) throw error;
      log.update(plan.name, { error: { code, message: messageOf(error) } });
    }
  }

  /** For a resume with another --branch. The old one stays, since the user may have built on it. */
  async #rebranch(plan: JobPlan, branch: string): Promise<void> {
    const commit = this.log.state.jobs.get(plan.name)!.commit!;
    const source = await this.sources.open(plan);
    await this.sources.requireFree(source, branch, commit);
    await createBranch(source.git, branch, commit);
    this.log.update(plan.name, { branch });
  }

  async #push({ name }: JobPlan, source: Source): Promise<void> {
    const { git, remote } = source;
    const { commit, branch, hasLfs } = this.log.state.jobs.get(name)!;
    if (!remote) throw new Error(`${git.dir} has no origin to push to.`);
    // Someone may have made the branch since the job began, and git would fast-forward it.
    await this.sources.requireFreeOnOrigin(source, branch!, commit!);
    await this.sources.network.reach(remote, this.signal, async () => {
      // Hooks are off, and it is a hook that would send these.
      if (hasLfs) await git.text(["lfs", "push", "origin", commit!]);
      // A remote on this machine takes its locks in this same process tree.
      const pusher = isLocalAddress(remote) ? git.outlivingHelix() : git;
      const push = [
        "-c",
        "remote.origin.mirror=false",
        "push",
        "--quiet",
        "--no-follow-tags",
        "--recurse-submodules=no",
      ];
      await pusher.text([...push, "origin", `${commit}:refs/heads/${branch}`]);
    });
    this.log.update(name, { pushed: true });
  }

  async #publish({ name, slug }: JobPlan, source: Source, command: string): Promise<void> {
    const { runtime, log } = this;
    const { base, baseBranch, branch, commit } = log.state.jobs.get(name)!;
    const folder = join(folderOf(runtime.host, "fleet", log.state.fleet), "publish");
    const checkout = join(folder, "work", slug);
    await makeClone(source.git, checkout, commit!, branch!);
    // Tools such as gh look for the branch, and the one that it starts from, on origin.
    const git = source.git.at(checkout);
    await git.text(["config", "--unset", "remote.origin.pushurl"]);
    await git.text(["update-ref", `refs/remotes/origin/${branch}`, commit!]);
    if (baseBranch) await git.text(["update-ref", `refs/remotes/origin/${baseBranch}`, base!]);
    await git.text(["branch", "--quiet", `--set-upstream-to=origin/${branch}`]);

    const options = runtime.policyFor(placeHeldTo(checkout), { sandbox: "off" });
    const env = {
      ...options.env,
      HELIX_JOB: name,
      HELIX_BRANCH: branch,
      HELIX_BASE: base!,
      HELIX_BASE_BRANCH: baseBranch ?? "",
    };
    const sandbox = new Sandbox(runtime.host, { ...options, env });
    const shell = new SandboxedShell(sandbox, { outputDir: join(folder, "output") });
    try {
      this.signal.throwIfAborted();
      log.update(name, { published: { command, state: "started" } });
      const result = await shell.run(command, PUBLISH_TIMEOUT_MS, this.signal);
      const tidy = (text: string): string => withoutCredentials(clip(text.trim(), MAX_OUTPUT_CHARS));
      // One that timed out may have done its work.
      const state = result.timedOut ? "started" : result.code ? "failed" : "done";
      log.update(name, { published: { command, state }, publishOutput: tidy(result.output) });
      if (result.code) {
        throw new Failure("publish_failed", `The command \`${command}\` failed:\n${tidy(describeCommand(result))}`);
      }
    } finally {
      await shell.close();
      sandbox.close();
      await rm(folder, { recursive: true, force: true });
    }
  }
}
