// Writes a fleet's report for people. Whatever a model, a repository or a forge wrote stays text.
import { namePaths } from "../../core/change.ts";
import { adviceFor, explain } from "../../core/error-codes.ts";
import { formatCost, totalTokens } from "../../core/usage.ts";
import { oneLine } from "../../util/text.ts";
import { failureGroups } from "./failures.ts";
import type { Report } from "../protocol/report.ts";
import { fenced } from "../pulls/text.ts";
import { pullsByReviewer } from "./reviewers.ts";
import { STAGE_NAMES, statusWordOf } from "./stages.ts";
import {
  answersOf,
  countJobs,
  describeCounts,
  describeFlags,
  describePulls,
  describeRollout,
  pullsByStage,
} from "./report.ts";

export function toMarkdown(report: Report): string {
  const { fleet, task, usage, jobs } = report;
  const rows = jobs.map((job) => [
    job.name,
    job.status,
    job.commit ? job.by ?? "" : "",
    job.commit ? `${job.branch} ${job.commit.slice(0, 10)}${job.pushed ? ", pushed" : ""}` : "",
    formatCost(job.usage.costUsd),
    job.publishOutput ?? "",
    job.output === null ? job.text ?? "" : "",
  ]);
  const answers = answersOf(report);
  const leftOut = jobs.filter((job) => job.leftOutCount)
    .map((job) => [job.name, String(job.leftOutCount), job.leftOut.join(", ")]);
  const blocks = [
    `# Fleet ${escape(fleet)}: ${statusWordOf(report)}`,
    `Task: ${escape(task)}`,
    `${describeCounts(countJobs(jobs))}. ${totalTokens(usage)} tokens, ${formatCost(usage.costUsd)}.`,
    ...describeRollout(report).map(escape),
    ...pullSections(report),
    table([["Job", "Status", "By", "Commit", "Cost", "Published", "Answer"], ...rows]),
    ...answers.length ? ["## Answers", table(answers)] : [],
    ...evidenceSections(report),
    ...leftOut.length ? ["## Left out of the commits", table([["Job", "Files", "Among them"], ...leftOut])] : [],
    ...report.script ? ["## The learnt script", fenced(report.script)] : [],
    ...report.learningError ? ["## Why no script was learnt", fenced(report.learningError.message)] : [],
    ...failureGroups(jobs).flatMap(({ jobs, ...error }) => [
      `## ${escape(explain(error).label)} (${jobs.length})`,
      escape(adviceFor(error)),
      table([["Job", "Reason"], ...jobs.map((job) => [job.name, job.error!.message])]),
    ]),
  ];
  return `${blocks.join("\n\n")}\n`;
}

function evidenceSections(report: Report): string[] {
  const flags = report.jobs.flatMap(({ name, flags }) =>
    flags.map(({ kind, paths }) => [name, kind, namePaths(paths)])
  );
  const proofs = report.jobs.flatMap(({ name, proof }) => {
    const checks = [
      proof?.test ?? "",
      proof?.verify ?? "",
      proof?.judge ? `${proof.judge.model}: ${proof.judge.reason}` : "",
    ];
    return proof && checks.some(Boolean) ? [[name, proof.commit.slice(0, 10), ...checks]] : [];
  });
  return [
    ...flags.length
      ? ["## Flags", `${escape(describeFlags(report))}.`, table([["Job", "Flag", "Paths"], ...flags])]
      : [],
    ...proofs.length ? ["## What passed", table([["Job", "Commit", "Test", "Verify", "Judge"], ...proofs])] : [],
  ];
}

function pullSections(report: Report): string[] {
  const sections = pullsByStage(report).flatMap(([stage, jobs]) => [
    `### ${jobs.length} ${STAGE_NAMES[stage]}`,
    jobs.map(({ name, pr }) =>
      `- ${link(`${name} #${pr!.number}`, pr!.url)}${pr!.needs ? `: ${escape(pr!.needs)}` : ""}`
    )
      .join("\n"),
  ]);
  const reviewers = pullsByReviewer(report).flatMap(([reviewer, pulls]) => [
    `### Waiting on ${escape(reviewer)}`,
    pulls.map(({ name, pr, age }) => `- ${link(`${name} #${pr.number}`, pr.url)}${age && `: ${age}`}`).join("\n"),
  ]);
  return sections.length ? ["## Pull requests", `${describePulls(report)}.`, ...sections, ...reviewers, "## Jobs"] : [];
}

function link(text: string, address: string): string {
  const url = URL.parse(address);
  return url && /^https?:$/.test(url.protocol) ? `[${escape(text)}](<${url.href}>)` : escape(text);
}

function table([head = [], ...rows]: string[][]): string {
  const line = (cells: string[]): string => `| ${cells.join(" | ")} |`;
  return [line(head.map(escape)), line(head.map(() => "---")), ...rows.map((row) => line(row.map(escape)))].join("\n");
}

/** An underscore inside a word means nothing to Markdown, so it is left readable. */
function escape(text: string): string {
  const line = oneLine(text.replace(/(?!\s)\p{Cc}/gu, ""), 3000);
  const withoutHtml = Bun.escapeHTML(line).replaceAll("&#x27;", "'").replaceAll("&quot;", '"');
  return withoutHtml.replace(/[\\`*[\]|~!$@]|(?<![a-z\d])_|_(?![a-z\d])/gi, "\\$&");
}
