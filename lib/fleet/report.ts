import type { Host } from "../core/host.ts";
import type { Usage } from "../core/protocol/outcome.ts";
import { withoutCredentials } from "../core/secrets.ts";
import { addUsage, NO_USAGE } from "../core/usage.ts";
import { attempt } from "../util/errors.ts";
import { oneLine } from "../util/text.ts";
import { fleetIds, readFleet, type StoredFleet } from "./log.ts";
import { branchesOf } from "./plan.ts";
import { type FleetSummary, type JobReport, type JobStatus, jobStatusSchema, type Report } from "./protocol/report.ts";
import type { FleetState, JobState } from "./state.ts";

export function usageOf(job: JobState): Usage {
  return Object.values(job.spend).reduce(addUsage, NO_USAGE);
}

export function fleetUsage(state: FleetState): Usage {
  return state.jobs.values().map(usageOf).reduce(addUsage, NO_USAGE);
}

export function reportOf({ state, unfinished }: StoredFleet): Report {
  const { fleet, plan, ending, startedAt } = state;
  const branches = branchesOf(plan);
  const jobs = plan.jobs.map(({ name, repo }): JobReport => {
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
      error: job.error ?? null,
      usage: usageOf(job),
      clone: job.clone ?? null,
      task: plan.task,
      by: job.commit ? "agent" : null,
      rounds: job.commit ? 1 : 0,
      revising: false,
      leftOut: [],
      leftOutCount: 0,
      pr: null,
    };
  });
  const status = ending?.status ?? unfinished;
  const head = { fleet, status, error: ending?.error, task: plan.task, startedAt, usage: fleetUsage(state) };
  return { ...head, script: null, settings: { ...plan.settings, verify: plan.verify }, waiting: null, jobs };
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

/** Every readable fleet, newest first. */
export function listFleets(host: Host): FleetSummary[] {
  return fleetIds(host).flatMap((fleet) => attempt(() => reportOf(readFleet(host, fleet))) ?? [])
    .map(({ fleet, status, error, task, startedAt, usage, jobs }) => (
      { fleet, status, error, task: oneLine(task, 200), startedAt, usage, counts: countJobs(jobs) }
    ))
    .sort((a, b) => b.startedAt.localeCompare(a.startedAt));
}

/** Jobs that went wrong, by cause, the commonest first. */
export function faultsOf({ jobs }: Report): [code: string, jobs: JobReport[]][] {
  const byCode = Map.groupBy(jobs.filter((job) => job.error), (job) => job.error!.code);
  return [...byCode].sort(([, a], [, b]) => b.length - a.length);
}

/** Each job's structured answer as a row, with a column for each top-level key. Empty without an output schema. */
export function answersOf({ jobs }: Report): string[][] {
  const fieldsOf = (output: unknown): Record<string, unknown> =>
    typeof output === "object" && !Array.isArray(output) ? output as Record<string, unknown> : { answer: output };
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
