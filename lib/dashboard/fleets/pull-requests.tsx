import type { VNode } from "preact";
import type { JobReport, PullReport, PullStage, Report } from "../../fleet/protocol/report.ts";
import { useRoute } from "../router.ts";
import { ExternalLink } from "../ui/format.tsx";
import { countBy, inOrder, Status } from "../ui/status.tsx";
import type { Column } from "../ui/table.tsx";
import { JobTable } from "./jobs.tsx";
import { MergeChart } from "./merge-chart.tsx";
import { filterJobs } from "./report.ts";

const STAGES: Record<PullStage, string> = {
  merged: "merged",
  ready: "ready",
  waiting_for_checks: "waiting for checks",
  waiting_for_review: "waiting for review",
  needs_sync: "needs a sync",
  needs_person: "needs a person",
  closed: "closed",
};

const COLUMNS: Column<JobReport>[] = [
  { title: "Pull request", cell: ({ pr }) => <PullLink pr={pr!} /> },
  {
    title: "Details",
    kind: "text",
    cell: ({ pr, error }) => (
      <span class={`clamp ${error ? "danger" : "quiet"}`}>{error?.message ?? describePull(pr!)}</span>
    ),
  },
];

export function PullRequests({ report }: { report: Report }): VNode {
  const { tab, q } = useRoute().query;
  const pulls = report.jobs.flatMap(({ pr }) => pr ?? []);
  if (!pulls.length) return <p class="card empty">There are no pull requests. Deliver opens them.</p>;
  const choices = inOrder(countBy(filterJobs(report.jobs, { tab, q }), ({ pr }) => pr!.stage))
    .map(([status, count]) => ({ status, count, label: STAGES[status as PullStage] }));
  return (
    <>
      <MergeChart startedAt={report.startedAt} pulls={pulls} />
      <JobTable report={report} label="Pull requests" columns={COLUMNS} choices={choices} />
    </>
  );
}

export function PullLink({ pr }: { pr: PullReport }): VNode {
  return (
    <span class="tags">
      <ExternalLink url={pr.url}>#{pr.number}</ExternalLink>
      <Status status={pr.stage} label={STAGES[pr.stage]} />
    </span>
  );
}

/** Says what an open pull request's checks and reviews show, or why it needs a person. */
export function describePull({ state, draft, checks, review, conflicts, needs }: PullReport): string {
  if (state !== "open") return "";
  return needs ?? [
    draft && "draft",
    conflicts && "conflicts",
    checks === "none" ? "no checks" : `checks ${checks}`,
    review === "none" ? "no review" : review.replace("_", " "),
  ].filter(Boolean).join(" · ");
}
