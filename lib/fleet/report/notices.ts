// Works out what `notify` is to be told.
import type { FleetState } from "../job/fleet.ts";
import { type Job, pullOf } from "../job/job.ts";
import { healthOf, paceOf } from "../job/pace.ts";
import { keyOf, needOf } from "../job/pull-needs.ts";
import type { Ending } from "../protocol/events.ts";
import type { JobReport } from "../protocol/report.ts";
import { countJobs, describeCounts, jobReportOf } from "./report.ts";

export interface Notice {
  /** It is the same for as long as the cause is, so that each is told once. */
  key: string;
  event: "needs_person" | "halted" | "limit" | "finished";
  job: string | null;
  message: string;
  url: string | null;
}

/** Returns the notices that hold now, and have not been sent. What an adopted job arrived with was told elsewhere. */
export function noticesOf(state: FleetState, ending: Ending): Notice[] {
  const pace = paceOf(state);
  const jobs = [...state.jobs.values()].map((job) => ({ job, report: jobReportOf(job, pace) }));
  const notices = jobs.flatMap(({ job, report }) => noticesOfJob(job, report));
  const ofFleet = (event: Notice["event"], cause: unknown, message: string): Notice => (
    { key: `${event} ${JSON.stringify(cause)}`, event, job: null, message, url: null }
  );
  if (ending.status === "limit") {
    const stops = jobs.flatMap(({ job: { work } }) =>
      work.is === "stopped" && work.stop.status === "limit" ? work.stop : []
    );
    const { maxCost, maxTokens } = state.plan.settings;
    const { code, message } = ending.error ?? stops[0]?.error ?? { code: "limit", message: "It has reached a limit." };
    notices.push(ofFleet("limit", [code, maxCost, maxTokens, code === "max_jobs" && message], message));
  }
  // Where pull requests were adopted, the jobs that have none are those which an earlier machine ran too.
  const hasNews = jobs.some(({ job }) => job.summary.adopted)
    ? jobs.some(({ job }) => pullOf(job) && (job.summary.adopted?.state ?? "open") === "open")
    : jobs.some(({ job }) => job.work.is !== "skipped");
  if (hasNews && !pace.halted && jobs.every(({ report }) => isOver(report))) {
    const counts = describeCounts(countJobs(jobs.map(({ report }) => report)));
    notices.push(ofFleet("finished", counts, `The fleet has finished: ${counts}.`));
  }
  return notices.filter(({ key }) => !state.notified.has(key));
}

function noticesOfJob(job: Job, { name, pr }: JobReport): Notice[] {
  if (!pr) return [];
  const { adopted } = job.summary;
  const about = (event: Notice["event"], cause: string, message: string): Notice[] => [
    { key: `${event} ${name} ${cause}`, event, job: name, message, url: pr.url },
  ];
  const health = healthOf(job);
  if (health?.state === "unhealthy" && !adopted?.wasHalted) return about("halted", "", health.reason ?? "");
  const pull = pullOf(job);
  const need = pull && needOf(job, pull);
  return pr.needs && !(need && adopted?.told?.includes(keyOf(need, pull)))
    ? about("needs_person", `${pull?.head} ${pr.needs}`, pr.needs)
    : [];
}

/** A job that has failed for good is over too, since no command will take it further by itself. */
function isOver({ waitingFor, status }: JobReport): boolean {
  return !waitingFor || waitingFor.reason === "needs_person" && status === "failed";
}
