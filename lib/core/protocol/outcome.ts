// How a run ended, or how far it has come.
import * as z from "zod";

export const usageSchema = z.object({
  inputTokens: z.int().describe("Includes the cached ones"),
  outputTokens: z.int(),
  cachedTokens: z.int(),
  costUsd: z.number().nullable().describe("Null once any request's price is unknown"),
}).meta({ id: "Usage" });

export const errorInfoSchema = z.object({ code: z.string(), message: z.string() }).meta({ id: "Fault" });

export const statusSchema = z.enum(["completed", "failed", "limit", "cancelled"]);
export const runStatusSchema = z.enum([...statusSchema.options, "queued", "running", "interrupted"]);

export const outcomeSchema = z.object({
  run: z.string(),
  status: statusSchema,
  text: z.string(),
  output: z.unknown().optional().describe("The parsed answer, with an output schema"),
  error: errorInfoSchema.optional(),
  steps: z.int(),
  usage: usageSchema.describe("Includes sub-agents'"),
  changed: z.array(z.string()).optional()
    .describe("The first 100 files that the run has changed, relative to its root. Only a run with a snapshot has it"),
  changedCount: z.int().optional(),
  branch: z.string().optional().describe("Where an isolated sub-agent's work is"),
  handover: z.object({ wrote: z.array(z.string()), lastWords: z.string() }).optional()
    .describe("For a sub-agent that did not complete: the files that it wrote with file tools, and what it last said"),
});

export const runViewSchema = outcomeSchema.extend({ status: runStatusSchema }).meta({ id: "Outcome" });

export const runSummarySchema = z.object({
  run: z.string(),
  status: runStatusSchema,
  task: z.string().describe("Shortened to one line"),
  workdir: z.string(),
  parent: z.string().nullable(),
  fleet: z.string().optional(),
  startedAt: z.string(),
  updatedAt: z.string(),
  steps: z.int().optional(),
  usage: usageSchema.optional(),
});

export const agentRowSchema = z.object({
  run: z.string(),
  depth: z.int(),
  agent: z.string(),
  workdir: z.string(),
  task: z.string(),
  status: runStatusSchema,
  steps: z.int(),
  usage: usageSchema.describe("Includes sub-agents'"),
});

export type Usage = z.infer<typeof usageSchema>;
export type ErrorInfo = z.infer<typeof errorInfoSchema>;
export type Status = z.infer<typeof statusSchema>;
export type RunStatus = z.infer<typeof runStatusSchema>;
/** How a turn ended. The exit code, the last event and the API's status all derive from it. */
export type Outcome = z.infer<typeof outcomeSchema>;
/** A run's outcome, or as much of one as a run that has not ended has. */
export type RunView = z.infer<typeof runViewSchema>;
/** A row in a list of runs. */
export type RunSummary = z.infer<typeof runSummarySchema>;
/** A row in a run's tree of agents. */
export type AgentRow = z.infer<typeof agentRowSchema>;
