// The events of a fleet's log.
import * as z from "zod";
import type { Enveloped, EventData } from "../../core/protocol/events.ts";
import { errorInfoSchema, statusSchema, usageSchema } from "../../core/protocol/outcome.ts";
import { jobStateSchema, pullStateSchema, roundRequestSchema, roundResultSchema, stopSchema } from "./job.ts";
import { planSchema } from "./plan.ts";
import { waitingSchema } from "./report.ts";

const job = z.object({ name: z.string() });
const spend = z.object({ run: z.string(), usage: usageSchema.describe("All that the run has used so far") });
const stop = stopSchema.extend({
  run: z.string().optional(),
  text: z.string().optional(),
  clone: z.string().optional(),
});

/** Each says what happened to one job, and is followed by a `job.updated` with the fields that changed. */
const JOB_EVENTS = {
  "job.prepared": job.extend({
    ...{ branch: z.string(), base: z.string().optional(), baseBranch: z.string().optional() },
    task: z.string().optional().describe("Given if a worker did the job with a task that the fleet no longer has"),
  }),
  "job.started": job,
  "job.spent": job.extend(spend.shape),
  "job.skipped": job,
  "job.committed": job.extend(roundResultSchema.shape),
  "job.branched": job.extend({ branch: z.string() }),
  "job.stopped": job.extend(stop.shape),
  "job.retried": job,
  "job.reopened": job.describe("A new `when` is to be tried on a skipped job"),
  "job.pushed": job,
  "job.published": job.extend(jobStateSchema.pick({ published: true, publishOutput: true }).shape),
  "job.rejected": job,
  "job.discarded": job.describe("A rejected job's branch and pull request have been dealt with"),
  "job.restarted": job,
  "job.adopted": job.extend({ branch: z.string(), baseBranch: z.string(), pr: pullStateSchema }),
  "delivery.failed": job.extend({ error: errorInfoSchema }),
  "round.started": job.extend(roundRequestSchema.shape),
  "round.prepared": job.extend({ start: z.string(), merge: z.string().optional() }),
  "round.committed": job.extend(roundResultSchema.shape),
  "round.finished": job,
  "round.stopped": job.extend(stop.shape),
  "round.retried": job,
  "round.outdated": job.describe("The branch has moved, so the round must begin again"),
  "round.dropped": job,
  "pull.updated": job.extend({ pr: pullStateSchema }),
};

export const FLEET_EVENTS = {
  "fleet.started": z.object({ plan: planSchema }),
  "fleet.resumed": z.object({ plan: planSchema }),
  "fleet.opened": z.object({ command: z.string() }).describe("A command that leaves the plan as it is has begun"),
  "fleet.waiting": z.object({ waiting: z.union([waitingSchema, z.null()]) }),
  "fleet.finished": z.object({ status: statusSchema, error: errorInfoSchema.optional() }),
  "learning.started": z.object({}),
  "learning.spent": spend,
  "learning.finished": z.object({ script: z.string().nullable().describe("Null if no script passed") }),
  ...JOB_EVENTS,
  "job.updated": job.extend(jobStateSchema.partial().shape),
};

export type JobEvents = EventData<typeof JOB_EVENTS>;
export type JobEvent = { [Type in keyof JobEvents]: { type: Type; data: JobEvents[Type] } }[keyof JobEvents];
export type FleetEvents = EventData<typeof FLEET_EVENTS>;
export type FleetEvent = Enveloped<FleetEvents, { fleet: string; seq: number }>;
export type Ending = FleetEvents["fleet.finished"];
