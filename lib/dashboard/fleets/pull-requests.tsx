import type { VNode } from "preact";
import type { JobReport } from "../../fleet/protocol/report.ts";
import { plural } from "../../util/text.ts";
import { get } from "../data/client.ts";
import { hrefWith, useRoute } from "../router.ts";
import { DialogButton, FormDialog } from "../ui/dialog.tsx";
import { Time } from "../ui/format.tsx";
import { ShowMore } from "../ui/page.tsx";
import { countBy, inOrder } from "../ui/status.tsx";
import type { Column } from "../ui/table.tsx";
import { JobTable } from "./jobs.tsx";
import { MergeChart } from "./merge-chart.tsx";
import { offerFor } from "./offers.ts";
import { PullDetails, PullLink } from "./pull-link.tsx";
import { countStages, filterJobs, type FleetView } from "./report.ts";
import { Waves } from "./waves.tsx";

const REVIEWERS_AT_FIRST = 12;

const COLUMNS: Column<JobReport>[] = [
  { title: "Pull request", cell: ({ pr }) => pr && <PullLink pr={pr} /> },
  { title: "Waits for", kind: "text", cell: (job) => <PullDetails job={job} /> },
  { title: "Opened", kind: "number", cell: ({ pr }) => pr?.openedAt && <Time at={pr.openedAt} /> },
];

export function PullRequests({ report }: { report: FleetView }): VNode {
  const { tab, q } = useRoute().query;
  const pulls = report.jobs.flatMap(({ pr }) => pr ?? []);
  if (!pulls.length) return <p class="card empty">There are no pull requests. Deliver opens them.</p>;
  const choices = inOrder(countStages(filterJobs(report.jobs, { tab, q })));
  return (
    <>
      <div class="rollout">
        <Waves report={report} />
        <MergeChart startedAt={report.startedAt} pulls={pulls} />
      </div>
      <Reviewers names={pulls.flatMap(({ state, waitingOn }) => state === "open" ? waitingOn : [])} />
      <JobTable report={report} label="Pull requests" columns={COLUMNS} choices={choices} />
    </>
  );
}

/** Those who have been asked for a review and have not answered. Each leads to their pull requests. */
function Reviewers({ names }: { names: string[] }): VNode | null {
  const counts = Object.entries(countBy(names, String)).sort(([, a = 0], [, b = 0]) => b - a);
  if (!counts.length) return null;
  return (
    <div class="tags job-links" role="group" aria-label="Waiting on">
      <span class="quiet">Waiting on</span>
      <ShowMore items={counts} step={REVIEWERS_AT_FIRST}>
        {([name, count]) => (
          <a key={name} class="tag" href={hrefWith({ q: name, status: undefined, page: undefined })}>
            {name} <span class="quiet">{count}</span>
          </a>
        )}
      </ShowMore>
    </div>
  );
}

/** What a refresh reads is stored with the fleet, and so reaches the page as any other change does. */
export function RefreshButton({ report }: { report: FleetView }): VNode | null {
  const offered = offerFor(report, { verb: "refresh" }, report.jobs);
  if (!offered) return null;
  const title = `Refresh ${plural(offered.jobs.length, "pull request")}`;
  return (
    <DialogButton label="Refresh" refusal={offered.refusal}>
      {(close) => (
        <FormDialog
          title={`${title}?`}
          fields={[]}
          action={title}
          onSubmit={() => get(`fleets/${report.fleet}?refresh=true`)}
          onClose={close}
        >
          <p>This reads their checks and reviews from the forge. It changes nothing there, and asks no model.</p>
        </FormDialog>
      )}
    </DialogButton>
  );
}
