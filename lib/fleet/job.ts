import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Budget } from "../core/budget.ts";
import { asStop, Failure } from "../core/errors.ts";
import { narrowStored } from "../core/narrow-settings.ts";
import type { RunEvent } from "../core/protocol/events.ts";
import type { Outcome } from "../core/protocol/outcome.ts";
import type { Place } from "../core/protocol/spec.ts";
import type { RunSettings } from "../core/settings.ts";
import { type CommandResult, describeCommand } from "../core/shell.ts";
import { withTimeout } from "../core/timeout.ts";
import { addUsage, NO_USAGE } from "../core/usage.ts";
import { exportChanges } from "../git/changes.ts";
import { makeClone } from "../git/clone.ts";
import { Git } from "../git/git.ts";
import type { Runtime } from "../runtime/runtime.ts";
import { resumeRun, startRun } from "../runtime/start.ts";
import { Sandbox } from "../sandbox/sandbox.ts";
import { SandboxedShell } from "../sandbox/shell.ts";
import { readState, treeTotals } from "../store/runs.ts";
import { isDirectory, isInside, realPath } from "../system/paths.ts";
import { clip } from "../util/text.ts";
import { JobFolder } from "./job-folder.ts";
import type { JobOrder, JobResult, JobWatcher } from "./order.ts";

const COMMAND_TIMEOUT_MS = 60 * 60_000;

/** What a machine supplies to a job. */
export interface JobEnvironment {
  runtime: Runtime;
  folder: string;
  /** A repository on this machine that has the base commit. */
  source(): Promise<string>;
  budget: Budget;
  watcher: JobWatcher;
}

/** Takes a job from wherever it had got to: clone, `when`, `setup`, the agent, and its changes. The same on any machine. */
export async function workJob(order: JobOrder, site: JobEnvironment, cancelled: AbortSignal): Promise<JobResult> {
  const folder = new JobFolder(site.folder, order.slug);
  const work = (signal: AbortSignal): Promise<JobResult> => new Job(order, site, folder, signal).work();
  const result = await withTimeout(cancelled, order.settings.timeoutMs, work)
    .catch((error) => resultOfError(site.runtime, error));
  const unfinished = result.status !== "done" && result.status !== "skipped";
  return { ...result, clone: unfinished && existsSync(folder.clone) ? folder.clone : undefined };
}

export function resultOfError({ secrets }: Runtime, error: unknown): JobResult {
  const { status, code, message } = asStop(error);
  return { status, error: { code, message: secrets.redact(message) } };
}

class Job {
  constructor(
    private readonly order: JobOrder,
    private readonly site: JobEnvironment,
    private readonly folder: JobFolder,
    private readonly signal: AbortSignal,
  ) {}

  async work(): Promise<JobResult> {
    const { order, site: { runtime }, folder } = this;
    const place = await this.#checkOut();
    const sandbox = new Sandbox(runtime.host, runtime.policyFor(place, order.settings));
    try {
      const git = new Git(runtime.host, { ...sandbox.processOptions(), cwd: folder.clone }, this.signal)
        // If the agent deletes .git, git must not find some repository further up.
        .withEnv({ GIT_CEILING_DIRECTORIES: dirname(folder.clone) });
      await folder.noteLeftovers(git);
      const stored = readState(runtime.host, folder.progress.run!);
      if (!stored && await this.#step("when", sandbox, git) === "skip") return { status: "skipped" };
      await this.#step("setup", sandbox, git);

      const { outcome: { status, run, text, output, error }, written } = await this.#runAgent(place, git);
      if (status !== "completed") return { status, run, text, error };
      // A file that the agent then wrote itself is its work, whoever made it first.
      const leaveOut = folder.progress.leftovers.filter((path) => !written.has(join(folder.clone, path)));
      const changes = order.settings.readOnly ? undefined : await exportChanges(git, order.base, { leaveOut });
      return { status: "done", run, text, output, changes };
    } finally {
      sandbox.close();
    }
  }

  async #checkOut(): Promise<Place> {
    const { order, site, folder } = this;
    const { clone } = folder;
    site.watcher.doing("cloning");
    const source = await site.source();
    const { run, base, spoiled } = folder.progress;
    // Until the agent starts, the clone holds no work, and half a setup must not end up in the commit.
    if (!run || base !== order.base || spoiled && !readState(site.runtime.host, run)) {
      folder.reset();
      await makeClone(site.runtime.git(source, this.signal), clone, order.base, order.branch);
      const run = `${order.fleet.slice(0, 60)}.${order.slug}-${crypto.randomUUID().slice(0, 4)}`;
      folder.note({ run, base: order.base });
    }
    const workdir = realPath(join(clone, order.dir ?? "."));
    if (!isDirectory(workdir) || !isInside(workdir, clone)) {
      throw new Failure("no_such_dir", `The base commit has no directory ${order.dir}.`);
    }
    return { workdir, root: clone, gitDirs: [], mirror: { clone, source } };
  }

