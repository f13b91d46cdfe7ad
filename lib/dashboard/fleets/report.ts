import type { JobReport, Report } from "../../fleet/protocol/report.ts";
import type { FleetOffers } from "../../service/offers.ts";
import { type Resource, useResource } from "../data/resource.ts";
import type { Query } from "../router.ts";
import { matchesSearch } from "../ui/filter.tsx";
import { countBy, type Counts } from "../ui/status.tsx";

/** A report, with what the server would do with its jobs. */
export type FleetView = Report & { offers: FleetOffers };

export function useReport(fleet: string): Resource<FleetView> {
  // A server that has been started again may have other flags.
  return useResource<FleetView>(`fleets/${fleet}?offers=true`, () => [`fleets/${fleet}`, "server"]);
}

/** Returns the filters that admit a job. One whose delivery or later round failed keeps its status, and is failed too. */
export function statusesOf({ status, error, flags, review }: JobReport): string[] {
  return [
    status,
    ...error && (status === "changed" || status === "rejected") ? ["failed"] : [],
    ...flags.length ? ["flagged"] : [],
    ...review ? [review === "reviewed" ? review : "unreviewed"] : [],
  ];
}

/** Returns the jobs that an address's filter admits. On the tab of pull requests, the status is a stage. */
export function filterJobs(jobs: JobReport[], { tab, q, status }: Query): JobReport[] {
  return flaggedFirst(jobs).filter((job) => {
    const statuses = tab === "pulls" ? job.pr && [job.pr.stage] : statusesOf(job);
    const texts = [job.name, job.error?.message, ...job.pr?.waitingOn ?? []];
    return statuses && (!status || statuses.includes(status)) && matchesSearch(q, ...texts);
  });
}

export function flaggedFirst(jobs: JobReport[]): JobReport[] {
  return jobs.toSorted((a, b) => Math.sign(b.flags.length) - Math.sign(a.flags.length));
}

/** Counts the jobs' pull requests by stage. */
export function countStages(jobs: JobReport[]): Counts {
  return countBy(jobs.flatMap(({ pr }) => pr ?? []), ({ stage }) => stage);
}

export function countReviews(jobs: JobReport[]): Counts {
  return countBy(jobs.filter(({ review }) => review), ({ review }) => review === "reviewed" ? review : "unreviewed");
}

export const AUTHORS = { script: "by script", agent: "by agent", both: "by script and agent" };
