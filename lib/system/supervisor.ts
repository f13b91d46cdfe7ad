// The other side of a launcher that runs an agent's commands. launcher/launcher.c describes what it reads and writes.
import { readFileSync } from "node:fs";
import type { Host } from "../core/host.ts";
import { attempt } from "../util/errors.ts";
import { launcherOf } from "./launcher.ts";
import {
  planProcess,
  type Process,
  type ProcessOptions,
  type ProcessPlan,
  shellArgv,
  startPlanned,
} from "./process.ts";

/** The portable launcher cannot close a pipe that a background process holds, so its output is awaited only so long. */
const DRAIN_MS = 100;

export interface CommandPlan {
  launcher: ProcessPlan;
  isNative: boolean;
  /** helix's own limits on resources, which a launcher inherits. An operator may change them while it runs. */
  limits?: string;
  /** What the launcher is to read. A background command is among its arguments instead, where `ps` shows it. */
  input?: string;
}

export async function planCommand(host: Host, command: string, options: ProcessOptions): Promise<CommandPlan> {
  if (command.includes("\0")) throw new Error("A command cannot hold a NUL character.");
  const isRead = options.mode === "command";
  return {
    launcher: await planProcess(host, shellArgv(isRead ? "" : command, options.env), options),
    isNative: launcherOf(host).native,
    limits: attempt(() => readFileSync("/proc/self/limits", "latin1")),
    input: isRead ? `${command}\0` : undefined,
  };
}

export interface CommandListener {
  onOutput(bytes: Uint8Array): void;
  /** Called with a background command's process id, as commands see it. */
  onPid(pid: number): void;
}

/** A launcher in its `command` or `background` mode. Starting one is an eighth of a shell step, so it may be used again. */
export class Supervisor {
  /** The next to finish ends this one and takes its place, so that a thousand waiting agents cost no more than one. */
  static #waiting?: Supervisor;

  /** Whether a command, or something that one has left, is running. */
  isBusy = false;
  #command?: CommandListener & { onEnd(code: number): void };
  #outputSize = 0;
  #report = "";
  #isEnding = false;
  #reading?: Promise<void>;

  private constructor(private readonly child: Process, private readonly plan: CommandPlan) {}

  static async start(plan: CommandPlan, signal?: AbortSignal): Promise<Supervisor> {
    return new Supervisor(await startPlanned(plan.launcher, { stdin: plan.input ? "pipe" : undefined, signal }), plan);
  }

  get exited(): Promise<unknown> {
    return this.child.exited;
  }

  /** Tells whether it waits for a command, and would run it just as a new launcher with this plan would. */
  canRun({ launcher, limits }: CommandPlan): boolean {
    return Supervisor.#waiting === this && limits === this.plan.limits && Bun.deepEquals(launcher, this.plan.launcher);
  }

  /** Resolves with the exit code, once all the output has come. */
  run({ input, isNative }: CommandPlan, listener: CommandListener): Promise<number> {
    const { promise, resolve } = Promise.withResolvers<number>();
    const { stdin } = this.child;
    this.#stopWaiting();
    this.isBusy = true;
    this.#command = { ...listener, onEnd: resolve };
    // If the launcher has ended, that is reported as the command's end.
    if (input) Promise.try(() => (stdin.write(input), stdin.flush())).catch(() => {});
    this.#reading ??= this.#readToEnd(isNative);
    return promise;
  }

  /** Ends the launcher and all its descendants. */
  kill(): void {
    this.#stopWaiting();
    this.#isEnding = true;
    this.child.kill();
    // A command may have stopped it.
    this.child.kill("SIGCONT");
  }

  #stopWaiting(): void {
    if (Supervisor.#waiting === this) Supervisor.#waiting = undefined;
  }

  async #readOutput(): Promise<void> {
    for await (const chunk of this.child.stdout) {
      this.#command?.onOutput(chunk);
      this.#outputSize += chunk.length;
      this.#endIfComplete();
    }
  }

  async #readReports(): Promise<void> {
    for await (const chunk of this.child.stderr) {
      this.#report = (this.#report + Buffer.from(chunk).toString())
        .replace(/^pid (\d+)\n/m, (_, pid) => (this.#command?.onPid(Number(pid)), ""));
      this.#endIfComplete();
    }
  }

  /** Ends a command after which the launcher waits for another. */
  #endIfComplete(): void {
    const [, code, outputSize] = /^(\d+) (\d+)\n/.exec(this.#report) ?? [];
    if (!code || this.#outputSize < Number(outputSize)) return;
    this.#report = "";
    this.#outputSize = 0;
    this.isBusy = false;
    if (!this.#isEnding) {
      Supervisor.#waiting?.kill();
      Supervisor.#waiting = this;
    }
    this.#end(Number(code));
  }

  async #readToEnd(isNative: boolean): Promise<void> {
    // A pipe that fails has ended too, and a missing report then makes the command a failure.
    const drained = this.#readOutput().catch(() => {});
    await this.#readReports().catch(() => {});
    this.#stopWaiting();
    this.#isEnding = true;
    await (isNative ? drained : Promise.race([drained, Bun.sleep(DRAIN_MS)]));
    // The portable launcher's bash may first say that its job has ended.
    const [, code, leftRunning] = /^(\d+)(\+?)$/m.exec(this.#report) ?? [];
    // The launcher takes a moment more to exit.
    if (code && !leftRunning) this.isBusy = false;
    if (!code) this.#command?.onOutput(Buffer.from(this.#report));
    this.#end(code ? Number(code) : await this.child.exited || 1);
  }

  #end(code: number): void {
    this.#command?.onEnd(code);
    this.#command = undefined;
  }
}
