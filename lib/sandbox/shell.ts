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
import { killOnAbort, type ProcessOptions } from "../system/process.ts";
import { planCommand, Supervisor } from "../system/supervisor.ts";
import { MAX_TIMER_MS } from "../util/duration.ts";
import { oneLine } from "../util/text.ts";
import { commandPrograms } from "./command-programs.ts";
import { forgetOutputFolder, OutputFile } from "./output-files.ts";
import { Output } from "./output.ts";
import type { Sandbox } from "./sandbox.ts";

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
  child: Supervisor;
  /** Resolves with a background command's process id, as commands see it. */
  pid: Promise<number>;
  ended: Promise<Ending>;
}

/** Runs an agent's commands in its sandbox, and owns whatever they leave running. */
export class SandboxedShell implements Shell {
  /** Tells the user of a refusal, since they do not see all that the model sees. */
  onRefusal?: (reason: string) => void;
  readonly #running = new Set<Supervisor>();
  readonly #notices: string[] = [];

  constructor(private readonly sandbox: Sandbox, private readonly options: ShellOptions) {}

  get busy(): boolean {
    return this.#running.values().some((child) => child.isBusy);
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
    const running = [...this.#running].filter((child) => !child.isBusy || !this.sandbox.policy.keepBackground);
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
    const plan = await planCommand(host, command, options);
    const child = this.#running.values().find((child) => child.canRun(plan)) ?? await Supervisor.start(plan, signal);

    let timedOut = false;
    const timer = timeoutMs === undefined ? undefined : setTimeout(() => {
      timedOut = true;
      child.kill();
    }, Math.min(timeoutMs, MAX_TIMER_MS));
    const pid = Promise.withResolvers<number>();
    const listener = { onOutput: (bytes: Uint8Array) => output.add(bytes), onPid: pid.resolve };
    const ended = child.run(plan, listener).finally(() => clearTimeout(timer));
    if (!this.#running.has(child)) child.exited.then(() => this.#running.delete(child));
    this.#running.add(child);
    return { child, pid: pid.promise, ended: ended.then((code) => ({ code, timedOut })) };
  }
}
