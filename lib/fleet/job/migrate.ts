// Reads the oldest logs, which store a job's changed fields in place of what happened to it.
import type { ErrorInfo, Usage } from "../../core/protocol/outcome.ts";
import type { JobEvent } from "../protocol/events.ts";
import type { Publish } from "../protocol/job.ts";
import type { JobStatus } from "../protocol/report.ts";
import type { Job } from "./job.ts";

export interface StoredUpdate {
  type: "job.updated";
  data: { name: string } & Partial<StoredFields>;
}

interface StoredFields extends Record<"branch" | "base" | "baseBranch" | "commit" | "run" | "text" | "clone", string> {
  status: JobStatus;
  spend: Record<string, Usage>;
  output: unknown;
  hasLfs: boolean;
  pushed: boolean;
  published: Publish;
  publishOutput: string;
  error: ErrorInfo | null;
}

/** Returns the events that such a change stands for. All of that time's work was done by agents, in one round. */
export function eventsOfUpdate(jobs: Map<string, Job>, { data }: StoredUpdate): JobEvent[] {
  const { name, status, branch, base, baseBranch, commit, run, text, output, hasLfs, clone, error, published } = data;
  const job = jobs.get(name);
  if (!job) return [];
  const result = { name, run, text, output, hasLfs, by: "agent" } as const;
  if (data.spend) {
    return Object.entries(data.spend).map(([run, usage]) => ({ type: "job.spent", data: { name, run, usage } }));
  }
  if (branch && job.delivery.is === "local") return [{ type: "job.branched", data: { name, branch } }];
  if (branch) return [{ type: "job.prepared", data: { name, branch, base, baseBranch } }];
  if (commit) return [{ type: "job.committed", data: { ...result, commit } }];
  if (data.pushed) return [{ type: "job.pushed", data: { name } }];
  if (published) return [{ type: "job.published", data: { name, published, publishOutput: data.publishOutput } }];
  switch (status) {
    case "running":
      return [{ type: "job.started", data: { name } }];
    case "skipped":
      return [{ type: "job.skipped", data: { name } }];
    case "unchanged":
      return [{ type: "job.committed", data: { ...result, commit: null } }];
    case "changed":
      return [{ type: "job.branched", data: { name, branch: job.plan.branch } }];
    case "failed":
    case "limit":
    case "cancelled":
      return error ? [{ type: "job.stopped", data: { name, status, error, run, text, clone } }] : [];
  }
  if (error) return [{ type: "delivery.failed", data: { name, error } }];
  return [{ type: job.work.is === "skipped" ? "job.reopened" : "job.retried", data: { name } }];
}
