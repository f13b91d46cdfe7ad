import type { VNode } from "preact";
import type { JobReport } from "../../fleet/protocol/report.ts";
import { go, href, useRoute } from "../router.ts";
import { ErrorNotice } from "../ui/error-notice.tsx";
import { Spend } from "../ui/format.tsx";
import { Markdown } from "../ui/markdown.tsx";
import { Facts, Notice, PageHeader, PendingPage, Problem } from "../ui/page.tsx";
import { useShortcuts } from "../ui/shortcuts.tsx";
import { Pager } from "../ui/table.tsx";
import { ActionButtons, ActionScope } from "./action-buttons.tsx";
import { Evidence } from "./evidence.tsx";
import { JobDiffView, ScriptNote, useDiff } from "./job-diff.tsx";
import { JobStatus } from "./jobs.tsx";
import { PullDetails, PullLink } from "./pull-link.tsx";
import { AUTHORS, filterJobs, flaggedFirst, type FleetView, useReport } from "./report.ts";
import { ReviewButton } from "./review.tsx";
import { KeysCard, TextCard } from "./settings.tsx";

export function JobPage({ fleet, name }: { fleet: string; name: string }): VNode {
  const { data: report, error, readAt } = useReport(fleet);
  if (!report) return <PendingPage error={error} />;
  const job = report.jobs.find((job) => job.name === name);
  if (!job) return <Problem title="Not found" message={`The fleet ${fleet} has no job "${name}".`} />;
  return (
    <ActionScope report={report} readAt={readAt}>
      <JobView report={report} job={job} />
    </ActionScope>
  );
}

function JobView({ report, job }: { report: FleetView; job: JobReport }): VNode {
  const { fleet } = report;
  const { query } = useRoute();
  const diff = useDiff(fleet, job);
  const admitted = new Set(filterJobs(report.jobs, query));
  // An action may have taken this job out of the filtered list that it was opened from, and it still has its place.
  const listed = flaggedFirst(report.jobs).filter((other) => other === job || admitted.has(other));
  const at = listed.indexOf(job);
  const [previous, next] = [listed[at - 1], listed[at + 1]].map((it) => it && href(["fleets", fleet, it.name], query));
  const goOn = (): unknown => next && go(next);
  useShortcuts({ j: goOn, k: () => previous && go(previous) });

  const trail: [string, string][] = [["Fleets", href(["fleets"])], [fleet, href(["fleets", fleet], query)]];
  const hasLeftWork = !job.head && job.error && job.clone;
  return (
    <>
      <PageHeader title={job.name} trail={trail} status={<JobStatus job={job} />}>
        <ActionButtons report={report} jobs={[job]} />
        <ReviewButton fleet={fleet} jobs={[job]} commitOf={() => diff.data?.commit} onNext={goOn} />
      </PageHeader>
      <section class="card overview" aria-label="Details">
        <JobFacts job={job} />
      </section>
      <JobNotices job={job} />
      {job.by === "script" && !job.proof?.judge && <ScriptNote fleet={fleet} subject="this job" />}
      {job.task !== report.task && <TextCard title="Task" text={job.task} />}
      <KeysCard title="Its own commands and settings" keys={{ ...job.own, task: undefined }} />
      {job.output !== null && <TextCard title="Answer" text={JSON.stringify(job.output, null, 2)} />}
      {job.output === null && job.text && (
        <section class="card stack">
          <h2>Answer</h2>
          <Markdown text={job.text} />
        </section>
      )}
      <TextCard title="Output of publish" text={job.publishOutput} />
      {job.proof && <Evidence jobs={[job]} />}
      {hasLeftWork && <h2>Its work so far, which is not committed</h2>}
      {(job.head || hasLeftWork) && <JobDiffView diff={diff} />}
      <Pager previous={previous} next={next}>Job {at + 1} of {listed.length.toLocaleString("en")}</Pager>
    </>
  );
}

function JobNotices({ job: { error, waitingFor, pr, leftOut, leftOutCount } }: { job: JobReport }): VNode {
  const unnamed = leftOutCount - leftOut.length;
  return (
    <>
      {error && <ErrorNotice error={error} />}
      {waitingFor && (error ? pr : !pr) && <Notice tone="neutral">{waitingFor.message}</Notice>}
      {leftOutCount > 0 && (
        <Notice tone="warning">
          Left out of the commit: {leftOut.join(", ")}
          {unnamed > 0 && ` and ${unnamed} more`}
        </Notice>
      )}
    </>
  );
}

function JobFacts({ job }: { job: JobReport }): VNode {
  const { repo, branch, head, pr, by, rounds, usage, run, clone, error } = job;
  return (
    <Facts
      facts={{
        Repository: repo,
        Branch: <code>{branch}</code>,
        Commit: head && <code title={head}>{head.slice(0, 10)}</code>,
        Done: by && `${AUTHORS[by]}${rounds > 1 ? `, in ${rounds} rounds` : ""}`,
        Spent: <Spend usage={usage} />,
        "Work kept in": clone,
        Run: run && <a href={href(["runs", run])}>Transcript</a>,
        "Pull request": pr && (
          <>
            <PullLink pr={pr} />
            {!error && <PullDetails job={job} />}
          </>
        ),
      }}
    />
  );
}
