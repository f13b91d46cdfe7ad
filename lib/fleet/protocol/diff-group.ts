import * as z from "zod";

export const diffGroupSchema = z.object({
  id: z.string().describe("The same for as long as the change is"),
  jobs: z.array(z.string()),
  files: z.array(z.string()).describe("The first 20 paths that any of the jobs changed"),
  added: z.int().describe("Lines in one job's diff"),
  removed: z.int(),
}).meta({ id: "DiffGroup" });

/** Jobs that made the same change. */
export type DiffGroup = z.infer<typeof diffGroupSchema>;
