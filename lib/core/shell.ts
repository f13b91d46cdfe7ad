/** Runs an agent's commands. lib/sandbox/ implements it. */
export interface Shell {
  run(command: string, timeoutMs: number, signal: AbortSignal): Promise<CommandResult>;
  /** Starts a command without waiting for it, and returns the file that collects its output. */
  background(command: string): string;
  /** Whether anything that it started is still running. */
  readonly busy: boolean;
  /** Returns an explanation if this output looks like a refusal by the sandbox. */
  explain(output: string): string | undefined;
  close(): Promise<void>;
}

export interface CommandResult {
  code: number;
  timedOut: boolean;
  /** Stdout and stderr as they came: all of it, or head and tail with the whole in `wholeAt`. */
  output: string;
  wholeAt?: string;
}

/** Describes a command's output and how it ended, for a model or a person. */
export function describeCommand({ code, timedOut, output }: CommandResult): string {
  const ending = timedOut ? "[timed out]" : code ? `[exit code ${code}]` : "";
  return [output.trimEnd(), ending].filter(Boolean).join("\n") || "(no output)";
}
