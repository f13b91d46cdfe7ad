// Reads a job's pull request, so that the next decision rests on what the forge has now.
import type { FleetContext } from "../context.ts";
import type { Job } from "../job/job.ts";
import type { PullState } from "../protocol/job.ts";
import { JobPull } from "../pulls/job-pull.ts";
import { type ActionDefinition, NOTHING, type Visit } from "./action.ts";

export const observe: ActionDefinition<"observe"> = {
  lane: "remote",
  part: "pull",
  needs: NOTHING,
  async run(context, job, { pull, fully }, visit) {
    visit.seen = await new JobPull(context, job, pull).read(fully);
  },
};

/** A forge can take seconds to notice a push, and what it says until then is of the commit before. */
export async function isCurrent({ sources }: FleetContext, job: Job, pull: PullState, visit: Visit): Promise<boolean> {
  const branch = job.delivery.branch?.name ?? job.plan.branch;
  if (await sources.tipOf(job.plan, branch) === pull.head) return true;
  visit.note = "Its branch has just moved.";
  return false;
}
