import { writeFileSync } from "node:fs";
import { join } from "node:path";
import {
  type BackgroundCommand,
  type CommandOptions,
  type CommandResult,
  describeEnding,
  type Shell,
  withVariables,
} from "../core/shell.ts";
import { launcherOf } from "../system/launcher.ts";
import { killOnAbort, type Process, type ProcessOptions, shellArgv, startProcess } from "../system/process.ts";
import { MAX_TIMER_MS } from "../util/duration.ts";
import { oneLine } from "../util/text.ts";
import { commandPrograms } from "./command-programs.ts";
import { forgetOutputFolder, OutputFile } from "./output-files.ts";
import { Output } from "./output.ts";
import type { Sandbox } from "./sandbox.ts";

/** The portable launcher cannot close a pipe that a background process holds, so its output is awaited only so long. */
const DRAIN_MS = 100;
/** A background command that ends within this time is reported like any other. */
const FIRST_OUTPUT_MS = 1000;
/** Linux takes no argument over 128 KiB, and a here-document can be longer. */
const MAX_ARGUMENT_BYTES = 100_000;

export interface ShellOptions {
  /** Where long output is kept. */
  outputDir: string;
}

type Ending = Pick<CommandResult, "code" | "timedOut">;

interface Started {
  child: Process;
  /** Resolves with a background command's process id, as commands see it. */
  pid: Promise<number>;
  ended: Promise<Ending>;
}

/** Runs an agent's commands in its sandbox, and owns whatever they leave running. */
export class SandboxedShell implements Shell {
  /** Tells the user of a refusal, since they do not see all that the model sees. */
  onRefusal?: (reason: string) => void;
  readonly #running = new Set<Process>();
  /** Launchers whose commands have ended and left nothing running. They take a moment more to exit. */
  readonly #spent = new WeakSet<Process>();
  readonly #notices: string[] = [];

  constructor(private readonly sandbox: Sandbox, private readonly options: ShellOptions) {}

  get busy(): boolean {
    return this.#running.values().some((child) => !this.#spent.has(child));
  }

