/** Runs an agent's commands. lib/sandbox/ implements it. `workdir` replaces the working directory for one command. */
export interface Shell {
  run(command: string, timeoutMs: number, signal: AbortSignal, workdir?: string): Promise<CommandResult>;
  /** Starts a command and waits a second for its first output. Returns its result if it has ended by then. */
  background(
    command: string,
    timeoutMs: number | undefined,
    signal: AbortSignal,
    workdir?: string,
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
