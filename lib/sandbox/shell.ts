import { writeFileSync } from "node:fs";
import { join } from "node:path";
import type { CommandResult, Shell } from "../core/shell.ts";
import { killOnAbort, launcherOf, type Process, shellArgv, startProcess } from "../system/process.ts";
import { MAX_TIMER_MS } from "../util/duration.ts";
import { Output } from "./output.ts";
import type { Sandbox } from "./sandbox.ts";

/** The portable launcher cannot close a pipe that a background process holds, so its output is awaited only so long. */
const DRAIN_MS = 100;
/** Linux takes no argument over 128 KiB, and a here-document can be longer. */
const MAX_ARGUMENT_BYTES = 100_000;

export interface ShellOptions {
  /** Where long output is kept. */
  outputDir: string;
  keepBackground?: boolean;
}

/** Runs an agent's commands in its sandbox, and owns whatever they leave running. */
export class SandboxedShell implements Shell {
  /** Tells the user, who does not see the output of a command that went on after a refusal. */
  onRefusal?: (reason: string) => void;
  readonly #running = new Set<Process>();
  /** Launchers whose commands have ended and left nothing running. They take a moment more to exit. */
  readonly #spent = new WeakSet<Process>();

  constructor(private readonly sandbox: Sandbox, private readonly options: ShellOptions) {}

  get busy(): boolean {
    return this.#running.values().some((child) => !this.#spent.has(child));
  }

  async run(command: string, timeoutMs: number, signal: AbortSignal): Promise<CommandResult> {
    signal.throwIfAborted();
    const output = new Output(this.#outputFile());
    const { child, ended } = this.#start(command, output);
    let timedOut = false;
    const timer = setTimeout(() => {
      timedOut = true;
      child.kill();
    }, Math.min(timeoutMs, MAX_TIMER_MS));
    const code = await killOnAbort(child, signal, ended).finally(() => clearTimeout(timer));
    signal.throwIfAborted();
    const { text } = output;
    const refusal = code === 0 && this.explain(text);
    if (refusal) this.onRefusal?.(refusal);
    return { code, timedOut, output: text, wholeAt: output.wholeAt };
  }

  background(command: string): string {
    const file = this.#outputFile();
    const output = new Output(file, true);
    this.#start(command, output).ended.then((code) => output.add(Buffer.from(`\n[exit code ${code}]\n`)));
    return file;
  }

  explain(output: string): string | undefined {
    return this.sandbox.explain(output);
  }

  async close(): Promise<void> {
    if (this.options.keepBackground) return;
    for (const child of this.#running) child.kill();
    await Promise.all([...this.#running].map((child) => child.exited));
  }

  #outputFile(): string {
    return join(this.options.outputDir, `${crypto.randomUUID().slice(0, 8)}.txt`);
  }

  #start(command: string, output: Output): { child: Process; ended: Promise<number> } {
    const { host } = this.sandbox;
    const options = this.sandbox.processOptions();
    if (Buffer.byteLength(command) > MAX_ARGUMENT_BYTES) {
      const name = `${crypto.randomUUID()}.sh`;
      writeFileSync(join(options.env.TMPDIR!, name), command, { flag: "wx" });
      command = `. "$TMPDIR/${name}"`;
    }
    const child = startProcess(host, shellArgv(command), {
      ...options,
      mode: "command",
      outlivesHelix: this.options.keepBackground,
    });
    this.#running.add(child);
    child.exited.then(() => this.#running.delete(child));
    const drain = async (): Promise<void> => {
      for await (const chunk of child.stdout) output.add(chunk);
    };
    const end = async (drained: Promise<void>): Promise<number> => {
      const report = await new Response(child.stderr).text();
      await (launcherOf(host).native ? drained : Promise.race([drained, Bun.sleep(DRAIN_MS)]));
      // The portable launcher's bash may first say that its job has ended.
      const [, code, leftRunning] = /^(\d+)(\+?)\s*$/m.exec(report) ?? [];
      if (code && !leftRunning) this.#spent.add(child);
      if (code) return Number(code);
      output.add(Buffer.from(report));
      return await child.exited || 1;
    };
    return { child, ended: end(drain()) };
  }
}
