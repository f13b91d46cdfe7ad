// The events of a fleet's log.
import * as z from "zod";
import type { Enveloped, EventData } from "../../core/protocol/events.ts";
import { errorInfoSchema, statusSchema, usageSchema } from "../../core/protocol/outcome.ts";
import { shapeSchema } from "./evidence.ts";
import {
  deliveryOptionsSchema,
  healthSchema,
  publishSchema,
  pullStateSchema,
  roundRequestSchema,
  roundResultSchema,
  stepErrorSchema,
  stopSchema,
} from "./job.ts";
import { planSchema } from "./plan.ts";
import { jobReportSchema, waitingSchema } from "./report.ts";

const job = z.object({ name: z.string() });
const spend = z.object({ run: z.string(), usage: usageSchema.describe("All that the run has used so far") });
const stop = stopSchema.extend({
  run: z.string().optional(),
  text: z.string().optional(),
  clone: z.string().optional(),
});

/** Each says what happened to one job. A step of its first round is named `job.*`, and of a later one `round.*`. */
export const JOB_EVENTS = {
  "job.prepared": job.extend({
    branch: z.string(),
    base: z.string().optional(),
    baseBranch: z.string().optional(),
    task: z.string().optional().describe("Given if a worker did the job with a task that the fleet no longer has"),
  }),
  "job.started": job,
  "job.spent": job.extend(spend.shape),
  "job.skipped": job,
  "job.postponed": job.extend({ until: z.enum(["jobs", "when"]) }).describe(
    "It waits for its after, or when said not yet",
  ),
  "job.committed": job.extend(roundResultSchema.shape),
  "job.branched": job.extend({ branch: z.string() }),
  "job.stopped": job.extend(stop.shape),
  "job.retried": job,
  "job.reopened": job.describe("A job that was skipped or postponed is to be tried again"),
  "job.pushed": job,
  "job.published": job.extend({ published: publishSchema, publishOutput: z.string().optional() }),
  "job.rejected": job.extend({ reason: z.string().optional() }),
  "job.discarded": job.describe("A rejected job's branch and pull request have been dealt with"),
  "job.reviewed": job.extend({ commit: z.string().nullable().describe("The head that was read. Null unmarks it") }),
  "job.restarted": job,
  "job.adopted": job.extend({ branch: z.string(), baseBranch: z.string(), pr: pullStateSchema }),
  "delivery.requested": job.extend({ options: deliveryOptionsSchema.nullable().describe("Null withdraws it") }),
  "delivery.failed": job.extend({ error: stepErrorSchema }),
  "round.started": job.extend(roundRequestSchema.shape),
  "round.prepared": job.extend({ start: z.string(), merge: z.string().optional() }),
  "round.committed": job.extend(roundResultSchema.shape),
  "round.finished": job,
  "round.stopped": job.extend(stop.shape),
  "round.retried": job,
  "round.outdated": job.describe("The branch has moved, so the round must begin again"),
  "round.dropped": job,
  "merge.checked": job.extend({ health: healthSchema }),
  "pull.updated": job.extend({ pr: pullStateSchema }),
};

export const FLEET_EVENTS = {
  "fleet.started": z.object({ plan: planSchema }),
  "fleet.resumed": z.object({ plan: planSchema }),
  "fleet.opened": z.object({ command: z.string() }).describe("A command that leaves the plan as it is has begun"),
  "fleet.waiting": z.object({ waiting: z.union([waitingSchema, z.null()]) }),
  "fleet.finished": z.object({ status: statusSchema, error: errorInfoSchema.optional() }),
  "fleet.notified": z.object({ key: z.string() }),
  "learning.started": z.object({}),
  "learning.spent": spend,
  "learning.finished": z.object({
    script: z.string().nullable().describe("Null if no script passed"),
    taught: shapeSchema.optional(),
    error: errorInfoSchema.optional().describe("Why none did"),
  }),
  ...JOB_EVENTS,
};

/** The event stream works this out, and sends it after each of a job's events. It is not stored. */
export const DERIVED_EVENTS = { "job.updated": jobReportSchema.partial().extend(job.shape) };

export type JobEvents = EventData<typeof JOB_EVENTS>;
export type JobEvent = { [Type in keyof JobEvents]: { type: Type; data: JobEvents[Type] } }[keyof JobEvents];
export type FleetEvents = EventData<typeof FLEET_EVENTS>;
export type FleetEvent = Enveloped<FleetEvents, { fleet: string; seq: number }>;
export type JobUpdate = Enveloped<EventData<typeof DERIVED_EVENTS>, { fleet: string; seq: number }>;
export type Ending = FleetEvents["fleet.finished"];
