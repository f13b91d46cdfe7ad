// The messages between the dashboard and its server. Both are in one binary, so other clients must not rely on them.
import * as z from "zod";
import type { RunEvent } from "./events.ts";

export const liveRequestSchema = z.object({
  watch: z.array(z.string()).describe('All that the page shows: "runs", "fleets", "runs/ID" or "fleets/ID"'),
  follow: z.array(z.object({ id: z.int(), run: z.string(), after: z.int() })).max(10),
});

/** All that a page wants now. It replaces the request before it. */
export type LiveRequest = z.infer<typeof liveRequestSchema>;

/** Names the topics that have changed or are newly watched, or gives the next events for a `follow` with that id. */
export type LiveMessage = { changed: string[] } | { id: number; events: RunEvent[] };