  async run(
    command: string,
    timeoutMs: number,
    signal: AbortSignal,
    { workdir, variables }: CommandOptions = {},
  ): Promise<CommandResult> {
    const output = new Output(this.#newFile());
    const script = withVariables(command, variables);
    const { child, ended } = await this.#start(script, output, timeoutMs, { mode: "command", signal, cwd: workdir });
    const ending = await killOnAbort(child, signal, ended);
    signal.throwIfAborted();
    output.end(this.#refusals().join("\n"));
    return this.#result(ending, output.text, output.wholeAt);
  }

  async background(
    command: string,
    timeoutMs: number | undefined,
    signal: AbortSignal,
    { workdir, variables }: CommandOptions = {},
  ): Promise<BackgroundCommand | CommandResult> {
    const file = this.#newFile();
    const output = new Output(file, true);
    const script = withVariables(command, variables);
    const started = await this.#start(script, output, timeoutMs, { mode: "background", signal, cwd: workdir });
    const firstMoment = started.pid.then(() => Bun.sleep(FIRST_OUTPUT_MS));
    const quick = await killOnAbort(started.child, signal, Promise.race([started.ended, firstMoment]));
    signal.throwIfAborted();
    if (quick) {
      output.end();
      return this.#result(quick, output.text, output.isLong ? output.wholeAt : undefined);
    }
    const pid = await started.pid;
    started.ended.then((ending) => {
      const how = describeEnding(ending) || "[exit code 0]";
      const ended = `The background command \`${oneLine(command, 80)}\` (pid ${pid}) has ended: ${how}`;
      // The end of a failed command's output usually says why, which saves the model a call.
      const lastOutput = ending.code ? `, and ends:\n${output.text.trimEnd().slice(-1000).toWellFormed()}` : "";
      output.end(`${how}\n`);
      this.#notices.push(`${ended} Its output is in ${file.path}${lastOutput}`);
    });
    return { pid, output: output.text, file: file.path };
  }

  takeNotices(): string[] {
    return [...this.#notices.splice(0), ...this.#refusals()];
  }

  explain(output: string): string | undefined {
    return this.sandbox.explain(output);
  }

  async close(): Promise<void> {
    const running = this.sandbox.policy.keepBackground ? [] : [...this.#running];
    for (const child of running) child.kill();
    await Promise.all(running.map((child) => child.exited));
    forgetOutputFolder(this.options.outputDir);
  }

  #newFile(): OutputFile {
    return new OutputFile(this.options.outputDir, this.sandbox.policy.secrets);
  }

  #refusals(): string[] {
    const refusals = this.sandbox.takeRefusals();
    for (const refusal of refusals) this.onRefusal?.(refusal);
    return refusals;
  }

  #result(ending: Ending, output: string, wholeAt: string | undefined): CommandResult {
    // The user is shown a failure with its explanation anyway.
    const refusal = ending.code === 0 && this.explain(output);
    if (refusal) this.onRefusal?.(refusal);
    return { ...ending, output, wholeAt };
  }

  async #start(
    command: string,
    output: Output,
    timeoutMs: number | undefined,
    { mode, signal, cwd = this.sandbox.policy.place.workdir }: Partial<ProcessOptions>,
  ): Promise<Started> {
    const { host, policy, tempDir } = this.sandbox;
    signal?.throwIfAborted();
    this.sandbox.noteVariablesOf(command);
    if (Buffer.byteLength(command) > MAX_ARGUMENT_BYTES) {
      const name = `${crypto.randomUUID()}.sh`;
      writeFileSync(join(tempDir, name), command, { flag: "wx" });
      command = `. "$TMPDIR/${name}"`;
    }
    const { env: base, confinement } = this.sandbox.processOptions();
    // The user's own rg comes first. Python would hold its output back, and lose it if it were killed.
    const PATH = `${base.PATH || "/usr/local/bin:/usr/bin:/bin"}:${commandPrograms(host).folder}`;
    const env = { PYTHONUNBUFFERED: "1", ...base, PATH, PWD: cwd };
    const options = { cwd, env, confinement, mode, signal, outlivesHelix: policy.keepBackground };
    const child = await startProcess(host, shellArgv(command, env), options);
    this.#running.add(child);
    child.exited.then(() => this.#running.delete(child));

    let timedOut = false;
    const timer = timeoutMs === undefined ? undefined : setTimeout(() => {
      timedOut = true;
      child.kill();
    }, Math.min(timeoutMs, MAX_TIMER_MS));
    const pid = Promise.withResolvers<number>();
    const ended = this.#follow(child, output, pid.resolve).finally(() => clearTimeout(timer));
    return { child, pid: pid.promise, ended: ended.then((code) => ({ code, timedOut })) };
  }

  /** Collects a command's output and the launcher's report, and returns the exit code. */
  async #follow(child: Process, output: Output, onPid: (pid: number) => void): Promise<number> {
    const drain = async (): Promise<void> => {
      for await (const chunk of child.stdout) output.add(chunk);
    };
    const drained = drain();
    let report = "";
    for await (const chunk of child.stderr) {
      report = (report + Buffer.from(chunk).toString()).replace(/^pid (\d+)\n/m, (_, pid) => (onPid(Number(pid)), ""));
    }
    await (launcherOf(this.sandbox.host).native ? drained : Promise.race([drained, Bun.sleep(DRAIN_MS)]));
    // The portable launcher's bash may first say that its job has ended.
    const [, code, leftRunning] = /^(\d+)(\+?)\s*$/m.exec(report) ?? [];
    if (code && !leftRunning) this.#spent.add(child);
    if (code) return Number(code);
    output.add(Buffer.from(report));
    return await child.exited || 1;
  }
}
