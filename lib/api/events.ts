// Describes events for the OpenAPI document, from the same tables that give their types.
import * as z from "zod";
import { LIVE_EVENTS, STORED_EVENTS } from "../core/protocol/events.ts";
import { DERIVED_EVENTS, FLEET_EVENTS } from "../fleet/protocol/events.ts";
import { errors } from "./responses.ts";

const seq = z.int().describe("Its place in the log, from 1");

export const runEvents = streamOf("RunEvent", [
  ...eventSchemas(STORED_EVENTS, { run: z.string(), seq }),
  ...eventSchemas(LIVE_EVENTS, { run: z.string() }),
]);

export const fleetEvents = streamOf(
  "FleetEvent",
  eventSchemas({ ...FLEET_EVENTS, ...DERIVED_EVENTS }, { fleet: z.string(), seq }),
);

/** Gives each type in a table a schema of its own, named as `RunStartedEvent` is for `run.started`. */
function eventSchemas(table: Record<string, z.ZodType>, envelope: z.ZodRawShape): z.ZodObject[] {
  return Object.entries(table).map(([type, data]) => {
    const name = type.replace(/(?:^|[._])(\w)/g, (_, letter: string) => letter.toUpperCase());
    return z.object({ v: z.int(), ...envelope, at: z.string(), type: z.literal(type).meta({ const: type }), data })
      .meta({ id: `${name}Event` });
  });
}

function streamOf(id: string, events: z.ZodObject[]): typeof errors & { 200: { description: string } } {
  const schema = z.discriminatedUnion("type", events as [z.ZodObject]).meta({ id });
  const stream = {
    description: "Server-sent events. The schema is that of each one's data, and its id is its seq",
    content: { "text/event-stream": { schema } },
  };
  return { 200: stream, ...errors };
}
