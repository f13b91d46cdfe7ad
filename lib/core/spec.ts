export const EFFORTS = ["low", "medium", "high"] as const;
export const CONTEXT_STYLES = ["helix", "mewbo", "werbos"] as const;
export const SANDBOX_MODES = ["auto", "on", "off"] as const;

export type Effort = typeof EFFORTS[number];
export type ContextStyle = typeof CONTEXT_STYLES[number];

/** Where an agent is pinned. All paths are real. */
export interface Place {
  workdir: string;
  /** Writes stay below this. */
  root: string;
  /** The git directories of a linked worktree, which lie outside its root. */
  gitDirs: string[];
  /** Set in a private clone: the checkout that it stands in for, whose ancestors, local files and trust apply. */
  mirror?: { clone: string; source: string };
}

export interface Caps {
  maxCost?: number;
  maxTokens?: number;
}

/** What a user can choose about a run, apart from its task and place. */
export interface RunSettings extends Caps {
  model?: string;
  baseUrl?: string;
  effort?: Effort;
  agent?: string;
  skill?: string;
  verify?: string;
  outputSchema?: Record<string, unknown>;
  maxSteps?: number;
  timeoutMs?: number;
  maxAgents?: number;
  maxDepth?: number;
  concurrency?: number;
  keepBackground?: boolean;
  contextStyle?: ContextStyle;
  contextFile?: string;
  noContext?: boolean;
  gitContext?: boolean;
  tools?: string[];
  readOnly?: boolean;
  deny?: string[];
  addDirs?: string[];
  sandbox?: typeof SANDBOX_MODES[number];
  noNetwork?: boolean;
  trust?: boolean;
  mcpConfig?: string;
}

/** A request as plain data. The command line, the API, a fleet and a parent agent all build one. */
export interface RunSpec extends RunSettings {
  place: Place;
  /** May switch projects. */
  auto?: boolean;
  parent?: string;
  fleet?: string;
  /** For an isolated sub-agent: the repository that gets its branch, and the commit that its clone starts from. */
  isolated?: { repository: string; base: string };
}

export const DEFAULTS = { maxSteps: 200, maxAgents: 100, maxDepth: 2, concurrency: 16 };

/** Ids name folders, so none may be `.` or `..`. */
export const ID_PATTERN = /^(?!\.+$)[\w.-]{1,200}$/;
