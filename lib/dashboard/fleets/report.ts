import type { JobReport, Report } from "../../fleet/protocol/report.ts";
import { type Resource, useResource } from "../data/resource.ts";
import type { Query } from "../router.ts";
import { matchesSearch } from "../ui/filter.tsx";
import { countBy, type Counts } from "../ui/status.tsx";

export function useReport(fleet: string): Resource<Report> {
  return useResource<Report>(`fleets/${fleet}`, () => [`fleets/${fleet}`]);
}

/** A job whose delivery or later round failed keeps its commit and its status, and also counts as failed. */
export function statusesOf({ status, error }: JobReport): string[] {
  return status === "changed" && error ? [status, "failed"] : [status];
}

/** Returns the jobs that an address's filter admits. On the tab of pull requests, the status is a stage. */
export function filterJobs(jobs: JobReport[], { tab, q, status }: Query): JobReport[] {
  return jobs.filter((job) => {
    const statuses = tab === "pulls" ? job.pr && [job.pr.stage] : statusesOf(job);
    return statuses && (!status || statuses.includes(status)) && matchesSearch(q, job.name, job.error?.message);
  });
}

/** Counts the jobs' pull requests by stage. */
export function countStages(jobs: JobReport[]): Counts {
  return countBy(jobs.flatMap(({ pr }) => pr ?? []), ({ stage }) => stage);
}

export const AUTHORS = { script: "by script", agent: "by agent", both: "by script and agent" };
