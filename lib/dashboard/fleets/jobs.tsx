import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { explain } from "../../core/error-codes.ts";
import type { JobReport } from "../../fleet/protocol/report.ts";
import { oneLine } from "../../util/text.ts";
import { href, useRoute } from "../router.ts";
import { type Choice, Filter } from "../ui/filter.tsx";
import { Spend } from "../ui/format.tsx";
import { MarkdownPreview } from "../ui/markdown.tsx";
import { ShowMore } from "../ui/page.tsx";
import { countBy, inOrder, Status, StatusIcon } from "../ui/status.tsx";
import { type Column, Table } from "../ui/table.tsx";
import { ActionButtons } from "./action-buttons.tsx";
import { PullLink } from "./pull-link.tsx";
import { AUTHORS, filterJobs, type FleetView, statusesOf } from "./report.ts";
import { ReviewButton } from "./review.tsx";

const NAMES_AT_FIRST = 8;

const STATUS_COLUMN: Column<JobReport> = { title: "Status", cell: (job) => <JobStatus job={job} /> };
const PULL_COLUMN: Column<JobReport> = { title: "Pull request", cell: ({ pr }) => pr && <PullLink pr={pr} /> };
const LAST_COLUMNS: Column<JobReport>[] = [
  {
    title: "Result",
    kind: "text",
    cell: ({ error, text, status, waitingFor }) => (
      <span class={`clamp ${error ? "danger" : "quiet"}`}>
        {error && oneLine(error.message, 300)}
        {!error && (status === "waiting" ? waitingFor?.message : text && <MarkdownPreview text={text} />)}
      </span>
    ),
  },
  { title: "Spend", kind: "number", cell: ({ usage }) => usage.inputTokens > 0 && <Spend usage={usage} /> },
];

export function Jobs({ report }: { report: FleetView }): VNode {
  const { q } = useRoute().query;
  const counts = countBy(filterJobs(report.jobs, { q }).flatMap(statusesOf), String);
  const columns = [STATUS_COLUMN, ...report.jobs.some(({ pr }) => pr) ? [PULL_COLUMN] : [], ...LAST_COLUMNS];
  return <JobTable report={report} label="Jobs" columns={columns} choices={inOrder(counts)} />;
}

export function JobStatus({ job }: { job: JobReport }): VNode {
  return (
    <span class="tags">
      <Status status={job.status} />
      {job.error && job.commit && <span class="tag danger">{explain(job.error).label}</span>}
      {job.flags.length > 0 && <Status status="flagged" />}
      {job.review && job.review !== "unreviewed" && <Status status={job.review} />}
      {job.revising && <span class="tag">revising</span>}
      {job.by && job.by !== "agent" && <span class="tag">{AUTHORS[job.by]}</span>}
      {job.pushed && !job.pr && <span class="tag">pushed</span>}
    </span>
  );
}

interface JobTableProps {
  report: FleetView;
  label: string;
  /** The columns after the job's name. */
  columns: Column<JobReport>[];
  choices: Choice[];
}

/** Jobs that can be filtered, selected and acted on. */
export function JobTable({ report, label, columns, choices }: JobTableProps): VNode {
  const { tab, q, status } = useRoute().query;
  const [keys, set] = useState<ReadonlySet<string>>(new Set());
  const jobs = filterJobs(report.jobs, { tab, q, status });
  // A job that the filter hides is not acted on.
  const selected = jobs.filter(({ name }) => keys.has(name));
  const clear = (): void => set(new Set());
  const name: Column<JobReport> = {
    title: "Job",
    kind: "name",
    cell: ({ name }) => <a href={href(["fleets", report.fleet, name], { tab, q, status })}>{name}</a>,
  };
  return (
    <div class="selectable-list">
      <Filter label={`Search ${label.toLowerCase()}`} choices={choices} />
      {/* The bar is drawn at the foot of the window, and comes first so that the keyboard need not cross every row. */}
      <div class="selection-bar" role="group" aria-label="Selection" hidden={!selected.length}>
        <strong>{selected.length.toLocaleString("en")} selected</strong>
        <ActionButtons report={report} jobs={selected} onDone={clear} />
        <ReviewButton fleet={report.fleet} jobs={selected} commitOf={({ head }) => head} />
        <button type="button" class="plain" onClick={clear}>Clear</button>
      </div>
      <Table
        label={label}
        columns={[name, ...columns]}
        rows={jobs}
        keyOf={({ name }) => name}
        empty="Nothing matches."
        selection={{ keys, set }}
      />
    </div>
  );
}

/** The jobs of a group, as links, with the stages of their pull requests. */
export function JobLinks({ fleet, jobs }: { fleet: string; jobs: JobReport[] }): VNode {
  return (
    <div class="tags job-links">
      <ShowMore items={jobs} step={NAMES_AT_FIRST}>
        {({ name, pr, flags, review }) => (
          <a key={name} class="tag" href={href(["fleets", fleet, name])}>
            {pr && jobs.length > 1 && <StatusIcon status={pr.stage} />}
            {name}
            {flags.length > 0 && <StatusIcon status="flagged" />}
            {review && review !== "unreviewed" && <StatusIcon status={review} />}
          </a>
        )}
      </ShowMore>
      {jobs.length === 1 && jobs[0]!.pr && <PullLink pr={jobs[0]!.pr} />}
    </div>
  );
}
