import * as z from "zod";
import { ID_PATTERN } from "../core/format.ts";
import { requestSettings } from "../core/request.ts";
import { nonBlank, strict } from "../core/schema.ts";
import { fleetFile } from "../fleet/file.ts";

// Each route checks its input with these, and the OpenAPI document is made from them.

const newId = z.string().regex(ID_PATTERN, 'Use up to 200 letters, digits, ".", "_" and "-"');

export const idParam = z.object({ id: z.string() });
export const waitQuery = z.object({
  wait: z.enum(["true", "false"]).optional().describe("Answer with the outcome, when the turn ends"),
});
export const eventHeaders = z.object({
  "last-event-id": z.string().regex(/^\d*$/, "Expected an event's seq").optional(),
});

export const pageQuery = z.object({
  limit: z.coerce.number().int().min(1).max(1000).default(100),
  cursor: z.string().optional(),
});
export const diffQuery = z.object({ job: z.string() });

export const where = z.object({
  project: nonBlank.describe('A registered name, or "auto"'),
  workdir: nonBlank.describe("A directory in the server's --workdir or --add-dir"),
}).partial();

export const runRequest = strict({
  task: nonBlank,
  id: newId.optional(),
  ...where.shape,
  ...requestSettings.shape,
});

export const runChanges = strict(
  requestSettings.pick({ maxSteps: true, maxCost: true, maxTokens: true, timeout: true }).shape,
);
export const messageRequest = strict({ text: nonBlank });

const { publish: _, ...fleetKeys } = fleetFile.shape;
export const fleetRequest = strict({
  ...fleetKeys,
  task: fleetKeys.task.unwrap(),
  repos: fleetKeys.repos.unwrap(),
  id: newId.optional(),
});
export const fleetChanges = strict({
  ...z.object(fleetKeys).omit({ repos: true }).shape,
  jobs: z.array(z.string()).optional().describe("Only these jobs"),
});

export function body<Schema extends z.ZodType>(
  schema: Schema,
  required = true,
): { required: boolean; content: { "application/json": { schema: Schema } } } {
  return { required, content: { "application/json": { schema } } };
}
