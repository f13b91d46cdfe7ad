// What a tool is, and what it gets and returns. lib/agent/tool-calls.ts runs every call through one pipeline.
import { attempt } from "../util/errors.ts";
import { oneLine } from "../util/text.ts";
import type { Boundary } from "./boundary.ts";
import type { Project } from "./project.ts";
import type { ToolDefinition } from "./model.ts";
import type { StoredEvents } from "./protocol/events.ts";
import type { ProjectListing } from "./protocol/manifest.ts";
import type { Attachment } from "./protocol/message.ts";
import type { Outcome } from "./protocol/outcome.ts";
import type { Shell } from "./shell.ts";
import type { RunState } from "./state.ts";

export const MAX_RESULT_CHARS = 30_000;

export interface Tool<Input = never> extends ToolDefinition {
  /** `builtin`, or the identity of its MCP server. Two tools with one name are the same only if this is equal too. */
  origin: string;
  /**
   * `read` and `spawn` calls change nothing, so they run together and survive `--read-only`. Those and a `switch` to
   * another project are safe to repeat after a crash.
   */
  effect: "read" | "spawn" | "switch" | "write" | "exec";
  /** Set if its input names one of the project's skills or agents. The system prompt then lists them. */
  choosesFrom?: "skills" | "agents";
  /** Returns the checked input, or throws what is wrong with it. */
  parse(input: Record<string, unknown>): unknown;
  declare(input: Input): Declaration;
  /** Carries out the call. An error that it throws goes to the model as the result. */
  run(input: Input, context: ToolContext): ToolResult | Promise<ToolResult>;
}

/** What a call is going to do. The pipeline checks it against the policy, so no tool has to. */
export interface Declaration {
  /** The file that it reads. */
  reads?: string;
  /** The file or folder that it searches. */
  searches?: string;
  /** The file that it writes. */
  writes?: string;
  /** The shell command that it runs. */
  command?: string;
  /** The folder that it runs that command in, if not the working directory. */
  workdir?: string;
  /** What its title says after the tool's name. By default that is the command or the file. */
  subject?: string;
  /** The text that it replaces, for showing as a diff. */
  edit?: { before: string; after: string };
}

export type ToolResult = Partial<Omit<StoredEvents["tool.finished"], "call" | "name">> & {
  text: string;
  /** A file that holds the whole output, when `text` is already cut. */
  wholeAt?: string;
  /** A registered project to move to. */
  switchTo?: string;
};

/** The part of a workspace that tools use. */
export interface ToolServices {
  project: Project;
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

export interface ToolContext extends ToolServices {
  call: string;
  signal: AbortSignal;
  state: RunState;
  agents: SubAgents;
  /** The real path of the file or folder that the call declared, or else of the working directory. */
  realPath: string;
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

/** What the delegation tools can do with an agent's children. */
export interface SubAgents {
  /** Returns the child's id. The same call gives the same child after a crash. */
  spawn(request: SpawnRequest, call: string): Promise<string>;
  outcomeOf(run: string): Promise<Outcome>;
  waitForAll(): Promise<void>;
  /** Resolves once the children that are being spawned exist. */
  waitForSpawns(): Promise<void>;
  /** Resolves once the message is stored. The same call sends it only once. */
  steer(run: string, message: string, call: string): Promise<void>;
  cancel(run: string): void;
}

export function changesNothing({ effect }: Tool): boolean {
  return effect === "read" || effect === "spawn";
}

/** Returns what a call declares. A call to an unknown tool, or with bad input, declares nothing. */
export function declarationOf(tool: Tool | undefined, input: unknown): Declaration {
  return attempt(() => tool?.declare(tool.parse(input as Record<string, unknown>) as never)) ?? {};
}

/** Describes a call in one line, for people. */
export function titleOf(name: string, input: unknown, { subject, command, reads, writes }: Declaration = {}): string {
  const json = Object.keys(input ?? {}).length ? JSON.stringify(input) : "";
  return oneLine(`${name} ${subject ?? command ?? reads ?? writes ?? json}`, 160);
}
