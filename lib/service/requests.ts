// What a client may ask of the service. Adapters check their input with these schemas, and describe it with them.
import * as z from "zod";
import { ID_PATTERN } from "../core/format.ts";
import { runStatusSchema } from "../core/protocol/outcome.ts";
import { requestSettings } from "../core/request.ts";
import { nonBlank, strict } from "../core/schema.ts";
import { fleetFile } from "../fleet/plan/file.ts";
import { MERGE_METHODS } from "../forge/forge.ts";

const newId = z.string().regex(ID_PATTERN, 'Use up to 200 letters, digits, ".", "_" and "-"');

export const placeRequest = z.object({
  project: nonBlank().describe('A registered name, or "auto"'),
  workdir: nonBlank().describe("A directory in the server's --workdir or --add-dir"),
}).partial();

export const runRequest = strict({
  task: nonBlank(),
  id: newId.optional(),
  ...placeRequest.shape,
  ...requestSettings.shape,
});

export const runChanges = strict(
  requestSettings.pick({
    maxSteps: true,
    maxCost: true,
    maxTokens: true,
    timeout: true,
    test: true,
    verify: true,
    accept: true,
    judge: true,
  }).shape,
);

export const runFilter = z.object({
  q: z.string().optional().describe("Words in the id, the task or the folder, in any case and order"),
  status: runStatusSchema.optional(),
  workdir: z.string().optional().describe("The real path of the directory that the run began in"),
  limit: z.coerce.number().int().min(1).max(1000).default(100),
  cursor: z.string().optional().describe("The next of the page before"),
});

const { repos, ...fleetKeys } = fleetFile.shape;
const jobNames = z.array(z.string()).describe("Only these jobs");
// A script whose filter has matched nothing must not push or merge every job.
const jobs = jobNames.min(1, "Name at least one job").optional();
const limit = z.int().positive().optional().describe("Take up this many jobs, and leave the rest queued");
const publish = fleetKeys.publish.describe("It runs unconfined, so a server always refuses it");
const all = z.boolean().optional().describe("Every changed job, in place of jobs");
const reviewed = z.boolean().optional().describe("Only those whose head is marked as reviewed");

export const fleetRequest = strict({ ...fleetKeys, publish, repos: repos.unwrap(), id: newId.optional(), limit });
export const fleetChanges = strict({ ...fleetKeys, publish, jobs: jobNames.optional(), limit });
export const applyRequest = strict({
  ...fleetKeys,
  publish,
  repos: repos.unwrap(),
  limit,
  dryRun: z.boolean().optional().describe("Say what each job would get, and change nothing"),
  redo: z.boolean().optional().describe("Do pushed jobs afresh if their task, script or files have changed"),
  prune: z.boolean().optional().describe("Reject the jobs that are no longer listed"),
});
export const revertRequest = strict({ jobs, all: all.describe("Every merged job. The others are rejected") });
export const addRequest = strict({ repos: repos.describe("Default: the fleet's own, looked at again"), limit });
export const deliverRequest = strict({ jobs, reviewed, pr: fleetKeys.pr, publish });
export const reviseRequest = strict({ jobs, all, message: nonBlank() });
export const rejectRequest = strict({
  jobs,
  all,
  reason: nonBlank().optional().describe("Is said on each pull request that is closed"),
});

const mergeKeys = {
  jobs,
  reviewed,
  method: z.enum(MERGE_METHODS).optional().describe("Default: squash, or else one that the repository allows"),
  noChecks: z.boolean().optional().describe("Also merge those that have no checks"),
  noReview: z.boolean().optional().describe("Also merge those that nobody has approved"),
};

export const mergeRequest = strict({
  ...mergeKeys,
  limit: z.int().positive().optional().describe("Merge this many at most"),
  continue: z.boolean().optional().describe("Go on after an unhealthy merge has halted the fleet"),
  dryRun: z.boolean().optional().describe("Merge nothing. With wait=true, the notes say which would be merged"),
});

export const syncRequest = strict({
  ...mergeKeys,
  merge: z.boolean().optional().describe("Also merge those that are ready"),
});

export type PlaceRequest = z.infer<typeof placeRequest>;
export type RunFilter = Partial<z.infer<typeof runFilter>>;
export type FleetRequest = z.infer<typeof fleetRequest>;
export type FleetChanges = z.infer<typeof fleetChanges>;
export type ApplyRequest = z.infer<typeof applyRequest>;
export type RevertRequest = z.infer<typeof revertRequest>;
export type AddRequest = z.infer<typeof addRequest>;
export type DeliverRequest = z.infer<typeof deliverRequest>;
export type ReviseRequest = z.infer<typeof reviseRequest>;
export type RejectRequest = z.infer<typeof rejectRequest>;
export type FleetMergeRequest = z.infer<typeof mergeRequest>;
export type SyncRequest = z.infer<typeof syncRequest>;
