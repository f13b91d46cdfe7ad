// The checks that several commands make before anything starts.
import { UsageError } from "../../core/errors.ts";
import { DEFAULTS } from "../../core/settings.ts";
import type { ForgeSite } from "../../forge/forges.ts";
import { messageOf } from "../../util/errors.ts";
import { unknownName } from "../../util/suggest.ts";
import { forEachAtOnce } from "../../util/waiting.ts";
import type { FleetServices } from "../context.ts";
import type { FleetState } from "../job/fleet.ts";
import { type Job, pullOf } from "../job/job.ts";

/** Returns the jobs that were named or, if none was, those that `byDefault` picks. Throws if a name is no job's. */
export function chooseJobs(
  { jobs }: FleetState,
  named: string[] | undefined,
  byDefault: (job: Job) => unknown = () => true,
): Job[] {
  const unknown = named?.find((name) => !jobs.has(name));
  if (unknown !== undefined) throw new UsageError(unknownName("job", unknown, [...jobs.keys()]));
  const wanted = new Set(named);
  return [...jobs.values()].filter((job) => wanted.size ? wanted.has(job.name) : byDefault(job));
}

/** Throws if the token of one of these jobs' forges is missing or refused, or if they want one and none has a forge. */
export async function requireForges(services: FleetServices, jobs: Job[], wantsPulls: boolean): Promise<void> {
  const { forges, sources, signal } = services;
  const sites = new Set<ForgeSite>();
  let refusal: unknown;
  await forEachAtOnce(jobs, DEFAULTS.concurrency, signal, async (job) => {
    try {
      sites.add(forges.require(await sources.remoteOf(job.plan)).site);
    } catch (error) {
      refusal ??= error;
    }
  });
  if (wantsPulls && !sites.size && refusal) throw new UsageError(`pr: ${messageOf(refusal)}`);
  await forges.requireTokens(sites);
}

/** Throws if the token of a forge that has one of these jobs' pull requests is missing or refused. */
export function requirePullTokens({ forges }: FleetServices, jobs: Job[]): Promise<void> {
  return forges.requireTokens(jobs.flatMap((job) => pullOf(job)?.forge ?? []).map((name) => forges.named(name)));
}
