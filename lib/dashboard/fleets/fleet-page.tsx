import type { VNode } from "preact";
import { statusWordOf } from "../../fleet/report/stages.ts";
import { href, useRoute } from "../router.ts";
import { PageHeader, PendingPage } from "../ui/page.tsx";
import { Status } from "../ui/status.tsx";
import { CancelButton } from "../ui/cancel-button.tsx";
import { ActionButtons, ActionScope } from "./action-buttons.tsx";
import { Changes } from "./changes.tsx";
import { Failures } from "./failures.tsx";
import { Jobs } from "./jobs.tsx";
import { FleetNotices } from "./notices.tsx";
import { Overview } from "./overview.tsx";
import { PullRequests, RefreshButton } from "./pull-requests.tsx";
import { useReport } from "./report.ts";
import { Settings } from "./settings.tsx";

export function FleetPage({ fleet }: { fleet: string }): VNode {
  const { data: report, error, readAt } = useReport(fleet);
  const { query } = useRoute();
  if (!report) return <PendingPage error={error} />;

  const { status, jobs } = report;
  const tabs = [
    { tab: undefined, label: "Jobs", count: jobs.length, View: Jobs },
    { tab: "changes", label: "Changes", count: jobs.filter((job) => job.commit).length, View: Changes },
    { tab: "failures", label: "Failures", count: jobs.filter((job) => job.error).length, View: Failures },
    { tab: "pulls", label: "Pull requests", count: jobs.filter((job) => job.pr).length, View: PullRequests },
    { tab: "settings", label: "Settings", count: 0, View: Settings },
  ];
  const current = tabs.find(({ tab }) => tab === query.tab) ?? tabs[0]!;
  return (
    <ActionScope report={report} readAt={readAt}>
      <PageHeader
        title={fleet}
        trail={[["Fleets", href(["fleets"])]]}
        status={<Status status={statusWordOf(report)} />}
      >
        {status !== "running" && <RefreshButton report={report} />}
        {status !== "running" && (
          <ActionButtons report={report} jobs={jobs} names={["deliver", "sync", "merge", "resume"]} />
        )}
        {/* A later round that has failed is tried again only by name, so Resume passes over it. */}
        {status !== "running" && (
          <ActionButtons
            report={report}
            jobs={jobs.filter((job) => job.error && job.commit && job.clone)}
            names={["retry"]}
          />
        )}
        {status === "running" && <CancelButton path={`fleets/${fleet}`} />}
      </PageHeader>
      <FleetNotices report={report} />
      <Overview report={report} />
      <nav class="tabs" aria-label="Fleet">
        {tabs.map(({ tab, label, count }) => (
          <a key={label} href={href(["fleets", fleet], { tab })} aria-current={label === current.label && "page"}>
            {label} {count > 0 && <span class="count">{count.toLocaleString("en")}</span>}
          </a>
        ))}
      </nav>
      <current.View report={report} />
    </ActionScope>
  );
}
