// What each route answers with, for its types and the OpenAPI document.
import * as z from "zod";
import { projectListingSchema } from "../core/protocol/manifest.ts";
import { agentRowSchema, errorInfoSchema, runSummarySchema } from "../core/protocol/outcome.ts";
import { fleetSummarySchema } from "../fleet/protocol/report.ts";

export const runPage = z.object({
  runs: z.array(runSummarySchema),
  next: z.string().nullable().describe("The cursor of the next page"),
});
export const agentList = z.object({ agents: z.array(agentRowSchema) });
export const runStarted = z.object({ run: z.string() });

export const fleetList = z.object({ fleets: z.array(fleetSummarySchema) });
export const fleetStarted = z.object({ fleet: z.string() });

export const projectList = z.object({ projects: z.array(projectListingSchema) });

export function json<Schema extends z.ZodType>(
  description: string,
  schema: Schema,
): { description: string; content: { "application/json": { schema: Schema } } } {
  return { description, content: { "application/json": { schema } } };
}

const errorBody = z.object({ error: errorInfoSchema }).meta({ id: "Error" });

/** This is not listed under `4XX`, since some generators of clients cannot read a range. */
export const errors = {
  default: json("An error. The code says which kind, and the message names the field", errorBody),
};
