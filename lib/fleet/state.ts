import type { ErrorInfo, Status, Usage } from "../core/protocol/outcome.ts";
import type { FleetPlan } from "./plan.ts";
import type { JobStatus } from "./protocol/report.ts";

/** What is known of a job. The log holds changes to it. */
export interface JobState {
  status: JobStatus;
  /** Counts the times that it has been taken up again after ending. */
  attempt: number;
  run?: string;
  base?: string | null;
  baseBranch?: string;
  branch?: string;
  /** Stored before the branch is made, which is how a resume knows that the branch is this fleet's. */
  commit?: string | null;
  hasLfs?: boolean;
  pushed?: boolean;
  published?: { command: string; state: "started" | "done" | "failed" };
  publishOutput?: string;
  text?: string;
  output?: unknown;
  error?: ErrorInfo | null;
  /** Where a job that did not finish keeps its work. */
  clone?: string | null;
  /** By run: a job whose clone is lost starts a new one, and what the old one spent still counts. */
  spend: Record<string, Usage>;
}

export interface FleetEvents {
  "fleet.started": { plan: FleetPlan };
  "fleet.resumed": { plan: FleetPlan };
  "job.updated": { name: string } & Partial<JobState>;
  "fleet.finished": { status: Status; error?: ErrorInfo };
}

export type FleetEvent = {
  [Type in keyof FleetEvents]: {
    v: number;
    fleet: string;
    seq: number;
    at: string;
    type: Type;
    data: FleetEvents[Type];
  };
}[keyof FleetEvents];

export interface FleetState {
  fleet: string;
  startedAt: string;
  plan: FleetPlan;
  jobs: Map<string, JobState>;
  ending?: FleetEvents["fleet.finished"];
}

export function isFinished({ status }: Pick<JobState, "status">): boolean {
  return status === "changed" || status === "unchanged" || status === "skipped";
}

export function initialFleet(fleet: string, plan: FleetPlan, startedAt: string): FleetState {
  return {
    fleet,
    startedAt,
    plan,
    jobs: new Map(plan.jobs.map(({ name }) => [name, { status: "queued", attempt: 0, spend: {} }])),
  };
}

export function applyToFleet(state: FleetState, { type, data }: FleetEvent): void {
  if (type === "fleet.finished") state.ending = data;
  if (type === "fleet.resumed") Object.assign(state, { plan: data.plan, ending: undefined });
  if (type === "job.updated") {
    const { name, spend, ...changes } = data;
    const job = state.jobs.get(name)!;
    Object.assign(job, changes);
    Object.assign(job.spend, spend);
  }
}
