// The checks that several commands make before anything starts.
import { UsageError } from "../../core/errors.ts";
import { DEFAULTS } from "../../core/settings.ts";
import type { ForgeSite } from "../../forge/forges.ts";
import { messageOf } from "../../util/errors.ts";
import { forEachAtOnce } from "../../util/waiting.ts";
import type { FleetServices } from "../context.ts";
import { jobsNamed } from "../plan/plan.ts";
import type { JobState } from "../protocol/job.ts";
import type { FleetPlan, JobPlan } from "../protocol/plan.ts";
import type { FleetState } from "../job/fleet.ts";

/** Returns the jobs that were named or, if none was, those that `byDefault` picks. */
export function chooseJobs(
  plan: FleetPlan,
  { jobs }: FleetState,
  named: string[] | undefined,
  byDefault: (job: JobState) => unknown,
): JobPlan[] {
  return named?.length ? jobsNamed(plan, named) : plan.jobs.filter(({ name }) => byDefault(jobs.get(name)!));
}

/** Throws if the token of one of these jobs' forges is missing or refused, or if they want one and none has a forge. */
export async function requireForges(services: FleetServices, jobs: JobPlan[], wantsPulls: boolean): Promise<void> {
  const { forges, sources, signal } = services;
  const sites = new Set<ForgeSite>();
  let refusal: unknown;
  await forEachAtOnce(jobs, DEFAULTS.concurrency, signal, async (job) => {
    try {
      sites.add(forges.require(await sources.remoteOf(job)).site);
    } catch (error) {
      refusal ??= error;
    }
  });
  if (wantsPulls && !sites.size && refusal) throw new UsageError(`pr: ${messageOf(refusal)}`);
  await forges.requireTokens(sites);
}

/** Throws if the token of a forge that has one of these jobs' pull requests is missing or refused. */
export function requirePullTokens({ forges }: FleetServices, state: FleetState, jobs: JobPlan[]): Promise<void> {
  const names = jobs.flatMap(({ name }) => state.jobs.get(name)!.pr?.forge ?? []);
  return forges.requireTokens(names.map((name) => forges.named(name)));
}