  async #step(name: "when" | "setup", sandbox: Sandbox, git: Git): Promise<"skip" | undefined> {
    const command = this.order[name];
    if (!command || this.folder.progress[name] === command) return;
    this.site.watcher.doing(name);
    const shell = new SandboxedShell(sandbox, { outputDir: this.folder.outputDir });
    const timeoutMs = this.order.settings.timeoutMs ?? COMMAND_TIMEOUT_MS;
    const run = (): Promise<CommandResult> => shell.run(command, timeoutMs, this.signal).finally(() => shell.close());
    this.folder.note({ spoiled: true });
    const result = await this.folder.watching(git, run);
    if (name === "when" && result.code === 1) return "skip";
    if (result.code) {
      const output = clip(describeCommand(result), 3000, "\n…\n");
      const said = [output, shell.explain(result.output)].filter(Boolean).join("\n");
      throw new Failure(`${name}_failed`, `The command \`${command}\` failed:\n${said}`);
    }
    this.folder.note({ [name]: command, spoiled: false });
  }

  async #runAgent(place: Place, git: Git): Promise<{ outcome: Outcome; written: Set<string> }> {
    const { order: { settings, task, fleet, needsPrice }, site: { runtime, budget, watcher }, folder } = this;
    const id = folder.progress.run!;
    const stored = readState(runtime.host, id);
    let usage = stored ? treeTotals(runtime.host, stored).usage : NO_USAGE;
    const listener = ({ type, data }: RunEvent): void => {
      if (type === "model.replied" || type === "usage.recorded") watcher.spent(id, usage = addUsage(usage, data.usage));
      if (type === "tool.started") watcher.doing(data.title!);
      if (type === "tool.finished" || type === "user.message") watcher.doing("thinking");
      if (type === "verify.started") watcher.doing("verify");
      if (type === "warning") watcher.warn(data.message);
    };
    const options = {
      id,
      listener,
      budget,
      needsPrice,
      aroundVerify: <T>(verify: () => Promise<T>) => folder.watching(git, verify),
    };
    const newTask = stored && task !== (folder.progress.task ?? stored.task) ? task : undefined;
    const run = stored
      ? await resumeRun(runtime, id, settings, { ...options, limit: (stored) => narrowStored(settings, stored) })
      : await startRun(runtime, task, { ...settings, place, fleet }, options);
    try {
      watcher.spent(id, usage);
      const accepted = stored?.outcome?.status === "completed" && !newTask && sameChecks(stored.spec, settings);
      const outcome = accepted ? stored.outcome! : await run.turn(this.signal, newTask);
      if (newTask && run.state.said.includes(newTask)) folder.note({ task });
      return { outcome, written: run.state.written };
    } finally {
      await run.close();
    }
  }
}

function sameChecks(a: RunSettings, b: RunSettings): boolean {
  return Bun.deepEquals([a.verify, a.outputSchema], [b.verify, b.outputSchema]);
}
