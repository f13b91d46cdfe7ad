import { accessSync, constants } from "node:fs";
import { dirname } from "node:path";
import { UsageError } from "../../core/errors.ts";
import { toMarkdown } from "../../fleet/markdown.ts";
import type { Report } from "../../fleet/protocol/report.ts";
import { answersOf, countJobs, describeCounts, faultsOf } from "../../fleet/report.ts";
import { isFinished } from "../../fleet/state.ts";
import { writeFile } from "../../system/files.ts";
import { ancestors, isDirectory } from "../../system/paths.ts";
import { errnoOf } from "../../util/errors.ts";
import { plural } from "../../util/text.ts";
import type { Invocation } from "../arguments.ts";
import { cell, colourOf, formatUsage } from "./format.ts";
import { columns, type Stream } from "./streams.ts";

const NAMES_SHOWN = 12;
const LINES_AT_EACH_END = 5;

/** So that a wrong path is found before the work, and not after it. */
export function checkReportPath(invocation: Invocation): void {
  const path = invocation.path("report");
  if (!path) return;
  if (isDirectory(path)) throw new UsageError(`--report: ${path} is a directory. Name a file.`);
  try {
    accessSync(ancestors(dirname(path)).find(isDirectory)!, constants.W_OK);
  } catch (error) {
    throw new UsageError(`--report: ${path} cannot be written (${errnoOf(error)}).`);
  }
}

/** The report on stdout, as JSON or for people, and in the Markdown file if one is asked for. */
export function printReport(invocation: Invocation, report: Report, withJobs: boolean): void {
  const { out, err } = invocation.terminal;
  if (invocation.has("json")) out.json(report);
  const stream = invocation.has("json") ? err : out;
  if (withJobs && stream === out) out.line(jobTable(report, out));
  if (!withJobs || stream === out) stream.line(summary(report, stream));
  writeReportFile(invocation, report);
}

export function writeReportFile(invocation: Invocation, report: Report): void {
  const path = invocation.path("report");
  if (path) writeFile(path, toMarkdown(report));
}

function jobTable({ jobs }: Report, stream: Stream): string {
  return columns(jobs.map((job) => [
    stream.paint(colourOf(job.status), job.status),
    cell(job.name, 40),
    job.commit ? `${job.commit.slice(0, 10)}${job.pushed ? " pushed" : ""}` : "",
    job.run ? formatUsage(job.usage) : "",
    stream.paint("dim", cell(job.error?.code ?? job.publishOutput ?? job.text ?? "", 60)),
  ])).join("\n");
}

function summary(report: Report, stream: Stream): string {
  const { fleet, status, jobs, usage } = report;
  const answers = answersOf(report).map((row, at) =>
    row.map((value) => at ? cell(value, 50) : stream.paint("bold", cell(value, 50)))
  );
  const faults = faultsOf(report).flatMap(([code, failed]) => {
    const { name, error, clone, run } = failed[0]!;
    const names = failed.slice(0, NAMES_SHOWN).map((job) => cell(job.name, 40)).join(", ") +
      (failed.length > NAMES_SHOWN ? ", …" : "");
    const lines = [
      ...excerpt(`${failed.length > 1 ? `${name}: ` : ""}${error!.message}`),
      ...clone ? [`Its clone: ${clone}`] : [],
      ...run && clone ? [`Its transcript: helix runs show ${run}`] : [],
    ];
    return [
      "",
      `${stream.paint("red", cell(code))}, ${plural(failed.length, "job")}: ${names}`,
      ...lines.map((line) => stream.paint("dim", `  ${cell(line, 300)}`)),
    ];
  });
  const counts = describeCounts(countJobs(jobs));
  return [
    ...answers.length ? ["", ...columns(answers)] : [],
    ...faults,
    "",
    `Fleet ${fleet} ${stream.paint(colourOf(status), status)}: ${counts}. ${formatUsage(usage)}.`,
    ...columns(nextSteps(report)),
  ].join("\n");
}

/** Some tools give the cause first, and others last. */
function excerpt(message: string): string[] {
  const lines = message.split("\n").filter((line) => line.trim());
  const hidden = lines.length - 2 * LINES_AT_EACH_END;
  return hidden > 1 ? lines.toSpliced(LINES_AT_EACH_END, hidden, "… (--report FILE.md has the rest)") : lines;
}

function nextSteps({ fleet, status, jobs }: Report): string[][] {
  if (status === "running") return [["Stop it:", `helix fleet cancel ${fleet}`]];
  const codes = jobs.map((job) => job.error?.code);
  const raise = codes.includes("max_cost") ? " --max-cost USD" : codes.includes("max_tokens") ? " --max-tokens N" : "";
  const unpushed = jobs.some((job) => job.commit && !job.pushed && !job.error);
  return [
    ...jobs.some((job) => !isFinished(job) || job.error) || status !== "completed"
      ? [["Go on:", `helix fleet resume ${fleet}${raise}`]]
      : [],
    ...unpushed ? [["Review:", `helix fleet diff ${fleet}`], ["Deliver:", `helix fleet resume ${fleet} --push`]] : [],
  ];
}
