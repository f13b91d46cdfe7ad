import type { VNode } from "preact";
import type { Waiting } from "../../fleet/protocol/report.ts";
import { href, useRoute } from "../router.ts";
import { Notice, PageHeader, PendingPage } from "../ui/page.tsx";
import { Status } from "../ui/status.tsx";
import { CancelButton } from "../ui/stop-and-resume.tsx";
import { ActionButtons, ActionScope } from "./action-buttons.tsx";
import { Changes } from "./changes.tsx";
import { Failures } from "./failures.tsx";
import { Jobs } from "./jobs.tsx";
import { Overview } from "./overview.tsx";
import { PullRequests, RefreshButton } from "./pull-requests.tsx";
import { useReport } from "./report.ts";
import { Settings } from "./settings.tsx";

const WAITING_FOR: Record<Waiting["reason"], string> = {
  canary: "Waiting for the canary.",
  limit: "Stopped at a limit.",
  learning: "Learning a script.",
  outage: "Waiting out an outage.",
  account: "Waiting for the provider's account.",
  rate_limit: "Waiting for a rate limit.",
  worker: "Waiting for a worker.",
};

export function FleetPage({ fleet }: { fleet: string }): VNode {
  const { data: report, error, readAt } = useReport(fleet);
  const { query } = useRoute();
  if (!report) return <PendingPage error={error} />;

  const { status, jobs, waiting } = report;
  const tabs = [
    { tab: undefined, label: "Jobs", count: jobs.length, View: Jobs },
    { tab: "changes", label: "Changes", count: jobs.filter((job) => job.commit).length, View: Changes },
    { tab: "failures", label: "Failures", count: jobs.filter((job) => job.error).length, View: Failures },
    { tab: "pulls", label: "Pull requests", count: jobs.filter((job) => job.pr).length, View: PullRequests },
    { tab: "settings", label: "Settings", count: 0, View: Settings },
  ];
  const current = tabs.find(({ tab }) => tab === query.tab) ?? tabs[0]!;
  const canResume = status !== "completed" || jobs.some((job) => job.status === "queued");
  return (
    <ActionScope report={report} readAt={readAt}>
      <PageHeader title={fleet} trail={[["Fleets", href(["fleets"])]]} status={<Status status={status} />}>
        {status !== "running" && <RefreshButton report={report} />}
        <ActionButtons
          jobs={jobs}
          names={status === "running" ? [] : ["deliver", "sync", "merge", ...canResume ? ["resume" as const] : []]}
        />
        {status === "running" && <CancelButton path={`fleets/${fleet}`} />}
      </PageHeader>
      {waiting && (
        <Notice tone="warning">
          <strong>{WAITING_FOR[waiting.reason]}</strong> {waiting.message}
        </Notice>
      )}
      {report.error && report.error.message !== waiting?.message && (
        <Notice tone={status === "failed" ? "danger" : "warning"}>{report.error.message}</Notice>
      )}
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
