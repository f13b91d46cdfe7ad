import * as z from "zod";
import { shownPatchSchema } from "../../core/protocol/diff.ts";

const variationSchema = z.object({
  path: z.string(),
  kind: z.enum(["path", "added", "removed"]),
  values: z.array(z.object({ text: z.string(), jobs: z.array(z.string()) }))
    .describe("The commonest first. {{name}} stands for each job's own name"),
});

export const diffGroupSchema = z.object({
  id: z.string().describe("The same for as long as the change is"),
  jobs: z.array(z.string()).describe("Those with flags come first"),
  commits: z.array(z.string()).describe("The commit that was compared, for each of the jobs"),
  flagged: z.int().describe("How many of the jobs have flags"),
  files: z.array(z.string()).describe("The first 20 paths that any of the jobs changed"),
  added: z.int().describe("Lines in one job's diff"),
  removed: z.int(),
  varies: z.array(variationSchema).describe("Every path and changed line that is not the same in all the jobs"),
}).meta({ id: "DiffGroup" });

export const jobDiffSchema = shownPatchSchema.extend({
  diff: z.string().nullable().describe("Null for a job with no work to show"),
  commit: z.string().nullable().describe("Null for the work that a stopped job has left in its clone"),
});

/** Jobs that made the same change. */
export type DiffGroup = z.infer<typeof diffGroupSchema>;
export type Variation = z.infer<typeof variationSchema>;
export type JobDiff = z.infer<typeof jobDiffSchema>;
