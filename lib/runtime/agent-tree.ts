// The state that a top-level run shares with all its sub-agents.
import type { InheritedLimits } from "../core/policy.ts";
import type { Project } from "../core/project.ts";
import { DEFAULTS, type RunSettings } from "../core/settings.ts";
import type { SettingsCache } from "../project/hooks.ts";
import { Semaphore } from "../util/waiting.ts";
import type { UserFolders } from "./user-folders.ts";

const CLONES_AT_ONCE = 4;

/** Holds what all the agents under one top-level run share. */
export class AgentTree {
  /** Limits the sub-agents that work at once. */
  readonly slots: Semaphore;
  readonly clones = new Semaphore(CLONES_AT_ONCE);
  /** Projects by place. Each is read once a turn, however many sub-agents go there. */
  readonly projects = new Map<string, Promise<Project>>();
  /** The settings files that define hooks. Each is read once a turn, before an agent can change it. */
  readonly settingsFiles: SettingsCache = new Map();
  /** Whether the top-level agent may run commands. If not, no project's hooks run for any agent. */
  hasShell = false;
  /** The warnings that some agent has given, so that no other repeats them. */
  readonly warned = new Set<string>();

  /**
   * `root` is the top-level run's id, and `agents` counts the sub-agents that the tree has had. A fleet's job works in
   * a private clone, and so has no `folders`.
   */
  constructor(
    readonly root: string,
    { concurrency = DEFAULTS.concurrency }: RunSettings,
    public agents: number,
    readonly folders?: UserFolders,
  ) {
    this.slots = new Semaphore(concurrency);
  }

  /** Forgets the files that the last turn read. */
  startTurn(): void {
    this.projects.clear();
    this.settingsFiles.clear();
  }
}

/** What a sub-agent's run is given by the agent that spawned it. */
export interface Parent {
  tree: AgentTree;
  inherited: InheritedLimits;
}
