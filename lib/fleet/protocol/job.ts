// The parts of a job that its events carry: a round's request and result, and its pull request.
import * as z from "zod";
import { errorInfoSchema } from "../../core/protocol/outcome.ts";
import { evidenceSchema, findingsSchema } from "./evidence.ts";
import { pullOptionsSchema } from "./plan.ts";
import { pullFactsSchema } from "./pull-facts.ts";
import { madeBySchema, pullReportSchema } from "./report.ts";

const optionalText = z.string().optional();
const commitId = z.string().regex(/^[0-9a-f]{40,64}$/);
const needCauseSchema = z.enum(["request", "conflict", "checks", "revision"]);

export const stopSchema = z.object({ status: z.enum(["failed", "limit", "cancelled"]), error: errorInfoSchema });

export const stepErrorSchema = errorInfoSchema.extend({
  isRefusal: z.boolean().optional().describe("The remote answered, and would answer the same again"),
});

export const deliveryOptionsSchema = z.object({ pr: pullOptionsSchema.optional(), publish: optionalText });

export const publishSchema = z.object({ command: z.string(), state: z.enum(["started", "done", "failed"]) });

/** How a merge has turned out. */
export const healthSchema = z.object({
  state: z.enum(["pending", "checked", "healthy", "final", "unhealthy", "continued"]).describe(
    "Once its checks and soak have passed it is checked, and after health, healthy. A final one is no longer read",
  ),
  reason: optionalText.describe("Why it was unhealthy"),
  rerun: z.record(z.string(), z.string()).optional().describe("The failed run of each check that was run again"),
  isTold: z.boolean().optional().describe("The pull request has been told of the halt, or of its end"),
});

/** What a round's work came to. */
export const roundResultSchema = z.object({
  commit: z.string().nullable().describe("Null if the round changed nothing"),
  undone: z.boolean().optional().describe("It took back all that the job had changed"),
  hasLfs: z.boolean().optional(),
  run: optionalText,
  text: optionalText,
  output: z.unknown().optional(),
  by: madeBySchema.optional().describe("Unset for a merge that needed no agent"),
  leftOut: z.array(z.string()).optional(),
  leftOutCount: z.int().optional(),
  findings: findingsSchema.optional().describe("Of its commit or, if it made none, of the one that it began at"),
});

export const roundRequestSchema = z.object({
  cause: z.enum(["revise", "sync", "redo", "prove"]),
  message: optionalText.describe("What the agent is told. Without it, an agent is called only if a merge needs one"),
  subject: z.string().describe("The message of a commit that goes on top of a pushed branch"),
  head: optionalText.describe("The commit that sync judged. The round is dropped if the branch is at another"),
  inputs: optionalText.describe("The fingerprint of the task, script and files that a redo is for"),
  mergeBase: z.boolean().optional(),
  withoutModel: z.boolean().optional().describe("No agent may be called"),
  requests: z.array(z.string()).optional().describe("The reviews and comments that it answers"),
  failure: optionalText.describe("The failure of the checks that it is to mend"),
});

const wordingSchema = z.object({
  title: z.string(),
  body: z.string(),
  labels: z.array(z.string()),
  reviewers: z.array(z.string()),
  draft: z.boolean(),
});

/** What helix keeps in a pull request's body, so that it can go on with it from any machine. */
export const pullMemorySchema = z.object({
  fleet: z.string(),
  dir: optionalText,
  ref: optionalText,
  revision: z.int().describe("Counts the writes, so that the newer of two copies is known"),
  start: commitId.optional().describe("The commit that the job started from, once `base` may be a later one"),
  base: commitId,
  by: madeBySchema,
  commits: z.int(),
  ownHeads: z.array(z.string()).describe("The latest commits that helix made"),
  actedOn: z.array(z.string()).optional().describe("The requests that helix's latest commit was made for"),
  otherHead: optionalText.describe("The latest commit that someone else pushed"),
  modelRounds: z.int().describe("Rounds that called a model since a person last asked or pushed"),
  lastRound: optionalText.describe("The round that was entered last, so that none is counted twice"),
  outdated: z.array(z.string()).optional().describe("Only the first records have it, and nothing reads it"),
  overtaken: z.int().optional().describe("Rounds in a row during which the branch has moved"),
  rerun: z.object({ head: z.string(), checks: z.array(z.string()) }).optional().describe("What has been run again"),
  failure: optionalText.describe("A failure of the checks that a round could not mend"),
  needs: optionalText.describe("What helix could not do. It holds the merge back for as long as its cause is there"),
  needsFor: needCauseSchema.optional(),
  inputs: optionalText.describe("The fingerprint of the task, script and files that the change was made from"),
  failedWith: optionalText.describe("The fingerprint of the steps with which a redo or a proof has failed"),
  wording: wordingSchema.optional().describe("What helix last wrote. The title and the body are fingerprints"),
  health: healthSchema.optional().describe("Set once its merge has had a check run again, or has halted the fleet"),
  evidence: evidenceSchema.optional(),
});

const DERIVED = { needs: true, stage: true, mergeCommit: true, openedAt: true, waitingOn: true } as const;

export const pullStateSchema = pullReportSchema.omit(DERIVED).extend({
  ...pullFactsSchema.shape,
  forge: z.string(),
  repo: z.string().describe("Its present path"),
  repoId: optionalText,
  nodeId: optionalText,
  head: z.string(),
  baseBranch: z.string().describe("A person may change it, or rename the branch"),
  memory: pullMemorySchema,
  mergeCommit: optionalText,
  openedAt: optionalText,
  waitingOn: z.array(z.string()).optional(),
  assigned: z.boolean().describe("Its labels and reviewers have been set"),
  behind: z.boolean().describe("A rule requires its branch to be up to date, and it is not"),
  approvals: z.array(z.object({ id: z.string(), commit: optionalText })),
  requests: z.array(z.string()).describe("The reviews and comments that wait for an answer"),
  activity: optionalText.describe("While the forge gives the same value, its reviews and comments are not read again"),
  compared: optionalText.describe("The two commits for which `conflicts` was worked out"),
  failure: optionalText.describe("Identifies the present failure of its checks"),
  error: stepErrorSchema.optional().describe("Why the last step on the forge failed"),
}).meta({ id: "PullRequestState" });

export type JobStop = z.infer<typeof stopSchema>;
export type RoundResult = z.infer<typeof roundResultSchema>;
export type RoundRequest = z.infer<typeof roundRequestSchema>;
export type StepError = z.infer<typeof stepErrorSchema>;
export type DeliveryOptions = z.infer<typeof deliveryOptionsSchema>;
export type NeedCause = z.infer<typeof needCauseSchema>;
export type PullMemory = z.infer<typeof pullMemorySchema>;
export type PullState = z.infer<typeof pullStateSchema>;
export type Health = z.infer<typeof healthSchema>;
export type Wording = z.infer<typeof wordingSchema>;
export type Publish = z.infer<typeof publishSchema>;
