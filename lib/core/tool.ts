import type { Project } from "./project.ts";
import type { ProjectListing } from "./protocol/manifest.ts";
import type { Attachment, Image } from "./protocol/message.ts";
import type { Outcome } from "./protocol/outcome.ts";
import type { RunState } from "./state.ts";

export const MAX_RESULT_CHARS = 30_000;
export const MAX_SPILL_BYTES = 64 * 1024 * 1024;

export interface ToolDefinition {
  name: string;
  description: string;
  schema: Record<string, unknown>;
}

export interface Tool extends ToolDefinition {
  /** `builtin`, or the identity of the MCP server that it came from. Two tools are the same only if this is. */
  origin: string;
  /** `read` and `spawn` calls run together, and are safe to take up again after a crash. */
  effect: "read" | "spawn" | "write" | "exec";
  /** What is wrong with this input, if anything. */
  check(input: unknown): string | undefined;
  /** Whatever it throws goes to the model as an error. */
  run(input: never, context: ToolContext): ToolResult | Promise<ToolResult>;
}

export function changesNothing({ effect }: Tool): boolean {
  return effect === "read" || effect === "spawn";
}

export interface ToolResult {
  text: string;
  isError?: boolean;
  images?: Image[];
  attachments?: Attachment[];
  /** A file that holds the whole output, when `text` is already cut. */
  wholeAt?: string;
  /** The real path of the file that the call wrote. */
  wrote?: string;
  /** Deferred tools to offer from now on. */
  loadedTools?: string[];
  /** Sub-agents whose outcomes this result hands over. */
  reported?: string[];
  /** A registered project to move to. */
  switchTo?: string;
}

export interface CommandResult {
  code: number;
  timedOut: boolean;
  /** Stdout and stderr as they came: all of it, or head and tail with the whole in `wholeAt`. */
  output: string;
  wholeAt?: string;
}

export interface Shell {
  run(command: string, timeoutMs: number, signal: AbortSignal): Promise<CommandResult>;
  /** Returns the file that collects its output. */
  background(command: string): string;
  /** Whether anything that it started is still running. */
  readonly busy: boolean;
  /** Why the sandbox may have caused this output, if it may have. */
  explain(output: string): string | undefined;
  close(): Promise<void>;
}

/** What an agent may touch. Each method that returns a real path throws the reason for a refusal. */
export interface Boundary {
  forReading(path: string): string;
  forWriting(path: string): string;
  mayRead(realPath: string): boolean;
  checkCommand(command: string): Promise<void>;
}

export interface SpawnRequest {
  task: string;
  project?: string;
  agent?: string;
  tools?: string[];
  model?: string;
  isolated?: boolean;
  background?: boolean;
}

export interface SubAgents {
  /** Returns the child's id. The same call gives the same child after a crash. */
  spawn(request: SpawnRequest, call: string): Promise<string>;
  outcomeOf(run: string): Promise<Outcome>;
  waitForAll(): Promise<void>;
  /** Resolves once the children that are being spawned exist. */
  catchUp(): Promise<void>;
  /** Resolves once the message is stored. The same call sends it only once. */
  steer(run: string, message: string, call: string): Promise<void>;
  cancel(run: string): void;
}

/** The part of a tool's context that belongs to the agent's place. */
export interface Surroundings {
  project: Project;
  boundary: Boundary;
  shell: Shell;
  /** Streams ripgrep's output, split at `separator`. Throws what it says on failure. */
  ripgrep(args: string[], separator: string, signal: AbortSignal): AsyncIterable<string>;
  /** The nested and path-scoped rules that govern these paths. */
  rulesFor(paths: string[]): Attachment[];
  activateSkill(name: string, args: string): Promise<Attachment>;
  listProjects(): ProjectListing[];
}

export interface ToolContext extends Surroundings {
  call: string;
  signal: AbortSignal;
  state: RunState;
  agents: SubAgents;
}

/** How a command ended, as a model or a person reads it. */
export function describeCommand({ code, timedOut, output }: CommandResult): string {
  const ending = timedOut ? "[timed out]" : code ? `[exit code ${code}]` : "";
  return [output.trimEnd(), ending].filter(Boolean).join("\n") || "(no output)";
}
