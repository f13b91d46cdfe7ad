// A job's private clone, with the sandbox in which its commands and helix's own git run there.
import { dirname, join, relative } from "node:path";
import { describeFailure } from "../../agent/checks/commands.ts";
import type { Boundary } from "../../core/boundary.ts";
import type { Budget } from "../../core/budget.ts";
import type { CheckCommand } from "../../core/check.ts";
import { Failure } from "../../core/errors.ts";
import { restrictPolicy } from "../../core/policy.ts";
import type { JobSettings, Place } from "../../core/protocol/spec.ts";
import { AUTO } from "../../core/proof.ts";
import type { Secrets } from "../../core/secrets.ts";
import type { RunState } from "../../core/state.ts";
import type { Deadline } from "../../core/timeout.ts";
import { makeClone } from "../../git/private-clone.ts";
import { Git } from "../../git/git.ts";
import { beginMerge } from "../../git/merge.ts";
import { beginRevert } from "../../git/revert.ts";
import { type Staged, stageWork } from "../../git/staging.ts";
import { checkOutSubmodules } from "../../git/submodules.ts";
import type { Base } from "../../git/tree-change.ts";
import { autoCommandsAt } from "../../runtime/auto-commands.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import { projectAt } from "../../runtime/workspace-plan.ts";
import { createBoundary } from "../../sandbox/boundary.ts";
import { Sandbox } from "../../sandbox/sandbox.ts";
import { SandboxedShell } from "../../sandbox/shell.ts";
import { readState } from "../../store/runs.ts";
import { filesWrittenBy } from "../../store/written-files.ts";
import { isDirectory, isInside, realPath } from "../../system/paths.ts";
import { clip } from "../../util/text.ts";
import type { Setup } from "../protocol/plan.ts";
import type { Remotes } from "../repos/remotes.ts";
import { Installed } from "./installed.ts";
import type { JobFolder } from "./job-folder.ts";
import { Leftovers } from "./leftovers.ts";
import type { JobOrder, JobWatcher } from "./order.ts";
import { withGrants } from "./setup.ts";
import type { Verdicts } from "./verdicts.ts";

const COMMAND_TIMEOUT_MS = 60 * 60_000;
const MAX_FAILURE_CHARS = 3000;

/** What a machine supplies to an order. */
export interface JobEnvironment {
  runtime: Runtime;
  remotes: Remotes;
  folder: string;
  /** Returns a repository on this machine that has the order's commits. */
  sourceFor(order: JobOrder, signal: AbortSignal): Promise<string>;
  /** Returns the folder that holds the fleet's files. */
  filesFor(digest: string): Promise<string>;
  budget: Budget;
  verdicts: Verdicts;
  /** When the job's `timeout` ends, which its model is told in time. */
  deadline?: Deadline;
  watcher: JobWatcher;
}

type Step = "when" | "setup" | "script" | CheckCommand;

/** A command that did not pass. */
export class CommandFailure extends Failure {
  constructor(step: Step, command: string, readonly exitCode: number, output: string) {
    super(`${step}_failed`, `The command \`${clip(command, 300)}\` failed:\n${output}`);
  }
}

export class JobClone implements Disposable {
  readonly git: Git;
  readonly leftovers: Leftovers;
  readonly installed: Installed;
  /** How many of the user's commands have been watched here. Any of them may have written. */
  commandsRun = 0;
  readonly #sandbox: Sandbox;
  #projectRules: string[] = [];

