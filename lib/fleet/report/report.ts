// Turns a fleet's state into its report, and into the figures that summaries show.
import type { Host } from "../../core/host.ts";
import { withoutCredentials } from "../../core/secrets.ts";
import { attempt } from "../../util/errors.ts";
import { isJsonObject } from "../../util/objects.ts";
import { oneLine } from "../../util/text.ts";
import { scriptTitle } from "../job/commit-message.ts";
import { fleetIds, readFleet, type StoredFleet } from "../log.ts";
import { branchesOf } from "../plan/names.ts";
import type { PullState } from "../protocol/job.ts";
import type { FleetPlan } from "../protocol/plan.ts";
import {
  type FleetSummary,
  type JobReport,
  type JobStatus,
  jobStatusSchema,
  type PullReport,
  type PullStage,
  pullStageSchema,
  type Report,
} from "../protocol/report.ts";
import { stageOf } from "../job/pull-rules.ts";
import { STAGE_NAMES } from "./stages.ts";
import { fleetUsage, usageOf } from "../job/fleet.ts";

export function reportOf({ state, unfinished }: StoredFleet): Report {
  const { fleet, plan, ending, startedAt, learning, waiting } = state;
  const branches = branchesOf(plan);
  const jobs = plan.jobs.map(({ name, repo, task = plan.task }): JobReport => {
    const job = state.jobs.get(name)!;
    return {
      name,
      repo: withoutCredentials(repo),
      status: job.status === "running" && unfinished !== "running" && !plan.queue ? "queued" : job.status,
      run: job.run ?? null,
      base: job.base ?? null,
      branch: job.branch ?? branches.get(name)!,
      commit: job.status === "changed" ? job.commit! : null,
      pushed: job.pushed ?? false,
      publishOutput: job.publishOutput ?? null,
      text: job.text ?? null,
      output: job.output ?? null,
      error: job.error ?? job.pr?.error ?? job.round?.stop?.error ?? null,
      usage: usageOf(job),
      clone: job.clone ?? null,
      task: (job.task ?? task) || null,
      by: job.by ?? null,
      rounds: job.rounds,
      revising: Boolean(job.round && !job.round.stop),
      leftOut: job.leftOut ?? [],
      leftOutCount: job.leftOutCount ?? 0,
      pr: job.pr ? pullReportOf(job.pr) : null,
    };
  });
  const task = plan.task ?? plan.jobs.find((job) => job.task)?.task ?? scriptTitle(fleet);
  return {
    ...{ fleet, status: ending?.status ?? unfinished, error: ending?.error, task, startedAt, usage: fleetUsage(state) },
    ...{ script: learning.script ?? null, settings: settingsOf(plan), waiting: waiting ?? null, jobs },
  };
}

function pullReportOf(pr: PullState): PullReport {
  const { number, url, state, draft, checks, review, conflicts, refusal, mergedAt } = pr;
  const needs = state === "open" && pr.memory.needs || null;
  return { number, url, state, draft, checks, review, conflicts, needs, stage: stageOf(pr), refusal, mergedAt };
}

function settingsOf(plan: FleetPlan): Report["settings"] {
  const { settings, branch, when, setup, script, verify, learn, canary, push, publish, maxRounds, queue } = plan;
  const { concurrency = settings.concurrency } = plan;
  const own = { branch, when, setup, script, verify, learn, canary, concurrency, push, publish, maxRounds, queue };
  return {
    ...settings,
    ...own,
    pr: Boolean(plan.pr),
    baseUrl: settings.baseUrl && withoutCredentials(settings.baseUrl),
  };
}

export function countJobs(jobs: Iterable<{ status: JobStatus }>): FleetSummary["counts"] {
  const groups = Object.groupBy(jobs, (job) => job.status);
  return Object.fromEntries(
    jobStatusSchema.options.flatMap((status) => groups[status] ? [[status, groups[status].length]] : []),
  );
}

export function describeCounts(counts: FleetSummary["counts"]): string {
  return Object.entries(counts).map(([status, count]) => `${count} ${status}`).join(", ");
}

/** Groups the jobs that have a pull request by what it waits for. */
export function pullsByStage({ jobs }: Report): [stage: PullStage, jobs: JobReport[]][] {
  const groups = Map.groupBy(jobs, (job) => job.pr?.stage);
  return pullStageSchema.options.flatMap((stage) => groups.has(stage) ? [[stage, groups.get(stage)!]] : []);
}

export function describePulls(report: Report): string {
  return pullsByStage(report).map(([stage, jobs]) => `${jobs.length} ${STAGE_NAMES[stage]}`).join(", ");
}

/** Lists every readable fleet, newest first. */
export function listFleets(host: Host): FleetSummary[] {
  return fleetIds(host).flatMap((fleet) => attempt(() => reportOf(readFleet(host, fleet))) ?? [])
    .map(({ fleet, status, error, task, startedAt, usage, jobs }) => (
      { fleet, status, error, task: oneLine(task, 200), startedAt, usage, counts: countJobs(jobs) }
    ))
    .sort((a, b) => b.startedAt.localeCompare(a.startedAt));
}

/** Returns each job's structured answer as a row, with a column for each top-level key. */
export function answersOf({ jobs }: Report): string[][] {
  const fieldsOf = (output: unknown): Record<string, unknown> => isJsonObject(output) ? output : { answer: output };
  const answered = jobs.filter((job) => job.output !== null).map((job) => ({
    name: job.name,
    fields: fieldsOf(job.output),
  }));
  const keys = [...new Set(answered.flatMap(({ fields }) => Object.keys(fields)))].slice(0, 12);
  const show = (value: unknown): string => typeof value === "string" ? value : JSON.stringify(value) ?? "";
  return answered.length
    ? [["job", ...keys], ...answered.map(({ name, fields }) => [name, ...keys.map((key) => show(fields[key]))])]
    : [];
}
