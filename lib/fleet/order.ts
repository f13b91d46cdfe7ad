import type { ErrorInfo, Usage } from "../core/protocol/outcome.ts";
import type { RunSettings } from "../core/settings.ts";
import type { Changes } from "../git/changes.ts";

/** One job, as plain data that any machine can carry out. */
export interface JobOrder {
  v: number;
  fleet: string;
  uid: string;
  slug: string;
  attempt: number;
  /** Where the base commit can be had: a checkout's path, its remote, or both. */
  checkout?: string;
  remote?: string;
  base: string;
  branch: string;
  dir?: string;
  task: string;
  when?: string;
  setup?: string;
  /** The fleet has a cost cap. */
  needsPrice: boolean;
  settings: RunSettings;
}

export interface JobResult {
  status: "done" | "skipped" | "failed" | "limit" | "cancelled";
  run?: string;
  text?: string;
  output?: unknown;
  error?: ErrorInfo;
  changes?: Changes;
  clone?: string;
}

/** JobProgress of a job in progress. */
export interface JobWatcher {
  doing(what: string): void;
  /** All that this run has used so far. */
  spent(run: string, usage: Usage): void;
  warn(message: string): void;
}

/** Whatever carries out orders: this process, or workers on a queue. */
export interface Workers {
  /** How many orders it takes at once. */
  readonly capacity: number;
  run(order: JobOrder, watcher: JobWatcher, signal: AbortSignal): Promise<JobResult>;
  /** The job's result is stored, so nothing of it need be kept. */
  forget(slug: string): Promise<void>;
  close(): Promise<void>;
}
