// What helix reports of a fleet. The types and the OpenAPI document both come from these schemas.
import * as z from "zod";
import { errorInfoSchema, runStatusSchema, usageSchema } from "../../core/protocol/outcome.ts";

const text = z.string().nullable();

export const jobStatusSchema = z.enum(
  ["queued", "running", "changed", "unchanged", "skipped", "failed", "limit", "cancelled"],
);

const jobReportSchema = z.object({
  name: z.string(),
  repo: z.string(),
  status: jobStatusSchema,
  run: text,
  base: text,
  branch: z.string(),
  commit: text,
  pushed: z.boolean(),
  publishOutput: text,
  text,
  output: z.unknown(),
  error: z.union([errorInfoSchema, z.null()]),
  usage: usageSchema,
  clone: text.describe("Where a job that did not finish keeps its work"),
});

const fleetHead = z.object({
  fleet: z.string(),
  status: runStatusSchema.exclude(["queued"]),
  error: errorInfoSchema.optional(),
  task: z.string(),
  startedAt: z.string(),
  usage: usageSchema,
});

export const reportSchema = fleetHead.extend({ jobs: z.array(jobReportSchema) }).meta({ id: "Report" });

export const fleetSummarySchema = fleetHead.extend({ counts: z.partialRecord(jobStatusSchema, z.int()) });

export type JobStatus = z.infer<typeof jobStatusSchema>;
export type JobReport = z.infer<typeof jobReportSchema>;
export type Report = z.infer<typeof reportSchema>;
/** A row in a list of fleets. */
export type FleetSummary = z.infer<typeof fleetSummarySchema>;
