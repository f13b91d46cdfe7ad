// What reading a pull request finds out, beyond what the report shows. The rules in job/pull-rules.ts decide from these.
// A state that an earlier version stored has none of them until it is read again.
import * as z from "zod";
import { MERGE_METHODS } from "../../forge/forge.ts";

const troubleSchema = z.object({
  name: z.string(),
  is: z.enum(["failed", "failed_on_base", "cancelled", "action_required", "missing"]),
});

const expectedSchema = z.object({
  head: z.string(),
  since: z.string().describe("When that commit was first seen"),
  checks: z.array(z.object({ name: z.string(), workflow: z.string().optional() })),
});

const baseSchema = z.object({
  branch: z.string(),
  commit: z.string(),
  is: z.enum(["own", "other", "rewritten"]).describe("A rewritten one lacks the commit that the job started from"),
});

export const pullFactsSchema = z.object({
  doubt: z.enum(["not_own", "no_record"]).describe("Why helix cannot be sure that it is this job's"),
  base: baseSchema.describe("Its base, as git last found it"),
  sameChange: z.array(z.string()).describe(
    "A head, and the commits from which only clean merges of the base lead to it",
  ),
  expected: expectedSchema.describe("The checks that reported on the commit before its head"),
  rules: z.object({
    requiredChecks: z.array(z.string()),
    requiredApprovals: z.int(),
    mayMerge: z.boolean(),
    methods: z.array(z.enum(MERGE_METHODS)),
  }),
  troubles: z.array(troubleSchema).describe("The checks that will not pass by themselves"),
  blocked: z.string().describe("Why the forge would refuse to merge it"),
  needsRebase: z.string().describe("The head that could not be merged, since it holds a merge and must be rebased"),
  queue: z.enum(["queued", "removed"]),
  heldBy: z.string().describe("Who has said /helix hold"),
  told: z.array(z.string()).describe("The needs of which helix has told it in a comment"),
}).partial();

export type Trouble = z.infer<typeof troubleSchema>;
export type Expected = z.infer<typeof expectedSchema>;
export type BaseFacts = z.infer<typeof baseSchema>;
