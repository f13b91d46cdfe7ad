// Prints a fleet's report for people: what failed and why, how its pull requests stand, and what to do next.
import { accessSync, constants } from "node:fs";
import { dirname } from "node:path";
import { adviceFor, explain } from "../../core/error-codes.ts";
import { UsageError } from "../../core/errors.ts";
import { type FailureGroup, failureGroups } from "../../fleet/report/failures.ts";
import { toMarkdown } from "../../fleet/report/markdown.ts";
import type { JobReport, Report } from "../../fleet/protocol/report.ts";
import { pullsByReviewer } from "../../fleet/report/reviewers.ts";
import { STAGE_NAMES, statusWordOf } from "../../fleet/report/stages.ts";
import {
  answersOf,
  countJobs,
  describeCounts,
  describeFlags,
  describePulls,
  describeRollout,
} from "../../fleet/report/report.ts";
import { writeFile } from "../../system/files.ts";
import { ancestors, isDirectory } from "../../system/paths.ts";
import { errnoOf } from "../../util/errors.ts";
import { plural } from "../../util/text.ts";
import type { Invocation } from "../arguments.ts";
import { cell, colourOf, formatUsage } from "./format.ts";
import { columns, sanitize, type Stream } from "./streams.ts";

const NAMES_SHOWN = 12;
const CAUSES_SHOWN = 25;
const SCRIPT_LINES_SHOWN = 20;
const REST_IN_REPORT = "… (--report FILE.md has the rest)";
const HOW_TO_GO_ON = "helix fleet sync says on each pull request how to go on.";

/** Finds a wrong path before the work, and not after it. */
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

/** The parts of a report that only some commands print for people. */
interface Extras {
  withJobs?: boolean;
  withScript?: boolean;
  /** The jobs whose failures are news. The others' are only counted. By default, all are described. */
  failed?: string[];
}

/** Prints the report on stdout, as JSON or for people, and in the Markdown file if one is asked for. */
export function printReport(invocation: Invocation, report: Report, { withJobs, ...extras }: Extras): void {
  const { out, err } = invocation.terminal;
  if (invocation.has("json")) out.json(report);
  const stream = invocation.has("json") ? err : out;
  if (withJobs && stream === out) out.line(jobTable(report, out));
  if (!withJobs || stream === out) stream.line(summary(report, stream, extras));
  writeReportFile(invocation, report);
}

export function writeReportFile(invocation: Invocation, report: Report): void {
  const path = invocation.path("report");
  if (path) writeFile(path, toMarkdown(report));
}

function jobTable({ jobs }: Report, stream: Stream): string {
  const hasPulls = jobs.some((job) => job.pr);
  return columns(jobs.map((job) => [
    stream.paint(colourOf(job.status), job.status),
    cell(job.name, 40),
    job.commit ? `${job.commit.slice(0, 10)}${job.pushed ? " pushed" : ""}` : "",
    job.run ? formatUsage(job.usage) : job.by ?? "",
    ...hasPulls ? [job.pr ? STAGE_NAMES[job.pr.stage] : ""] : [],
    job.pr
      ? cell(job.pr.url, 300)
      : stream.paint("dim", cell((job.error && explain(job.error).label) ?? job.publishOutput ?? job.text ?? "", 60)),
  ])).join("\n");
}

function summary(report: Report, stream: Stream, { withScript, failed }: Extras): string {
  const { fleet, jobs, usage } = report;
  const status = statusWordOf(report);
  const answers = answersOf(report).map((row, at) =>
    row.map((value) => at ? cell(value, 50) : stream.paint("bold", cell(value, 50)))
  );
  const news = failed && new Set(failed);
  const earlier = jobs.filter(({ name, error }) => error && news?.has(name) === false).length;
  const groups = failureGroups(jobs.filter(({ name }) => news?.has(name) ?? true));
  const faults = groups.slice(0, CAUSES_SHOWN).flatMap((group) => describeFailures(group, stream));
  if (groups.length > CAUSES_SHOWN) {
    faults.push("", `${groups.length - CAUSES_SHOWN} more causes: see --report FILE.md.`);
  }
  const needs = jobs.flatMap(({ name, pr }) =>
    pr?.needs ? cell(`${name} needs a person. ${pr.needs} ${pr.url}`, 600) : []
  );
  const pulls = describePulls(report);
  const flags = describeFlags(report);
  const counts = describeCounts(countJobs(jobs));
  return [
    ...answers.length ? ["", ...columns(answers)] : [],
    ...faults,
    ...needs.length ? ["", ...needs, stream.paint("dim", HOW_TO_GO_ON)] : [],
    "",
    ...earlier ? [`${plural(earlier, "job")} failed earlier. To see why: helix fleet status ${fleet}`] : [],
    ...describeLeftOut(report),
    ...withScript ? describeScript(report) : [],
    ...report.learningError ? [`No script was learnt. ${cell(report.learningError.message, 600)}`] : [],
    `Fleet ${fleet} ${stream.paint(colourOf(status), status)}: ${counts}. ${formatUsage(usage)}.`,
    ...describeReview(report),
    ...flags ? [`Flags: ${flags}. --report FILE.md names the jobs and the files.`] : [],
    ...pulls ? [`Pull requests: ${pulls}.`] : [],
    ...describeReviewers(report),
    ...describeRollout(report).map((line) => cell(line, 600)),
    ...columns(nextSteps(report)),
  ].join("\n");
}

