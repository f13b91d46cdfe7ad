// This folder defines what helix stores and reports of a fleet. The types and the OpenAPI document come from it.
// The plan: what the user asked for, with every repository resolved to a job.
import * as z from "zod";
import { acceptSchema, judgeSchema } from "../../core/proof.ts";
import { requestSettings, settingsSchema } from "../../core/request.ts";
import { duration, nonBlank, strict } from "../../core/schema.ts";
import type { RunSettings } from "../../core/settings.ts";
import { FLEET_KEYS, type Key, type KeyType, MERGE_KEYS, PULL_KEYS, STEP_KEYS } from "../../core/fleet-keys.ts";
import { unknownPlaceholder } from "./placeholders.ts";

/** YAML reads 1.10 as a number and loses the zero, so a number is refused and not guessed at. */
export const word = z.string({
  error: (issue) => typeof issue.input === "number" ? "Put quotes around it" : undefined,
}).trim().min(1, "Must not be empty");

/** A command, with what it may use beyond what the agent may. */
export const setupSchema = strict({
  run: nonBlank(),
  ...requestSettings.pick({ env: true, readDirs: true, allowNet: true, gitCredentials: true }).shape,
});

const WAVE_HINT = "Expected a number of jobs above 0, or a percentage such as 25%";
const waveSize = z.union([
  z.int().positive(WAVE_HINT),
  z.string().regex(/^(100|[1-9]\d?(\.\d+)?|0\.\d*[1-9])%$/, WAVE_HINT),
]);

const VALUES = {
  text: nonBlank(),
  command: nonBlank(),
  setup: z.union([nonBlank(), setupSchema]),
  test: z.union([nonBlank(), z.literal(false)]),
  accept: acceptSchema(),
  judge: judgeSchema(),
  word,
  words: z.array(word),
  count: z.int().positive(),
  countFromZero: z.int().nonnegative(),
  switch: z.boolean(),
  duration: duration(),
  waves: z.array(waveSize).min(1, "Give at least one wave"),
} satisfies Record<KeyType, z.ZodType>;

type ShapeOf<Table extends Record<string, Key>> = {
  -readonly [Name in keyof Table]: typeof VALUES[Table[Name]["type"]];
};

function shapeOf<Table extends Record<string, Key>>(table: Table): ShapeOf<Table> {
  const entries = Object.entries(table).map(([name, { type, help }]) => [name, VALUES[type].describe(help)]);
  return Object.fromEntries(entries);
}

/** The keys of a whole fleet that are stored as the user wrote them. */
export const fleetKeysSchema = z.object(shapeOf(FLEET_KEYS)).partial();
export const pullOptionsSchema = strict(shapeOf(PULL_KEYS)).partial().superRefine((options, context) => {
  const message = unknownPlaceholder(options);
  if (message) context.addIssue({ code: "custom", message });
});
export const mergeKeysSchema = strict(shapeOf(MERGE_KEYS)).partial();
const stepsSchema = z.object(shapeOf(STEP_KEYS)).partial();

export const repoEntrySchema = strict({
  repo: word.describe(
    "A folder, a glob of folders, a git URL, a forge's URL that ends in a glob, or a registered name",
  ),
  ...z.object({
    name: word,
    ref: word.describe("Where the job starts"),
    dir: word.describe("Where in the repository it works. A glob makes a job of each folder that it matches"),
    topic: word.describe("Of those that a forge's pattern finds, only the repositories with this topic"),
    after: z.array(word).describe("The jobs that must be merged before this one starts"),
    exclude: z.array(word).describe("Globs of the names to leave out"),
  }).partial().shape,
  ...stepsSchema.shape,
});

const namedRepoSchema = z.object({
  entry: z.union([z.string(), repoEntrySchema]),
  from: z.string().describe("The folder that a relative name starts from"),
});

const optionsSchema = fleetKeysSchema.extend({
  pr: pullOptionsSchema,
  merge: mergeKeysSchema,
  folder: z.string().describe("Where health and notify run"),
  files: z.string().describe("The digest of the files that commands find in $HELIX_FILES"),
  queue: z.string().describe("Without its password"),
}).partial().extend({
  settings: (settingsSchema as z.ZodType<RunSettings>)
    .describe("The cost and token caps are the whole fleet's; the rest are each job's"),
});

/** The options, besides its steps, in which one job can differ from its fleet. */
export const ownOptionsSchema = optionsSchema.pick({
  settings: true,
  files: true,
  branch: true,
  sign: true,
  signoff: true,
  push: true,
  pr: true,
  publish: true,
  maxRounds: true,
});

export const jobPlanSchema = stepsSchema.extend({
  name: z.string(),
  slug: z.string().describe("The name in a form that is safe in paths and branches"),
  repo: z.string().describe("A path or a URL"),
  checkout: z.string().optional().describe("For a project registered by URL: where helix keeps its clone"),
  worktreeOf: z.string().optional().describe("For a linked worktree: the repository whose branches it shares"),
  ref: z.string().optional(),
  dir: z.string().optional(),
  own: ownOptionsSchema.optional().describe("What a resume has given to this job alone"),
  after: z.array(z.string()).optional(),
  revert: z.object({
    commit: z.string().describe("The last commit that the merge put on the base"),
    head: z.string().describe("The last commit of the merged branch"),
    base: z.string(),
    commits: z.int().describe("How many of the branch's commits helix made"),
  }).optional().describe("The merge whose inverse is its work"),
  unlisted: z.boolean().optional().describe("The fleet file that was applied last does not name it"),
  suffixed: z.boolean().optional().describe("Whether its branch ends in its name. It is fixed once jobs are added"),
});

export const planSchema = optionsSchema.extend({
  uid: z.string().describe("Tells this fleet from any other with the same id, here or on a queue"),
  branch: z.string(),
  repos: z.array(namedRepoSchema).optional().describe("The repositories as they were named, for fleet add"),
  listsForge: z.boolean().optional().describe("Some of its repositories were found by a forge's pattern"),
  jobs: z.array(jobPlanSchema),
}).meta({ id: "FleetPlan" });

export type Steps = z.infer<typeof stepsSchema>;
export type Setup = z.infer<typeof setupSchema>;
export type MergeKeys = z.infer<typeof mergeKeysSchema>;
export type PullOptions = z.infer<typeof pullOptionsSchema>;
export type RepoEntry = z.infer<typeof repoEntrySchema>;
export type NamedRepo = z.infer<typeof namedRepoSchema>;
export type JobPlan = z.infer<typeof jobPlanSchema>;
/** What a resume can change. */
export type FleetOptions = z.infer<typeof optionsSchema>;
export type OwnOptions = z.infer<typeof ownOptionsSchema>;
export type FleetPlan = z.infer<typeof planSchema>;
