// What helix reports of a fleet. The types and the OpenAPI document both come from these schemas.
import * as z from "zod";
import { errorInfoSchema, runStatusSchema, usageSchema } from "../../core/protocol/outcome.ts";
import { settingsSchema } from "../../core/request.ts";
import type { RunSettings } from "../../core/settings.ts";
import { flagSchema, proofSchema } from "./evidence.ts";
import { fleetKeysSchema, mergeKeysSchema, type Steps } from "./plan.ts";

const text = z.string().nullable();

export const jobStatusSchema = z.enum(
  ["queued", "running", "changed", "unchanged", "skipped", "failed", "limit", "cancelled", "rejected", "waiting"],
);

export const madeBySchema = z.enum(["script", "agent", "both"]).describe("What did the work");

/** In the order in which they are shown. */
export const pullStageSchema = z.enum(
  [
    "merged",
    "in_queue",
    "ready",
    "waiting_for_checks",
    "waiting_for_review",
    "needs_sync",
    "held",
    "needs_person",
    "closed",
  ],
).describe("What it waits for. With needs_sync it has a conflict, a failed check or a request that sync will act on");

export const pullReportSchema = z.object({
  number: z.int(),
  url: z.string(),
  state: z.enum(["open", "merged", "closed"]),
  draft: z.boolean(),
  checks: z.enum(["none", "pending", "passed", "failed"]).describe("For the newest commit"),
  review: z.enum(["none", "approved", "changes_requested"]).describe("From people who can write there"),
  conflicts: z.boolean(),
  needs: text.describe("Why helix has stopped, and a person must act"),
  stage: pullStageSchema,
  refusal: text.describe("Why the forge refused to merge it though it seemed ready, or why it counts as closed"),
  waitingOn: z.array(z.string()).describe("The reviewers and teams who have been asked, and have not answered"),
  openedAt: text,
  mergedAt: text,
  mergeCommit: text.describe("The commit that landed"),
}).meta({ id: "PullRequest" });

export const waitingSchema = z.object({
  reason: z.enum(["canary", "limit", "learning", "outage", "account", "rate_limit", "worker"]),
  message: z.string(),
}).meta({ id: "Waiting" });

/** The reasons to wait that lie with the other jobs, and so may end while a command is at work. */
export const FLEET_WAITS = ["waiting_for_jobs", "waiting_for_room", "waiting_for_wave", "halted"] as const;
const OWN_WAITS = ["needs_resume", "waiting_for_when", "waiting_for_health"] as const;

const waitSchema = z.object({
  reason: z.enum([...pullStageSchema.exclude(["merged", "closed"]).options, ...OWN_WAITS, ...FLEET_WAITS]),
  message: z.string(),
}).meta({ id: "Wait" });

const reviewStateSchema = z.enum(["unreviewed", "reviewed", "lapsed"]);

export const jobReportSchema = z.object({
  name: z.string(),
  repo: z.string(),
  status: jobStatusSchema,
  run: text,
  base: text,
  branch: z.string(),
  commit: text,
  head: text.describe("The commit that would be delivered or merged. A person may have pushed it"),
  review: reviewStateSchema.nullable().describe("Whether its head is marked. Null if there is nothing to review"),
  pushed: z.boolean(),
  publishOutput: text,
  text,
  output: z.unknown(),
  error: z.union([errorInfoSchema, z.null()]),
  usage: usageSchema,
  clone: text.describe("Where a job that did not finish keeps its work"),
  task: text.describe("The task that this job had, or will have. Null if it has only a script"),
  own: (z.object({ ...settingsSchema.shape, ...fleetKeysSchema.shape }) as z.ZodType<Steps & Omit<RunSettings, "test">>)
    .describe("The keys and settings that it does not take from the fleet"),
  by: madeBySchema.nullable(),
  rounds: z.int().describe("How many times it has made a commit"),
  revising: z.boolean().describe("A later round has begun, and has not ended"),
  leftOut: z.array(z.string()).describe("The first 20 files that were in its clone, and are not in its commit"),
  leftOutCount: z.int(),
  proof: z.union([proofSchema, z.null()]).describe("What ran on its commit. Null if it has none"),
  flags: z.array(flagSchema).describe("What a reviewer should look at"),
  pr: z.union([pullReportSchema, z.null()]),
  waitingFor: z.union([waitSchema, z.null()]).describe("What it waits for. Null if nothing more is wanted of it"),
});

const fleetHead = z.object({
  fleet: z.string(),
  status: runStatusSchema.exclude(["queued"]),
  error: errorInfoSchema.optional(),
  task: z.string(),
  startedAt: z.string(),
  usage: usageSchema,
});

const fleetSettingsSchema = z.object({
  ...settingsSchema.shape,
  ...fleetKeysSchema.omit({ task: true }).shape,
  pr: z.boolean().optional(),
  maxOpen: z.int().optional(),
  merge: mergeKeysSchema.optional(),
  queue: z.string().optional(),
}).describe("The cost and token caps are the whole fleet's");

const haltSchema = z.object({ job: z.string(), reason: z.string() }).meta({ id: "Halt" });

const waveSchema = z.object({
  number: z.int().describe("The wave that merges next, from 1. After the last of sizes comes all the rest"),
  sizes: z.array(z.int()),
  merged: z.int().describe("In all waves, with those in a merge queue"),
  waitingFor: z.array(z.string()).describe("The jobs of earlier waves whose merges have yet to prove healthy"),
  soakEndsAt: text.describe("When the soak of those merges ends"),
}).meta({ id: "Wave" });

const estimateSchema = z.object({ jobs: z.int(), costUsd: z.number().nullable() }).meta({ id: "Estimate" });

export const reportSchema = fleetHead.extend({
  script: text.describe("The script that it has learnt"),
  learningError: z.union([errorInfoSchema, z.null()]).describe("Why it could learn none"),
  settings: fleetSettingsSchema as z.ZodType<Omit<RunSettings, "test"> & z.infer<typeof fleetSettingsSchema>>,
  waiting: z.union([waitingSchema, z.null()]).describe("Why jobs are not being started"),
  halted: z.union([haltSchema, z.null()]).describe("The unhealthy merge because of which nothing more is merged"),
  wave: z.union([waveSchema, z.null()]),
  estimate: z.union([estimateSchema, z.null()]).describe("For the jobs that are still to run, once some have"),
  jobs: z.array(jobReportSchema),
}).meta({ id: "Report" });

export const fleetSummarySchema = fleetHead.extend({
  halted: reportSchema.shape.halted,
  counts: z.partialRecord(jobStatusSchema, z.int()),
});

export type JobStatus = z.infer<typeof jobStatusSchema>;
export type ReviewState = z.infer<typeof reviewStateSchema>;
export type MadeBy = z.infer<typeof madeBySchema>;
export type PullStage = z.infer<typeof pullStageSchema>;
export type PullReport = z.infer<typeof pullReportSchema>;
export type Waiting = z.infer<typeof waitingSchema>;
export type Halt = z.infer<typeof haltSchema>;
export type WaveReport = z.infer<typeof waveSchema>;
export type Wait = z.infer<typeof waitSchema>;
export type JobReport = z.infer<typeof jobReportSchema>;
export type Report = z.infer<typeof reportSchema>;
/** A row in a list of fleets. */
export type FleetSummary = z.infer<typeof fleetSummarySchema>;
