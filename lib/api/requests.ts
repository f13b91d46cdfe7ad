// The parts of requests that belong to HTTP. Bodies are in lib/service/requests.ts.
import * as z from "zod";
import { nonBlank, strict } from "../core/schema.ts";

export const idParam = z.object({ id: z.string() });
const flag = z.enum(["true", "false"]).optional();
export const waitQuery = z.object({ wait: flag.describe("Answer when the work has ended, and say how it went") });
export const reportQuery = z.object({
  refresh: flag.describe("Read its pull requests from the forge first"),
  offers: flag.describe("Also say what this server would do with its jobs"),
});
export const eventHeaders = z.object({
  "last-event-id": z.string().regex(/^\d*$/, "Expected an event's seq").optional(),
});

export const diffQuery = z.object({ job: z.string() });
export const messageRequest = strict({ text: nonBlank() });

export function body<Schema extends z.ZodType>(
  schema: Schema,
  required = true,
): { required: boolean; content: { "application/json": { schema: Schema } } } {
  return { required, content: { "application/json": { schema } } };
}
