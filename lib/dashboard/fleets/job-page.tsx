import type { VNode } from "preact";
import type { JobReport, Report } from "../../fleet/protocol/report.ts";
import { go, href, useRoute } from "../router.ts";
import { Spend } from "../ui/format.tsx";
import { Markdown } from "../ui/markdown.tsx";
import { Facts, Notice, PageHeader, PendingPage, Problem } from "../ui/page.tsx";
import { useShortcuts } from "../ui/shortcuts.tsx";
import { Pager } from "../ui/table.tsx";
import { ActionButtons, ActionScope } from "./action-buttons.tsx";
import { JobDiff, ScriptNote } from "./changes.tsx";
import { JobStatus } from "./jobs.tsx";
import { describePull, PullLink } from "./pull-link.tsx";
import { AUTHORS, filterJobs, useReport } from "./report.ts";
import { TextCard } from "./settings.tsx";

export function JobPage({ fleet, name }: { fleet: string; name: string }): VNode {
  const { data: report, error, readAt } = useReport(fleet);
  const { query } = useRoute();
  if (!report) return <PendingPage error={error} />;
  const job = report.jobs.find((job) => job.name === name);
  if (!job) return <Problem title="Not found" message={`The fleet ${fleet} has no job "${name}".`} />;

  const trail: [string, string][] = [["Fleets", href(["fleets"])], [fleet, href(["fleets", fleet], query)]];
  const unnamed = job.leftOutCount - job.leftOut.length;
  return (
    <ActionScope report={report} readAt={readAt}>
      <PageHeader title={name} trail={trail} status={<JobStatus job={job} />}>
        <ActionButtons jobs={[job]} />
      </PageHeader>
      <section class="card overview" aria-label="Details">
        <JobFacts job={job} />
      </section>
      {job.error && (
        <Notice tone="danger">
          <strong>{job.error.code}</strong>
          <p class="verbatim">{job.error.message}</p>
        </Notice>
      )}
      {job.leftOutCount > 0 && (
        <Notice tone="warning">
          Left out of the commit: {job.leftOut.join(", ")}
          {unnamed > 0 && ` and ${unnamed} more`}
        </Notice>
      )}
      {job.by === "script" && <ScriptNote report={report} subject="this job" />}
      {job.task !== report.task && <TextCard title="Task" text={job.task} />}
      {job.output !== null && <TextCard title="Answer" text={JSON.stringify(job.output, null, 2)} />}
      {job.output === null && job.text && (
        <section class="card stack">
          <h2>Answer</h2>
          <Markdown text={job.text} />
        </section>
      )}
      <TextCard title="Output of publish" text={job.publishOutput} />
      {job.commit && <JobDiff fleet={fleet} job={job} />}
      <Neighbours report={report} job={job} />
    </ActionScope>
  );
}

function JobFacts({ job }: { job: JobReport }): VNode {
  const { repo, branch, commit, pr, by, rounds, usage, run, clone } = job;
  return (
    <Facts
      facts={{
        Repository: repo,
        Branch: <code>{branch}</code>,
        Commit: commit && <code title={commit}>{commit.slice(0, 10)}</code>,
        "Pull request": pr && (
          <>
            <PullLink pr={pr} /> <span class="quiet">{describePull(pr)}</span>
          </>
        ),
        Done: by && `${AUTHORS[by]}${rounds > 1 ? `, in ${rounds} rounds` : ""}`,
        Spent: <Spend usage={usage} />,
        "Work kept in": clone,
        Run: run && <a href={href(["runs", run])}>Transcript</a>,
      }}
    />
  );
}

/** Leads to the jobs before and after this one, in the filtered list that it was opened from. */
function Neighbours({ report, job }: { report: Report; job: JobReport }): VNode {
  const { query } = useRoute();
  const admitted = new Set(filterJobs(report.jobs, query));
  // An action may have taken this job out of the filter, and it still has its place.
  const jobs = report.jobs.filter((other) => other === job || admitted.has(other));
  const at = jobs.indexOf(job);
  const [previous, next] = [jobs[at - 1], jobs[at + 1]]
    .map((other) => other && href(["fleets", report.fleet, other.name], query));
  useShortcuts({ j: () => next && go(next), k: () => previous && go(previous) });
  return <Pager previous={previous} next={next}>Job {at + 1} of {jobs.length.toLocaleString("en")}</Pager>;
}
