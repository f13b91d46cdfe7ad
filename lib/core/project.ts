import type { AgentDefinition, InstructionRow } from "./protocol/manifest.ts";
import type { Place } from "./protocol/spec.ts";
import type { ContextStyle } from "./settings.ts";

export interface Instruction {
  path: string;
  real: string;
  text: string;
}

/** A rule with `paths:` front matter. Its globs are relative to `base`. */
export interface ScopedRule extends Instruction {
  base: string;
  globs: string[];
}

export interface Skill {
  name: string;
  description: string;
  path: string;
  real: string;
  body: string;
  gitContext: boolean;
  /** Left out of the prompt: only the user may activate it. */
  userOnly: boolean;
}

export interface McpServer {
  name: string;
  /** The strongest file that mentions it. */
  source: string;
  transport: "stdio" | "http" | "sse";
  command?: string;
  args: string[];
  cwd?: string;
  env: Record<string, string>;
  url?: string;
  headers: Record<string, string>;
  /** For `helix mcp login`, where a server does not let helix register itself. */
  oauth?: { clientId?: string; clientSecret?: string; callbackPort?: number; scopes?: string[] };
  required: boolean;
  timeoutSeconds: number;
  /** A project's file had a say in it, so it runs in the sandbox. */
  fromProject: boolean;
  /** Equal for two servers only if they are defined alike, by the same files. */
  identity: string;
}

/** Something wrong with a project's files. `lost` means that content was left out by accident. */
export interface Problem {
  message: string;
  lost: boolean;
}

export interface ContextOptions {
  style: ContextStyle;
  maxFileBytes?: number;
  /** Load this file alone. */
  file?: string;
  disabled?: boolean;
  /** Trusted for this run, whatever the trust store says. */
  trust?: boolean;
  /** Under the strict sandbox, a project that is in no repository may not link out of itself either. */
  strict?: boolean;
}

/** A place with everything that it tells an agent. Immutable: reloading makes a new one. */
export interface Project {
  place: Place;
  options: ContextOptions;
  /** In prompt order. */
  instructions: Instruction[];
  /** Files that the prompt names without their text. */
  index: string[];
  rows: InstructionRow[];
  scopedRules: ScopedRule[];
  skills: Skill[];
  agents: AgentDefinition[];
  persona?: string;
  memory: string;
  /** The `.mcp.json` files below the working directory, deepest first. */
  subtreeMcpFiles: string[];
  deny: string[];
  problems: Problem[];
}