  private constructor(
    readonly order: JobOrder,
    readonly environment: JobEnvironment,
    readonly folder: JobFolder,
    readonly place: Place,
    private readonly given: JobSettings,
    readonly signal: AbortSignal,
  ) {
    const { runtime } = environment;
    this.#sandbox = new Sandbox(runtime.host, runtime.policyFor(place, given));
    this.git = new Git(runtime.host, { ...this.#sandbox.processOptions(), cwd: folder.clone }, signal)
      // If the agent deletes .git, git must not find some repository further up.
      .withEnv({ GIT_CEILING_DIRECTORIES: dirname(folder.clone) });
    this.leftovers = new Leftovers(folder, this.git);
    this.installed = new Installed(folder, this.git);
  }

  /** Opens the clone that an earlier try left, or makes a new one. */
  static async open(
    order: JobOrder,
    environment: JobEnvironment,
    folder: JobFolder,
    signal: AbortSignal,
  ): Promise<JobClone> {
    const { clone } = folder;
    environment.watcher.doing("cloning");
    const source = await environment.sourceFor(order, signal);
    if (!isUsable(order, environment.runtime, folder)) await checkOut(order, environment, folder, source, signal);
    const workdir = realPath(join(clone, order.dir ?? "."));
    if (!isDirectory(workdir) || !isInside(workdir, clone)) {
      throw new Failure("no_such_dir", `The base commit has no directory ${order.dir}.`);
    }
    const files = order.files && await environment.filesFor(order.files);
    const env = { HELIX_JOB: order.name, HELIX_REPO: order.repo, HELIX_BASE: order.base, HELIX_BRANCH: order.branch };
    const job = files ? { env: { ...env, HELIX_FILES: files }, readDirs: [files] } : { env, readDirs: [] };
    const place = { workdir, root: clone, gitDirs: [], mirror: { clone, source } };
    return new JobClone(order, environment, folder, place, { ...order.settings, job }, signal);
  }

  /** The job's `setup`, with the command that `auto` stands for. */
  get setup(): Setup | undefined {
    const { setup } = this.order;
    const run = setup?.run === AUTO ? this.folder.progress.auto?.setup : setup?.run;
    return run ? { ...setup, run } : undefined;
  }

  /** The job's settings, with the command that `auto` stands for. */
  get settings(): JobSettings {
    const { test, job } = this.given;
    const { auto, setup } = this.folder.progress;
    return { ...this.given, test: test === AUTO ? auto?.test : test, job: job && { ...job, setup } };
  }

  get boundary(): Boundary {
    return createBoundary(this.#sandbox, restrictPolicy(this.#sandbox.policy, this.#projectRules));
  }

  get secrets(): Secrets {
    return this.#sandbox.policy.secrets;
  }

  /** The files that an agent has written here with a file tool, relative to the clone. */
  get written(): Set<string> {
    const { clone, progress: { run } } = this.folder;
    const paths = run && this.hasAgent ? filesWrittenBy(this.environment.runtime.host, run) : [];
    return new Set(paths.filter((path) => isInside(path, clone)).map((path) => relative(clone, path)));
  }

  /** Stages the work as it now is. What a user's own script makes is its work, whatever it is named. */
  stage(): Promise<Staged> {
    const { git, order, leftovers, written } = this;
    const isModels = order.learnt || order.isTrial || !order.script && !order.revert || this.hasAgent;
    const withoutLitterOf = isModels ? knownCommits(order) : undefined;
    return stageWork(git, startOf(order), { leftovers: leftovers.paths, written, withoutLitterOf });
  }

  /** Whether an agent has been given this round's work. From then on the clone is never thrown away. */
  get hasAgent(): boolean {
    return agentHasBegun(this.environment.runtime, this.folder);
  }

  /** Holds work that a model wrote to the project's own deny rules too, as an agent's is. */
  async obeyProject(): Promise<void> {
    this.#projectRules = (await projectAt(this.environment.runtime, this.place, this.settings)).deny;
  }

  /** Runs one of the fleet's commands in the sandbox, and returns its failure, if it fails. */
  async run(step: Step, command: string, sandbox = this.#sandbox): Promise<CommandFailure | undefined> {
    this.environment.watcher.doing(step);
    const shell = new SandboxedShell(sandbox, { outputDir: this.folder.outputDir });
    const timeoutMs = this.settings.timeoutMs ?? COMMAND_TIMEOUT_MS;
    const result = await shell.run(command, timeoutMs, this.signal).finally(() => shell.close());
    if (!result.code) return undefined;
    const output = [await describeFailure(result, MAX_FAILURE_CHARS), shell.explain(result.output)];
    return new CommandFailure(step, command, result.code, output.filter(Boolean).join("\n"));
  }

  /** Works out what `auto` stands for, once for each clone. Throws if there are no tests to find. */
  async chooseAutoCommands(): Promise<void> {
    const { order, order: { setup, settings: { test }, dir = "." }, folder } = this;
    if (setup?.run !== AUTO && test !== AUTO) return;
    const auto = folder.progress.auto ?? await autoCommandsAt(this.git, baseOf(order).start, dir);
    folder.note({ auto });
    if (test === AUTO && !auto.test) throw new Failure("no_test", "The base commit has no tests that helix can find.");
  }

  /** Runs `setup`. One that may use more than the agent gets a sandbox of its own, which ends with it. */
  async setUp(): Promise<CommandFailure | undefined> {
    const { environment: { runtime }, settings, setup } = this;
    if (!setup) return undefined;
    const { run, ...grants } = setup;
    if (!Object.keys(grants).length) return this.run("setup", run);
    const sandbox = new Sandbox(runtime.host, runtime.policyFor(this.place, withGrants(settings, setup)));
    return await this.run("setup", run, sandbox).finally(() => sandbox.close());
  }

  /** Runs one of the user's own commands, so that what it leaves in the clone is not taken for work. */
  watch<T>(command: () => Promise<T>): Promise<T> {
    return this.installed.allow(() => this.leftovers.watch(command)).finally(() => this.commandsRun++);
  }

  /** Runs `test` or `verify`, if there is one, and returns its failure. */
  async runCheck(check: CheckCommand): Promise<CommandFailure | undefined> {
    const command = this.settings[check];
    return command ? await this.watch(() => this.run(check, command)) : undefined;
  }

  async runChecks(): Promise<CommandFailure | undefined> {
    return await this.runCheck("test") ?? await this.runCheck("verify");
  }

  [Symbol.dispose](): void {
    this.#sandbox.close();
  }
}

export function startOf(order: JobOrder): string {
  return order.round?.start ?? order.base;
}

/** Returns the commits that the work is built on, which the source has. */
export function knownCommits(order: JobOrder): string[] {
  return [startOf(order), order.round?.merge ?? []].flat();
}

/** Returns what the job's whole change is measured from. */
export function baseOf({ base, round }: JobOrder): Base {
  return { start: round?.merge ?? base };
}

/** Returns what the part of the change that this round answers for is measured from. */
export function ownBaseOf(order: JobOrder): Base {
  return order.round?.prove ? baseOf(order) : { start: startOf(order), merge: order.round?.merge };
}

/** Identifies a script with its files, so that a resume with other ones starts from a clean clone. */
export function scriptKey({ script, files = "" }: JobOrder): string {
  return `${files}:${script}`;
}

export function countMessages({ said, queued }: RunState): number {
  return said.length + queued.length;
}

function agentHasBegun({ host }: Runtime, { progress: { run, messagesBefore } }: JobFolder): boolean {
  const state = run && readState(host, run);
  return Boolean(state && (messagesBefore === undefined || countMessages(state) > messagesBefore));
}

/** Until an agent begins, the clone holds no paid work, and half a setup or script must not end up in the commit. */
function isUsable(order: JobOrder, runtime: Runtime, folder: JobFolder): boolean {
  const { run, base, roundNumber, spoiled, script } = folder.progress;
  if (!run || base !== startOf(order) || roundNumber !== order.roundNumber) return false;
  return !spoiled && (!script || script === scriptKey(order)) || agentHasBegun(runtime, folder);
}

async function checkOut(
  order: JobOrder,
  { runtime, remotes, watcher }: JobEnvironment,
  folder: JobFolder,
  source: string,
  signal: AbortSignal,
): Promise<void> {
  const { round, remote = "" } = order;
  folder.reset();
  // A partial clone and LFS fetch what they lack during the checkout and the merge.
  const conflicts = await remotes.authenticated(remote, runtime.git(source, signal), async (git) => {
    const clone = await makeClone(git, folder.clone, startOf(order), order.branch);
    const conflicts = await beginWork(order, clone);
    const warnings = await checkOutSubmodules(clone, (git, work) => remotes.transfer(remote, git, work));
    for (const warning of warnings) watcher.warn(`${order.name}: ${warning}`);
    return conflicts;
  });
  // A run is pinned to its folder, so its conversation can go on only in a clone at the same path.
  const earlier = round?.run ? readState(runtime.host, round.run) : undefined;
  const conversation = earlier?.spec.place.root === folder.clone
    ? { run: earlier.run, messagesBefore: countMessages(earlier) }
    : { run: newRunId(order) };
  folder.note({ ...conversation, base: startOf(order), roundNumber: order.roundNumber, conflicts });
}

async function beginWork({ round, revert, revertTo }: JobOrder, clone: Git): Promise<string[] | undefined> {
  if (round?.merge) return await beginMerge(clone, round.merge);
  return revert && !round ? await beginRevert(clone, revert, revertTo) : undefined;
}

export function newRunId({ fleet, slug }: Pick<JobOrder, "fleet" | "slug">): string {
  return `${fleet.slice(0, 60)}.${slug.replace(/^\./, "")}-${crypto.randomUUID().slice(0, 4)}`;
}
