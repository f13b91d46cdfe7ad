// What a run is opened with, and what its opener then holds.
import type { AroundVerify } from "../agent/agent.ts";
import type { Budget } from "../core/budget.ts";
import type { Examination, MoreChecks } from "../core/check.ts";
import type { McpServer, Project } from "../core/project.ts";
import type { Listener } from "../core/protocol/events.ts";
import type { Outcome } from "../core/protocol/outcome.ts";
import type { JobSettings, RunSpec } from "../core/protocol/spec.ts";
import type { RunSettings } from "../core/settings.ts";
import type { RunState } from "../core/state.ts";
import type { Deadline } from "../core/timeout.ts";
import type { Parent } from "./agent-tree.ts";
import type { Runtime } from "./runtime.ts";

export interface RunOptions {
  /** Gets this run's events and its sub-agents'. */
  listener?: Listener;
  /** A budget above the run's own: a fleet's, or a parent's. */
  budget?: Budget;
  /** Whether that budget has a cost cap. */
  needsPrice?: boolean;
  /** The end of a timeout that began before the run's own: a fleet job's, or a parent's. The model is told of it. */
  deadline?: Deadline;
  aroundVerify?: AroundVerify;
  /** Looks at the work in a private clone, at each answer that is judged by it. `isBusy` says that it may still change. */
  examine?: (isBusy: boolean) => Examination;
  checks?: MoreChecks;
  /** MCP servers that the client brings. They may hold its secrets, so they are not stored. */
  mcpServers?: McpServer[];
  /** Whether its commands and MCP servers stay for another turn. If not, they end before a turn's change is stored. */
  keepOpen?: boolean;
  /** Set for a sub-agent. */
  parent?: Parent;
  /** The last step of a turn, before its outcome is stored. */
  conclude?: (outcome: Outcome, run: OpenedRun) => Promise<Outcome>;
}

export interface StartOptions extends RunOptions {
  id?: string;
  /** The project at the spec's place, if it is loaded already. */
  project?: Project;
}

export interface ResumeOptions extends StartOptions {
  /** Narrows the stored settings for as long as this process holds the run. The result is not stored. */
  limit?: (settings: RunSettings) => RunSettings;
}

/** A run as the agent that spawned it sees it. */
export interface OpenedRun {
  readonly spec: RunSpec;
  readonly state: RunState;
  readonly ending: boolean;
  readonly workspaces: { close(): Promise<void> };
  send(text: string, call?: string): void;
  turn(cancelled: AbortSignal, message?: string): Promise<Outcome>;
  close(): Promise<void>;
}

/** The functions of start.ts. They are passed in because a run makes runs, and importing them would make a circle. */
export interface RunOpener {
  startRun(runtime: Runtime, task: string, spec: RunSpec, options: StartOptions): Promise<OpenedRun>;
  resumeRun(runtime: Runtime, id: string, changes: JobSettings, options: ResumeOptions): Promise<OpenedRun>;
}
