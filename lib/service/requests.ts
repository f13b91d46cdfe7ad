// What a client may ask of the service. Adapters check their input with these schemas, and describe it with them.
import * as z from "zod";
import { ID_PATTERN } from "../core/format.ts";
import { runStatusSchema } from "../core/protocol/outcome.ts";
import { requestSettings } from "../core/request.ts";
import { nonBlank, strict } from "../core/schema.ts";
import { fleetFile } from "../fleet/file.ts";

const newId = z.string().regex(ID_PATTERN, 'Use up to 200 letters, digits, ".", "_" and "-"');

export const placeRequest = z.object({
  project: nonBlank.describe('A registered name, or "auto"'),
  workdir: nonBlank.describe("A directory in the server's --workdir or --add-dir"),
}).partial();

export const runRequest = strict({
  task: nonBlank,
  id: newId.optional(),
  ...placeRequest.shape,
  ...requestSettings.shape,
});

export const runChanges = strict(
  requestSettings.pick({ maxSteps: true, maxCost: true, maxTokens: true, timeout: true, verify: true }).shape,
);

export const runFilter = z.object({
  q: z.string().optional().describe("Text in the id or the task, in any case"),
  status: runStatusSchema.optional(),
  workdir: z.string().optional().describe("The real path of the directory that the run began in"),
  limit: z.coerce.number().int().min(1).max(1000).default(100),
  cursor: z.string().optional().describe("The next of the page before"),
});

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

export type PlaceRequest = z.infer<typeof placeRequest>;
export type RunRequest = z.infer<typeof runRequest>;
export type RunFilter = Partial<z.infer<typeof runFilter>>;
export type FleetRequest = z.infer<typeof fleetRequest>;
export type FleetChanges = z.infer<typeof fleetChanges>;
