// What `apply --dry-run` gives.
import * as z from "zod";
import { errorInfoSchema } from "../../core/protocol/outcome.ts";

const plannedChangeSchema = z.object({
  name: z.string(),
  action: z.enum(["none", "add", "skip", "wait", "fail", "redo", "prove", "edit", "drop"]),
  setup: z.string().nullable().describe("The command that would run, with auto resolved"),
  test: z.string().nullable(),
  error: z.union([errorInfoSchema, z.null()]),
}).meta({ id: "PlannedChange" });

export const plannedChangesSchema = z.object({ jobs: z.array(plannedChangeSchema) }).meta({ id: "PlannedChanges" });

export type PlannedChange = z.infer<typeof plannedChangeSchema>;
