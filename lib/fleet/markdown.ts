import { formatCost, totalTokens } from "../core/usage.ts";
import { oneLine } from "../util/text.ts";
import type { Report } from "./protocol/report.ts";
import { answersOf, countJobs, describeCounts, faultsOf } from "./report.ts";

/** The report for people. Whatever a model or a repository wrote stays text. */
export function toMarkdown(report: Report): string {
  const { fleet, status, task, usage, jobs } = report;
  const rows = jobs.map((job) => [
    job.name,
    job.status,
    job.commit ? `${job.branch} ${job.commit.slice(0, 10)}${job.pushed ? ", pushed" : ""}` : "",
    formatCost(job.usage.costUsd),
    job.publishOutput ?? "",
    job.output === null ? job.text ?? "" : "",
  ]);
  const answers = answersOf(report);
  const blocks = [
    `# Fleet ${escape(fleet)}: ${status}`,
    `Task: ${escape(task)}`,
    `${describeCounts(countJobs(jobs))}. ${totalTokens(usage)} tokens, ${formatCost(usage.costUsd)}.`,
    table([["Job", "Status", "Commit", "Cost", "Published", "Answer"], ...rows]),
    ...answers.length ? ["## Answers", table(answers)] : [],
    ...faultsOf(report).flatMap(([code, jobs]) => [
      `## ${escape(code)} (${jobs.length})`,
      table([["Job", "Reason"], ...jobs.map((job) => [job.name, job.error!.message])]),
    ]),
  ];
  return `${blocks.join("\n\n")}\n`;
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
