// What is known of a job's commit: the checks that ran on it, and what a reviewer should look at.
import * as z from "zod";
import { ACCEPTABLE } from "../../core/proof.ts";

export const flagSchema = z.object({
  kind: z.enum([...ACCEPTABLE, "flaky"]),
  paths: z.array(z.string()),
}).meta({ id: "Flag" });

export const FLAG_MEANINGS: Record<Flag["kind"], string> = {
  tests_removed: "Tests were removed",
  tests_skipped: "Tests were marked as skipped",
  checks_changed: "What runs the checks was changed",
  tests_changed: "Tests that were there were edited",
  flaky: "The tests failed once on the base, and then passed",
};

export const proofSchema = z.object({
  commit: z.string(),
  test: z.string().nullable().describe("The command that passed, as it ran"),
  verify: z.string().nullable(),
  judge: z.object({ model: z.string(), pass: z.boolean(), reason: z.string() }).nullable(),
}).meta({ id: "Proof" });

export const evidenceSchema = proofSchema.extend({
  flags: z.array(flagSchema),
  heldTo: z.string().optional().describe("A digest of the test, verify and judge that the plan had, if it had any"),
  verdictKey: z.string().optional().describe("Other changes with this key share the verdict"),
});

/** The evidence of a tree, which has yet to become a commit. */
export const findingsSchema = evidenceSchema.omit({ commit: true });

export const shapeSchema = z.object({ deletes: z.boolean(), empties: z.boolean(), lines: z.int() })
  .describe("Whether a change deletes or empties a file, and how many lines it adds and removes");

export type Shape = z.infer<typeof shapeSchema>;
export type Flag = z.infer<typeof flagSchema>;
export type Proof = z.infer<typeof proofSchema>;
export type Evidence = z.infer<typeof evidenceSchema>;
export type Findings = z.infer<typeof findingsSchema>;
