import type { InheritedLimits } from "../core/policy.ts";
import type { Project } from "../core/project.ts";
import { DEFAULTS, type RunSettings } from "../core/settings.ts";
import { Semaphore } from "../util/waiting.ts";

const CLONES_AT_ONCE = 4;

/** Holds what all the agents under one top-level run share. */
export class AgentTree {
  /** Limits the sub-agents that work at once. */
  readonly slots: Semaphore;
  readonly clones = new Semaphore(CLONES_AT_ONCE);
  /** Projects by place. Each is read once a turn, however many sub-agents go there. */
  readonly projects = new Map<string, Promise<Project>>();
  /** The warnings that some agent has given, so that no other repeats them. */
  readonly warned = new Set<string>();

  /** `agents` counts the sub-agents that the tree has had. */
  constructor({ concurrency = DEFAULTS.concurrency }: RunSettings, public agents: number) {
    this.slots = new Semaphore(concurrency);
  }
}

/** What a sub-agent's run is given by the agent that spawned it. */
export interface Parent {
  tree: AgentTree;
  inherited: InheritedLimits;
}
