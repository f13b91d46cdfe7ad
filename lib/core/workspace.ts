// What an agent has to work with in its present place. lib/runtime/ builds it; the loop and the tools use it.
import type { Hook, HookExit } from "./hooks.ts";
import type { Project } from "./project.ts";
import type { ProjectListing } from "./protocol/manifest.ts";
import type { Attachment } from "./protocol/message.ts";
import type { Shell } from "./shell.ts";
import type { RunState } from "./state.ts";
import type { Tool } from "./tool.ts";

export interface Workspace {
  project: Project;
  /** The system prompt. */
  system: string;
  /** The tools that the model may call. */
  tools: Tool[];
  /** Returns the tools whose schemas are sent to the model. */
  offered(state: RunState): Tool[];
  /** The hooks that run here. */
  hooks: Hook[];
  runHook(hook: Hook, input: object, signal: AbortSignal): Promise<HookExit>;
  /** The deny rules in force. */
  deny: string[];
  boundary: Boundary;
  shell: Shell;
  /** Streams ripgrep's output, split at `separator`. Throws ripgrep's own message if it fails. */
  ripgrep(args: string[], separator: string, signal: AbortSignal): AsyncIterable<string>;
  /** Returns the nested and path-scoped rules that govern these paths. */
  rulesFor(paths: string[]): Attachment[];
  activateSkill(name: string, args: string): Promise<Attachment>;
  listProjects(): ProjectListing[];
}

/** Applies a policy to paths and commands. `forReading`, `forWriting` and `checkCommand` throw if they refuse. */
export interface Boundary {
  /** Resolves a path as a model writes it, which may start with `~` or `$TMPDIR`. Links are not followed. */
  absolute(path: string): string;
  /** Returns the real path of a file that may be read. */
  forReading(path: string): string;
  /** Returns the real path of a file that may be written. */
  forWriting(path: string): string;
  mayRead(realPath: string): boolean;
  checkCommand(command: string, workdir?: string): Promise<void>;
}
