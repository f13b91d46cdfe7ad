import { shellQuoted } from "../util/text.ts";

/** What one command has that others do not. */
export interface CommandOptions {
  /** Replaces the working directory. */
  workdir?: string;
  /** More variables. Their names must be valid in a shell. */
  variables?: Record<string, string>;
}

/** Runs an agent's commands. lib/sandbox/ implements it. */
export interface Shell {
  run(command: string, timeoutMs: number, signal: AbortSignal, options?: CommandOptions): Promise<CommandResult>;
  /** Starts a command and waits a second for its first output. Returns its result if it has ended by then. */
  background(
    command: string,
    timeoutMs: number | undefined,
    signal: AbortSignal,
    options?: CommandOptions,
  ): Promise<BackgroundCommand | CommandResult>;
  /** Returns what the model has yet to be told, such as the end of a background command. */
  takeNotices(): string[];
  /** Whether anything that it started is still running. */
  readonly busy: boolean;
  /** Returns an explanation if this output looks like a refusal by the sandbox. */
  explain(output: string): string | undefined;
  close(): Promise<void>;
}

export interface CommandResult {
  code: number;
  timedOut: boolean;
  /** Stdout and stderr in the order they came. A long output has only its head and tail here, and the whole in `wholeAt`. */
  output: string;
  wholeAt?: string;
}

export interface BackgroundCommand {
  /** A signal to this process ends the command and all that it started. */
  pid: number;
  /** What it has printed so far. */
  output: string;
  /** The file that collects all its output. */
  file: string;
}

/** Describes a command's output and how it ended, for a model or a person. */
export function describeCommand(result: CommandResult): string {
  return [result.output.trimEnd(), describeEnding(result)].filter(Boolean).join("\n") || "(no output)";
}

/** Describes how a command ended. A success needs no words. */
export function describeEnding({ code, timedOut }: Pick<CommandResult, "code" | "timedOut">): string {
  if (timedOut) return "[timed out]";
  return code ? `[exit code ${code}]` : "";
}

/**
 * Returns a command that first exports these variables. They are set inside the shell and not in its environment, so
 * that one such as `LD_PRELOAD` or `PATH` cannot act on the launcher, which starts outside the sandbox.
 */
export function withVariables(command: string, variables: Record<string, string> = {}): string {
  const assignments = Object.entries(variables).map(([name, value]) => `${name}=${shellQuoted(value)}`);
  return assignments.length ? `export ${assignments.join(" ")}; ${command}` : command;
}
