// This folder has the views of a fleet's state. This file turns it into its report, and into the figures that summaries show.
import type { Host } from "../../core/host.ts";
import { withoutCredentials } from "../../core/secrets.ts";
import { formatCost } from "../../core/usage.ts";
import { attempt } from "../../util/errors.ts";
import { isJsonObject } from "../../util/objects.ts";
import { oneLine, plural } from "../../util/text.ts";
import { scriptTitle } from "../job/commit-message.ts";
import { isFleetWait, isHeld, waitOf } from "../job/decide.ts";
import { evidenceOf, proofOf } from "../job/evidence.ts";
import { fleetUsage, usageOf } from "../job/fleet.ts";
import { changeOf, isInFirstRound, isPushed, type Job, pullOf, roundOf, statusOf, taskOf } from "../job/job.ts";
import { type Pace, paceOf } from "../job/pace.ts";
import { needOf } from "../job/pull-needs.ts";
import { headOf, reviewOf } from "../job/review.ts";
import { fleetIds, readFleet, type StoredFleet } from "../log.ts";
import type { PullState } from "../protocol/job.ts";
import { FLEET_KEYS, pickKeys } from "../../core/fleet-keys.ts";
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
  type Wait,
} from "../protocol/report.ts";
import { estimateOf } from "./estimate.ts";
import { STAGE_NAMES } from "./stages.ts";

export function reportOf({ state, unfinished }: StoredFleet): Report {
  const { fleet, plan, ending, startedAt, learning, waiting } = state;
  const pace = paceOf(state);
  // A queue's workers go on without the command that sent their jobs.
  const isAtWork = unfinished === "running" || plan.queue;
  const jobs = [...state.jobs.values()].map((job) => jobReportOf(job, pace))
    .map((job): JobReport => job.status === "running" && !isAtWork ? { ...job, status: "queued" } : job);
  return {
    fleet,
    status: ending?.status ?? unfinished,
    error: ending?.error,
    task: plan.task ?? plan.jobs.find((job) => job.task)?.task ?? scriptTitle(fleet),
    startedAt,
    usage: fleetUsage(state),
    script: learning.script ?? null,
    learningError: learning.error ?? null,
    settings: settingsOf(plan),
    waiting: waiting ?? null,
    halted: pace.halted ?? null,
    wave: pace.wave ?? null,
    estimate: estimateOf(state),
    jobs,
  };
}

export function jobReportOf(job: Job, pace: Pace): JobReport {
  const { name, plan, work, delivery, summary } = job;
  const round = roundOf(job);
  const pull = pullOf(job);
  const branch = delivery.branch ?? round?.start?.branch;
  const error = delivery.error ?? pull?.error ?? (work.is === "stopped" ? work.stop.error : undefined);
  const wait = waitOf(job, pace);
  // An address may hold a password.
  const { baseUrl: _, ...settings } = plan.own?.settings ?? {};
  return {
    name,
    repo: withoutCredentials(plan.repo),
    status: statusOf(job),
    run: summary.run ?? null,
    base: branch?.base ?? null,
    branch: branch?.name ?? plan.branch,
    commit: changeOf(job)?.commit ?? null,
    head: headOf(job) ?? null,
    review: reviewOf(job) ?? null,
    pushed: isPushed(delivery),
    publishOutput: summary.publishOutput ?? null,
    text: summary.text ?? null,
    output: summary.output ?? null,
    error: error ? { code: error.code, message: error.message } : null,
    usage: usageOf(job),
    clone: round?.clone ?? null,
    task: taskOf(job) ?? null,
    own: { ...settings, ...plan.ownSteps },
    by: summary.by ?? null,
    rounds: summary.commits,
    revising: work.is === "open" && !isInFirstRound(job),
    leftOut: summary.leftOut ?? [],
    leftOutCount: summary.leftOutCount ?? 0,
    proof: proofOf(job),
    flags: evidenceOf(job)?.flags ?? [],
    pr: pull ? pullReportOf(job, pull, wait) : null,
    waitingFor: wait ?? null,
  };
}

function pullReportOf(job: Job, pull: PullState, wait: Wait | undefined): PullReport {
  const { number, url, state, draft, checks, review, conflicts, refusal, mergedAt } = pull;
  const stage = state === "open" ? stageOf(wait) : state;
  const needs = stage === "needs_person" && (needOf(job, pull)?.why ?? (isHeld(job) && wait?.message)) || null;
  const { waitingOn = [], openedAt = null, mergeCommit = null } = pull;
  const judged = { checks, review, conflicts, needs, stage, refusal, waitingOn };
  return { number, url, state, draft, ...judged, openedAt, mergedAt, mergeCommit };
}

function stageOf(wait: Wait | undefined): PullStage {
  if (wait && isFleetWait(wait.reason)) return "ready";
  // A rejected job's pull request waits for a resume to close it.
  return pullStageSchema.safeParse(wait?.reason).data ?? "needs_person";
}

function settingsOf(plan: FleetPlan): Report["settings"] {
  const { settings, queue } = plan;
  const { task: _, ...keys } = pickKeys(plan, FLEET_KEYS);
  const baseUrl = settings.baseUrl && withoutCredentials(settings.baseUrl);
  return { ...settings, ...keys, pr: Boolean(plan.pr), maxOpen: plan.pr?.maxOpen, merge: plan.merge, queue, baseUrl };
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

/** Counts the jobs that have each kind of flag. */
export function describeFlags({ jobs }: Report): string {
  const byKind = Map.groupBy(jobs.flatMap(({ flags }) => flags), ({ kind }) => kind);
  return [...byKind].map(([kind, flags]) => `${flags.length} ${kind}`).join(", ");
}

/** Groups the jobs that have a pull request by what it waits for. */
export function pullsByStage({ jobs }: Report): [stage: PullStage, jobs: JobReport[]][] {
  const groups = Map.groupBy(jobs, (job) => job.pr?.stage);
  return pullStageSchema.options.flatMap((stage) => groups.has(stage) ? [[stage, groups.get(stage)!]] : []);
}

export function describePulls(report: Report): string {
  return pullsByStage(report).map(([stage, jobs]) => `${jobs.length} ${STAGE_NAMES[stage]}`).join(", ");
}

/** Says, a sentence a line, where the rollout stands. */
export function describeRollout({ halted, wave, estimate, jobs }: Report): string[] {
  const isRolling = wave && jobs.some(({ pr }) => pr?.state === "open");
  const proving = wave?.waitingFor.length
    ? `, and waits for the health of ${wave.waitingFor.slice(0, 10).join(", ")}`
    : "";
  return [
    halted && `Halted by the merge of ${halted.job}. ${halted.reason}`,
    isRolling && `Wave ${wave.number} of ${wave.sizes.length + 1} is next${proving}.`,
    estimate && estimate.costUsd !== null &&
    `The ${plural(estimate.jobs, "job")} left should cost about ${formatCost(estimate.costUsd)}.`,
  ].filter((line) => typeof line === "string");
}

/** Lists every readable fleet, newest first. */
export function listFleets(host: Host): FleetSummary[] {
  return fleetIds(host).flatMap((fleet) => attempt(() => reportOf(readFleet(host, fleet))) ?? [])
    .map(({ fleet, status, error, halted, task, startedAt, usage, jobs }) => (
      { fleet, status, error, halted, task: oneLine(task, 200), startedAt, usage, counts: countJobs(jobs) }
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