function describeFailures({ code, message, jobs }: FailureGroup, stream: Stream): string[] {
  const { name, clone, run } = jobs[0]!;
  const names = jobs.slice(0, NAMES_SHOWN).map((job) => cell(job.name, 40)).join(", ");
  const lines = [
    ...`${jobs.length > 1 ? `${name}: ` : ""}${message}`.split("\n").filter((line) => line.trim()),
    ...clone ? [`Its clone: ${clone}`] : [],
    ...run && clone ? [`Its transcript: helix runs show ${run}`] : [],
  ];
  return [
    "",
    `${stream.paint("red", cell(explain({ code, message }).label))}, ${plural(jobs.length, "job")}: ${names}${
      jobs.length > NAMES_SHOWN ? ", …" : ""
    }`,
    ...lines.map((line) => stream.paint("dim", `  ${cell(line, 500)}`)),
    `  ${adviceFor({ code, message })}`,
  ];
}

function describeReviewers(report: Report): string[] {
  const reviewers = pullsByReviewer(report);
  const lines = reviewers.slice(0, CAUSES_SHOWN).map(([reviewer, pulls]) => {
    const shown = pulls.slice(0, NAMES_SHOWN).map(({ name, age }) => cell(name, 40) + (age && ` (${age})`));
    const more = pulls.length > NAMES_SHOWN ? `, and ${pulls.length - NAMES_SHOWN} more` : "";
    return `Waiting on ${cell(reviewer, 60)}: ${shown.join(", ")}${more}.`;
  });
  return reviewers.length > CAUSES_SHOWN ? [...lines, REST_IN_REPORT] : lines;
}

function describeLeftOut({ jobs }: Report): string[] {
  const some = jobs.filter((job) => job.leftOutCount);
  if (!some.length) return [];
  const count = some.reduce((sum, job) => sum + job.leftOutCount, 0);
  const example = `${cell(some[0]!.leftOut[0]!, 80)} in ${cell(some[0]!.name, 40)}`;
  return [`Left out of the commits: ${plural(count, "file")}, such as ${example}. The report's leftOut names them.`];
}

/** It says nothing until the fleet's owner has begun to mark changes. */
function describeReview({ fleet, jobs }: Report): string[] {
  const { reviewed = [], unreviewed = [], lapsed = [] } = Object.groupBy(jobs, ({ review }) => review ?? "none");
  const left = unreviewed.length + lapsed.length;
  const next = left ? ` To go on: helix fleet diff ${fleet} --group --unreviewed` : "";
  return reviewed.length || lapsed.length ? [`Reviewed: ${reviewed.length}, with ${left} left.${next}`] : [];
}

function describeScript({ script, jobs }: Report): string[] {
  const count = jobs.filter(({ by, proof }) => by === "script" && proof && !proof.judge).length;
  const unseen = count ? [`No model has looked at the ${plural(count, "job")} that the script changed.`] : [];
  if (!script) return unseen;
  const lines = sanitize(script).split("\n");
  // A script that has not been used yet is shown whole, since the user has stopped to read it.
  const isCut = jobs.some(({ by }) => by === "script") && lines.length > SCRIPT_LINES_SHOWN;
  const shown = isCut ? [...lines.slice(0, SCRIPT_LINES_SHOWN), REST_IN_REPORT] : lines;
  return ["The learnt script:", ...shown.map((line) => `  ${line}`), "", ...unseen];
}

function isFinished({ status }: JobReport): boolean {
  return ["changed", "unchanged", "skipped", "rejected", "waiting"].includes(status);
}

function nextSteps({ fleet, status, jobs, halted }: Report): string[][] {
  if (halted) {
    const revert = `helix fleet revert ${fleet} --job ${cell(halted.job)}`;
    return [["Take it back:", revert], ["Go on:", `helix fleet merge ${fleet} --continue`]];
  }
  if (status === "running") return [["Stop it:", `helix fleet cancel ${fleet}`]];
  const codes = jobs.map((job) => job.error?.code);
  const raise = codes.includes("max_cost") ? " --max-cost USD" : codes.includes("max_tokens") ? " --max-tokens N" : "";
  const unpushed = jobs.some((job) => job.commit && !job.pushed && job.waitingFor?.reason !== "waiting_for_room");
  const stages = new Set(jobs.map((job) => job.pr?.stage));
  const isOpen = jobs.some(({ pr, status }) => pr?.state === "open" && !pr.needs || status === "waiting");
  const isUnfinished = status !== "completed" || jobs.some((job) => !isFinished(job));
  const failedRound = jobs.find((job) => job.status === "changed" && job.error && job.clone);
  const only = failedRound && jobs.every(isFinished) && !raise ? ` --job ${cell(failedRound.name)}` : "";
  return [
    ...isUnfinished ? [["Go on:", `helix fleet resume ${fleet}${only}${raise}`]] : [],
    ...unpushed ? [["Review:", `helix fleet diff ${fleet} --group`], ["Deliver:", `helix fleet deliver ${fleet}`]] : [],
    ...stages.has("ready") ? [["Merge:", `helix fleet merge ${fleet}`]] : [],
    ...isOpen ? [["Follow:", `helix fleet sync ${fleet} --merge --watch`]] : [],
  ];
}
