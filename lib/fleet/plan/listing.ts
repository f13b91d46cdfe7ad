// Joins a fresh list of jobs to those that a fleet has, which keep their names and their branches.
import { UsageError } from "../../core/errors.ts";
import { plannedJobs, repositoryOf } from "../job/planned.ts";
import type { FleetPlan, JobPlan } from "../protocol/plan.ts";
import { type FoundJob, withNames } from "./names.ts";

const MAX_JOBS = 20_000;

/** A branch's suffix depends on whether its repository has other jobs, and must not change when one is added. */
export function withFixedBranches(plan: FleetPlan): JobPlan[] {
  const planned = plannedJobs(plan);
  return plan.jobs.map((job, at) => ({ ...job, suffixed: planned[at]?.branch !== (job.own?.branch ?? plan.branch) }));
}

/** Adds the jobs that are new. */
export function withMore(jobs: JobPlan[], found: FoundJob[]): JobPlan[] {
  const known = Map.groupBy(jobs, placeOf);
  return withAdded(jobs, found.filter((job) => !known.get(placeOf(job))?.some((old) => mayBe(job, old))));
}

/** Adds the jobs that are new, gives the others the keys of their entries, and marks those that are not listed. */
export function withOnly(jobs: JobPlan[], found: FoundJob[]): JobPlan[] {
  const unmatched = Map.groupBy(jobs, placeOf);
  const entries = new Map<JobPlan, FoundJob>();
  // An entry with a name goes first, or one without might take its job.
  for (const job of found.toSorted((a, b) => Number(isNamed(b)) - Number(isNamed(a)))) {
    const candidates = unmatched.get(placeOf(job)) ?? [];
    const at = candidates.findIndex((old) => mayBe(job, old));
    for (const old of at < 0 ? [] : candidates.splice(at, 1)) entries.set(old, job);
  }
  const kept = jobs.map((old): JobPlan => {
    const entry = entries.get(old);
    if (!entry) return { ...old, unlisted: true };
    const { folder: _, ...keys } = entry;
    return { ...keys, name: old.name, slug: old.slug, repo: old.repo, suffixed: old.suffixed };
  });
  const matched = new Set(entries.values());
  return withAdded(kept, found.filter((job) => !matched.has(job)));
}

function withAdded(jobs: JobPlan[], added: FoundJob[]): JobPlan[] {
  const total = jobs.length + added.length;
  if (total > MAX_JOBS) throw new UsageError(`repos: A fleet takes at most ${MAX_JOBS} jobs, and this has ${total}.`);
  return [...jobs, ...withNames(added, jobs)];
}

function placeOf({ repo, dir, ref }: FoundJob): string {
  return JSON.stringify([repositoryOf({ repo }), dir, ref]);
}

function isNamed({ name, folder }: FoundJob): boolean {
  return Boolean(name && !folder);
}

function mayBe(job: FoundJob, old: JobPlan): boolean {
  return !isNamed(job) || job.name === old.name;
}
