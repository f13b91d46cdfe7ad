// Marks jobs as reviewed. It takes no action, so it needs no loop, and works while another command holds the fleet.
import { UsageError } from "../../core/errors.ts";
import type { LogOwner } from "../../store/event-log.ts";
import { jobNamed } from "../job/fleet.ts";
import { statusOf } from "../job/job.ts";
import { headOf } from "../job/review.ts";
import { FleetLog, readFleet } from "../log.ts";
import type { JobEvents } from "../protocol/events.ts";
import { chooseJobs } from "./checks.ts";

/** Throws, and stores nothing, unless each commit is its job's head. */
export function markReviewed(owner: LogOwner, id: string, marks: JobEvents["job.reviewed"][]): void {
  const { state } = readFleet(owner.host, id);
  chooseJobs(state, marks.map(({ name }) => name));
  for (const { name, commit } of marks) {
    const job = jobNamed(state, name);
    const head = headOf(job);
    if (commit === null || commit === head) continue;
    const why = head ? `is now at ${head.slice(0, 10)}. Read it again` : `is ${statusOf(job)}, and has no commit`;
    throw new UsageError(`Nothing was marked: ${name} ${why}.`, "conflict");
  }
  FleetLog.addMarks(owner, id, marks);
}
