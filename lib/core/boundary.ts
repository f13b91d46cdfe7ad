/** Applies a policy to paths and commands. `forReading`, `forWriting` and `checkCommand` throw if they refuse. */
export interface Boundary {
  /** Resolves a path as a model writes it, which may start with `~` or `$TMPDIR`. Links are not followed. */
  absolute(path: string): string;
  /** Returns the real path of a file that may be read. */
  forReading(path: string): string;
  /** Returns the real path of a file that may be written. */
  forWriting(path: string): string;
  mayRead(realPath: string): boolean;
  /** Whether any deny rule could refuse an edit. If none could, nobody need look at what has changed. */
  readonly deniesEdits: boolean;
  /** Returns the deny rule that refuses an edit of this absolute path, if there is one. Links are not followed. */
  ruleAgainstEdit(path: string): string | undefined;
  checkCommand(command: string, workdir?: string): Promise<void>;
  /** Tells whether a call fits the pattern of a hook's `if`, or might. */
  mayFit(pattern: string, call: { command?: string; reads?: string; writes?: string }): Promise<boolean>;
  /** Returns those of a project's variables that this agent's commands may have. */
  allowedVariables(variables: Record<string, string>): Record<string, string>;
}
