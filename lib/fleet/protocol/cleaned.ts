import * as z from "zod";

export const cleanedSchema = z.object({
  fleet: z.string(),
  gone: z.boolean().describe("Nothing of the fleet is left. Over the API this is false, since its record stays"),
  removed: z.array(z.string()),
  kept: z.array(z.object({ path: z.string(), reason: z.string() })),
});

/** What cleaning a fleet deleted, and what it kept. */
export type Cleaned = z.infer<typeof cleanedSchema>;
