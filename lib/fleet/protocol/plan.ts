// This folder defines what helix stores and reports of a fleet. The types and the OpenAPI document come from it.
// This file holds the plan: what the user asked for, with every repository resolved to a job.
import * as z from "zod";
import { settingsSchema } from "../../core/request.ts";
import { nonBlank, strict } from "../../core/schema.ts";
import type { RunSettings } from "../../core/settings.ts";

/** YAML reads 1.10 as a number and loses the zero, so a number is refused and not guessed at. */
export const word = z.string({
  error: (issue) => typeof issue.input === "number" ? "Put quotes around it" : undefined,
}).trim().min(1, "Must not be empty");

/** The keys that both a fleet and one of its jobs can have. */
export const STEPS = {
  task: nonBlank.describe("What each agent is to do"),
  when: nonBlank.describe("Exit 1 skips the job, at no model cost; any other failure fails it"),
  setup: nonBlank.describe("Runs first. The untracked files that it leaves are not committed"),
  script: nonBlank.describe("Does the work without a model. With a task, an agent takes over where it fails"),
  verify: nonBlank.describe("Must pass before the work is committed"),
  message: nonBlank.describe("The commit message"),
};

export const pullOptionsSchema = strict({
  title: word.describe("Default: the commit's subject"),
  body: nonBlank.describe("May use {{task}}, {{answer}} and {{job}}"),
  labels: z.array(word),
  reviewers: z.array(word),
  draft: z.boolean(),
}).partial();

/** The keys of a whole fleet that are stored as the user wrote them. */
export const FLEET_KEYS = {
  ...STEPS,
  branch: word.describe("Default: helix/FLEET"),
  push: z.boolean().describe("Push each commit to origin"),
  publish: nonBlank.describe("Runs after the push, for each changed job"),
  forge: word.describe("The forge on which a line owner/name is looked for"),
  maxRounds: z.int().nonnegative().describe("Rounds that sync may give to a model before a person must act"),
  learn: z.int().positive().describe("After agents have changed this many, have the model write a script for the rest"),
  canary: z.int().nonnegative().describe("This many jobs go first; if one fails, the rest stay queued"),
  concurrency: z.int().positive().describe("Jobs running at once"),
  sign: z.boolean().describe("Sign each commit, as git commit -S does"),
  signoff: z.boolean().describe("Add Signed-off-by to each commit"),
  depth: z.int().positive().describe("Clone URLs with only this much history"),
};

const stepsSchema = z.object(STEPS).partial();

export const repoEntrySchema = strict({
  repo: word.describe(
    "A folder, a glob of folders, a git URL, a forge's URL that ends in a glob, or a registered name",
  ),
  ...z.object({
    name: word,
    ref: word.describe("Where the job starts"),
    dir: word.describe("Where in the repository it works. A glob makes a job of each folder that it matches"),
    topic: word.describe("Of those that a forge's pattern finds, only the repositories with this topic"),
    exclude: z.array(word).describe("Globs of the names to leave out"),
  }).partial().shape,
  ...stepsSchema.shape,
});

const namedRepoSchema = z.object({
  entry: z.union([z.string(), repoEntrySchema]),
  from: z.string().describe("The folder that a relative name starts from"),
});

export const jobPlanSchema = stepsSchema.extend({
  name: z.string(),
  slug: z.string().describe("The name in a form that is safe in paths and branches"),
  repo: z.string().describe("A path or a URL"),
  checkout: z.string().optional().describe("For a project registered by URL: where helix keeps its clone"),
  worktreeOf: z.string().optional().describe("For a linked worktree: the repository whose branches it shares"),
  ref: z.string().optional(),
  dir: z.string().optional(),
  suffixed: z.boolean().optional().describe("Whether its branch ends in its name. It is fixed once jobs are added"),
});

const optionsSchema = z.object({
  ...FLEET_KEYS,
  pr: pullOptionsSchema,
  files: z.string().describe("The digest of the files that commands find in $HELIX_FILES"),
  queue: z.string().describe("Without its password"),
}).partial().extend({
  settings: (settingsSchema as z.ZodType<RunSettings>)
    .describe("The cost and token caps are the whole fleet's; the rest are each job's"),
});

export const planSchema = optionsSchema.extend({
  uid: z.string().describe("Tells this fleet from any other with the same id, here or on a queue"),
  branch: z.string(),
  repos: z.array(namedRepoSchema).optional().describe("The repositories as they were named, for fleet add"),
  listsForge: z.boolean().optional().describe("Some of its repositories were found by a forge's pattern"),
  jobs: z.array(jobPlanSchema),
}).meta({ id: "FleetPlan" });

export type Steps = z.infer<typeof stepsSchema>;
export type PullOptions = z.infer<typeof pullOptionsSchema>;
export type RepoEntry = z.infer<typeof repoEntrySchema>;
export type NamedRepo = z.infer<typeof namedRepoSchema>;
export type JobPlan = z.infer<typeof jobPlanSchema>;
/** What a resume can change. */
export type FleetOptions = z.infer<typeof optionsSchema>;
export type FleetPlan = z.infer<typeof planSchema>;
