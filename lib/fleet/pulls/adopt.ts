// Recognises what this fleet has done on another machine: its pull requests, and branches that have none yet.
import type { Forge, PullRequest } from "../../forge/forge.ts";
import type { FleetContext } from "../context.ts";
import { stepsOf } from "../plan/plan.ts";
import type { JobPlan } from "../protocol/plan.ts";
import { type Author, authorSchema } from "../protocol/report.ts";
import type { Source } from "../repos/sources.ts";
import { memoryIn } from "./memory.ts";
import { stateOf } from "./read.ts";

/** Lists the pull requests from this branch that this fleet opened for the job, newest first. */
export async function findOwnPulls(
  { log }: FleetContext,
  { dir, ref }: JobPlan,
  { forge, repo, branch }: { forge: Forge; repo: string; branch: string },
): Promise<PullRequest[]> {
  return (await forge.findPullRequests(repo, branch)).filter(({ body }) => {
    const memory = memoryIn(body);
    return memory?.fleet === log.id && memory.dir === dir && memory.ref === ref;
  });
}

/** Takes over the pull request that this fleet opened for the job on another machine, if there is one. */
export async function adoptPull(context: FleetContext, job: JobPlan): Promise<boolean> {
  const { log, plan, branches, forges, sources, usesForge } = context;
  if (!usesForge) return false;
  const remote = await sources.remoteOf(job);
  const found = opensPulls(context) ? forges.require(remote) : forges.locate(remote);
  if (!found?.site.token || hasBegunHere(context, job)) return false;
  const forge = await forges.connect(found.site);
  // Its branch has a suffix only if the repository had several jobs, which may have changed since.
  const planned = branches.get(job.name)!;
  const others = job.dir || planned !== plan.branch ? [plan.branch, `${plan.branch}-${job.slug}`] : [];
  for (const branch of new Set([planned, ...others])) {
    const pulls = await findOwnPulls(context, job, { forge, repo: found.repo, branch });
    const pull = pulls.find(({ state }) => state === "open") ?? pulls[0];
    if (!pull) continue;
    const pr = stateOf(found.site.name, pull, memoryIn(pull.body)!);
    log.recordJob("job.adopted", { name: job.name, branch, baseBranch: pull.baseBranch, pr });
    return true;
  }
  return false;
}

/** Takes over a branch that this fleet pushed from another machine, which stopped before it opened the pull request. */
export async function adoptBranch(context: FleetContext, job: JobPlan, source: Source): Promise<boolean> {
  const { log, branches, sources } = context;
  if (!opensPulls(context) || hasBegunHere(context, job)) return false;
  const { name } = job;
  const branch = branches.get(name)!;
  const commit = await sources.fetchTip(job, branch);
  if (!commit) return false;
  const text = await source.git.text(["cat-file", "commit", commit]);
  const [, tree, base] = /^tree (\w+)\nparent (\w+)\nauthor /.exec(text) ?? [];
  const lines = text.split("\n");
  const isMadeBy = (by: Author): boolean => lines.includes(jobTrailer(context, job, { tree: tree!, base: base!, by })!);
  const by = base && authorSchema.options.find(isMadeBy);
  if (!by) return false;
  await sources.requireFree(source, branch, commit);
  const { baseBranch } = await sources.baseOf(source, job.ref);
  log.recordJob("job.prepared", { name, branch, base, baseBranch });
  log.recordJob("job.committed", { name, commit, by });
  return true;
}

/**
 * Returns the trailer by which a job's first commit is known until it has a pull request. It covers the commit's
 * content and the job's steps, so a commit that was amended, or that passed another check, is not taken for the job's.
 */
export function jobTrailer(
  context: FleetContext,
  job: JobPlan,
  { tree, base, by = "agent" }: { tree: string; base: string; by?: Author },
): string | undefined {
  if (!opensPulls(context)) return undefined;
  const { task, script, verify } = stepsOf(context.plan, job);
  const facts = [context.log.id, job.dir, job.ref, task, script, verify, tree, base, by];
  return `Helix-Job: ${Bun.SHA256.hash(JSON.stringify(facts), "hex").slice(0, 20)}`;
}

function opensPulls({ plan }: FleetContext): boolean {
  return Boolean(plan.pr && plan.push);
}

/** Such a job has an agent's work of its own, or was rejected and must not take up the same work again. */
function hasBegunHere({ log }: FleetContext, job: JobPlan): boolean {
  const { run, serial } = log.job(job);
  return Boolean(run || serial);
}
