import type { VNode } from "preact";
import type { JobReport, Report } from "../../fleet/protocol/report.ts";
import { plural } from "../../util/text.ts";
import { get } from "../data/client.ts";
import { useRoute } from "../router.ts";
import { DialogButton, FormDialog } from "../ui/dialog.tsx";
import { inOrder } from "../ui/status.tsx";
import type { Column } from "../ui/table.tsx";
import { JobTable } from "./jobs.tsx";
import { MergeChart } from "./merge-chart.tsx";
import { describePull, PullLink } from "./pull-link.tsx";
import { countStages, filterJobs } from "./report.ts";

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
  const choices = inOrder(countStages(filterJobs(report.jobs, { tab, q })));
  return (
    <>
      <MergeChart startedAt={report.startedAt} pulls={pulls} />
      <JobTable report={report} label="Pull requests" columns={COLUMNS} choices={choices} />
    </>
  );
}

/** What a refresh reads is stored with the fleet, and so reaches the page as any other change does. */
export function RefreshButton({ report: { fleet, jobs } }: { report: Report }): VNode | null {
  const unmerged = jobs.filter(({ status, pr }) => status === "changed" && pr && pr.state !== "merged").length;
  if (!unmerged) return null;
  const title = `Refresh ${plural(unmerged, "pull request")}`;
  return (
    <DialogButton label="Refresh">
      {(close) => (
        <FormDialog
          title={`${title}?`}
          fields={[]}
          action={title}
          onSubmit={() => get(`fleets/${fleet}?refresh=true`)}
          onClose={close}
        >
          <p>This reads their checks and reviews from the forge. It changes nothing there, and asks no model.</p>
        </FormDialog>
      )}
    </DialogButton>
  );
}
