import * as z from "zod";
import { JOB_STATUSES } from "../fleet/state.ts";

// What each route answers with, for its types and the OpenAPI document.

const fault = z.object({ code: z.string(), message: z.string() }).meta({ id: "ErrorInfo" });
const usage = z.object({
  inputTokens: z.int(),
  outputTokens: z.int(),
  cachedTokens: z.int(),
  costUsd: z.number().nullable(),
}).meta({ id: "Usage" });
const runStatus = z.enum(["completed", "failed", "limit", "cancelled", "queued", "running", "interrupted"]);

export const outcome = z.object({
  run: z.string(),
  status: runStatus,
  text: z.string(),
  output: z.unknown().optional(),
  error: fault.optional(),
  steps: z.int(),
  usage,
}).meta({ id: "Outcome" });

const runSummary = z.object({
  run: z.string(),
  status: runStatus,
  task: z.string(),
  workdir: z.string(),
  startedAt: z.string(),
  usage: usage.optional(),
});
export const runPage = z.object({
  runs: z.array(runSummary),
  next: z.string().nullable().describe("The cursor of the next page"),
});
export const agentList = z.object({
  agents: z.array(
    z.object({
      run: z.string(),
      depth: z.int(),
      agent: z.string(),
      workdir: z.string(),
      task: z.string(),
      status: runStatus,
      steps: z.int(),
      usage,
    }),
  ),
});
export const runStarted = z.object({ run: z.string() });

const text = z.string().nullable();
const fleetHead = z.object({
  fleet: z.string(),
  status: runStatus.exclude(["queued"]),
  task: z.string(),
  startedAt: z.string(),
  usage,
});
const job = z.object({
  name: z.string(),
  repo: z.string(),
  status: z.enum(JOB_STATUSES),
  run: text,
  base: text,
  branch: z.string(),
  commit: text,
  pushed: z.boolean(),
  publishOutput: text,
  text,
  output: z.unknown(),
  error: z.union([fault, z.null()]),
  usage,
});
export const report = fleetHead.extend({ jobs: z.array(job) }).meta({ id: "Report" });
export const fleetList = z.object({
  fleets: z.array(fleetHead.extend({ counts: z.record(z.string(), z.int().optional()) })),
});
export const fleetStarted = z.object({ fleet: z.string() });
export const jobDiff = z.object({ diff: text });

export const projectList = z.object({
  projects: z.array(
    z.object({
      name: z.string(),
      path: z.string(),
      repository: text,
      description: z.string(),
      checkedOut: z.boolean(),
    }),
  ),
});

const named = z.array(z.object({ name: z.string(), path: z.string() }));
export const manifest = z.object({
  workdir: z.string(),
  style: z.string(),
  promptTokens: z.int(),
  instructions: z.array(
    z.object({
      path: z.string(),
      status: z.enum(["loaded", "on-demand", "skipped"]),
      reason: z.string().optional(),
      tokens: z.int(),
    }),
  ),
  skills: named,
  agents: named,
  mcp: z.array(
    z.object({
      name: z.string(),
      source: z.string(),
      status: z.enum(["enabled", "skipped"]),
      reason: z.string().optional(),
      transport: z.string(),
    }),
  ),
}).meta({ id: "Manifest" });

export function json<Schema extends z.ZodType>(
  description: string,
  schema: Schema,
): { description: string; content: { "application/json": { schema: Schema } } } {
  return { description, content: { "application/json": { schema } } };
}

export const errors = {
  "4XX": json(
    "The code says which kind, and the message names the field",
    z.object({ error: fault }).meta({ id: "Error" }),
  ),
};
export const events = {
  200: { description: "Server-sent events, whose id is seq", content: { "text/event-stream": { schema: z.string() } } },
  ...errors,
};
