// This folder defines what helix stores and shows. The types and the OpenAPI document both come from these schemas.
// Code that needs only the types imports them with `import type`, so a plain run builds none of the schemas.
import * as z from "zod";
import { settingsSchema } from "../request.ts";
import type { RunSettings } from "../settings.ts";

export const placeSchema = z.object({
  workdir: z.string(),
  root: z.string().describe("Writes stay below this"),
  gitDirs: z.array(z.string()).describe("The git directories of a linked worktree, which lie outside its root"),
  mirror: z.object({ clone: z.string(), source: z.string() }).optional()
    .describe("In a private clone: the checkout that it stands in for, whose ancestors, local files and trust apply"),
}).meta({ id: "Place" });

/** Where an agent is pinned. All paths are real. */
export type Place = z.infer<typeof placeSchema>;

const jobSchema = z.object({
  setup: z.string().optional().describe("The command that has set its clone up"),
  env: z.record(z.string(), z.string()).describe("Variables for its commands"),
  readDirs: z.array(z.string()).describe("Further folders that it may read"),
});

/** A run's settings, with what helix adds to them. No request can set those additions, and sub-agents inherit them. */
export type JobSettings = RunSettings & Pick<z.infer<typeof placement>, "job" | "gitObjects">;

const placement = z.object({
  place: placeSchema,
  auto: z.boolean().optional().describe("The agent may switch projects"),
  parent: z.string().optional(),
  fleet: z.string().optional(),
  isJudge: z.boolean().optional().describe("It reviews another's change"),
  job: jobSchema.optional().describe("What a fleet gives to its job"),
  gitObjects: z.array(z.string()).optional()
    .describe("The folders of other repositories that hold this one's git objects"),
  isolated: z.object({ repository: z.string(), base: z.string() }).optional()
    .describe("For an isolated sub-agent: the repository that gets its branch, and the commit that it starts from"),
});

/** A run's settings and place, as plain data. The command line, the API, a fleet and a parent agent all build one. */
export type RunSpec = RunSettings & z.infer<typeof placement>;

export const runSpecSchema: z.ZodType<RunSpec> = z.object({ ...settingsSchema.shape, ...placement.shape })
  .meta({ id: "RunSpec" });
