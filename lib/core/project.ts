// The types of what a project gives an agent. lib/project/ reads them from disk.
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
  /** If set, the skill is left out of the prompt and only the user may activate it. */
  userOnly: boolean;
}

export interface McpServer {
  name: string;
  /** The file with the highest precedence among those that mention it. */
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
  /** Whether a project's file defines any part of it. If so, it runs in the sandbox. */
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
  /** An instruction file to load in place of all others. */
  file?: string;
  disabled?: boolean;
  /** Whether the project is trusted for this run, whatever the trust store says. */
  trust?: boolean;
  /** Whether the rules of `permissions.ask` are allowed. */
  allowAsk?: boolean;
  /** Where the sandbox limits reads, a project that is in no repository may not link out of itself either. */
  confined?: boolean;
}

/** A place with its instructions, skills, agents and rules. It never changes, and reloading makes a new one. */
export interface Project {
  place: Place;
  options: ContextOptions;
  /** The loaded instruction files, in prompt order. */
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
  /** The folders below the working directory that hold a `.claude`. */
  subtreeClaudeFolders: string[];
  /** Its deny rules, and with them those of `ask`. */
  deny: string[];
  /** The rules of `permissions.ask` that are denied, since nobody can be asked. */
  ask: string[];
  /** Whether its settings list any `PreToolUse` hook. */
  hasGuards: boolean;
  /** Variables for the agent's `bash` tool, and for nothing else. */
  env: Record<string, string>;
  problems: Problem[];
}
