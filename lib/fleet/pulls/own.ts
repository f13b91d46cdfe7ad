// Finds a job's pull request again, wherever its repository has moved, and makes sure that it is the job's.
import type { Forge, PullRequest, ReadOptions } from "../../forge/forge.ts";
import type { FleetServices } from "../context.ts";
import type { Job } from "../job/job.ts";
import type { PullState } from "../protocol/job.ts";

interface Found {
  forge: Forge;
  pull: PullRequest;
  isOwn: boolean;
}

/** Throws `PullRequestGone` if it or its repository has been deleted. */
export async function findPull(
  services: FleetServices,
  job: Job,
  known: PullState,
  options?: ReadOptions,
): Promise<Found> {
  const forge = await services.forges.connect(services.forges.named(known.forge));
  const { repo, number, repoId, nodeId } = known;
  const pull = await forge.readPullRequest({ repo, number, repoId, nodeId }, options);
  const isOwn = pull.author === await forge.account() && !pull.isFromFork &&
    pull.branch === job.delivery.branch?.name && (repoId === undefined || pull.repoId === repoId);
  if (isOwn) followMove(services, job, pull.repo);
  return { forge, pull, isOwn };
}

/** Sends git to a repository's present path, since another repository may have taken the one that the job has. */
export function followMove({ forges, sources }: FleetServices, { plan }: Job, present: string): void {
  // A checkout's origin is the user's to keep up, and a quiet pass must not start git to read it.
  const old = forges.locate(plan.repo)?.repo;
  if (!old || old.toLowerCase() === present.toLowerCase()) return;
  const at = plan.repo.lastIndexOf(old);
  if (at >= 0) sources.follow(plan, plan.repo.slice(0, at) + present + plan.repo.slice(at + old.length));
}
