// Recognises what this fleet has done on another machine, or just before a kill: its pull requests and its branches.
import type { Forge, PullRequest } from "../../forge/forge.ts";
import type { FleetContext } from "../context.ts";
import { type Job, pullOf } from "../job/job.ts";
import type { PullMemory, PullState } from "../protocol/job.ts";
import { type MadeBy, madeBySchema } from "../protocol/report.ts";
import type { Source } from "../repos/sources.ts";
import { roundIdOf } from "./job-pull.ts";
import { memoryIn } from "./memory.ts";
import { followMove } from "./own.ts";
import { stateOf } from "./read.ts";

interface BranchOnForge {
  forge: Forge;
  repo: string;
  branch: string;
}

type OwnPull = PullRequest & { memory: PullMemory };

/** Lists the pull requests from this branch that this fleet opened for the job, newest first. */
async function findOwnPulls({ log }: FleetContext, { plan }: Job, where: BranchOnForge): Promise<OwnPull[]> {
  return (await where.forge.findPullRequests(where.repo, where.branch)).flatMap((pull) => {
    const memory = memoryIn(pull.body);
    return memory?.fleet === log.id && memory.dir === plan.dir && memory.ref === plan.ref ? { ...pull, memory } : [];
  });
}

/** Finds one that the forge made just as helix was killed. A person may have closed or merged it since. */
export async function findOpened(context: FleetContext, job: Job, where: BranchOnForge): Promise<OwnPull | undefined> {
  const pulls = await findOwnPulls(context, job, where);
  return pulls.find(({ state, memory }) => state === "open" || memory.lastRound === roundIdOf(context, job, "opened"));
}

/** Returns the job's pull request. For a pushed job that has none, it first looks for one that a kill has hidden. */
export async function recoverPull(context: FleetContext, job: Job): Promise<PullState | undefined> {
  const { log, forges, sources, usesForge } = context;
  const { name, delivery } = job;
  if (delivery.is === "pull") followMove(context, job, delivery.pull.repo);
  if (delivery.is !== "pushed" || !usesForge) return pullOf(job);
  const found = forges.locate(await sources.remoteOf(job.plan));
  if (!found?.site.hasCredentials) return undefined;
  const forge = await forges.connect(found.site);
  const pull = await findOpened(context, job, { forge, repo: found.repo, branch: delivery.branch.name });
  if (pull) {
    log.record("pull.updated", { name, pr: { ...stateOf(found.site.name, pull, pull.memory), assigned: false } });
  }
  return pullOf(log.job(name));
}

/** Takes over the pull request that this fleet opened for the job on another machine, if there is one. */
export async function adoptPull(context: FleetContext, job: Job): Promise<boolean> {
  const { log, plan, forges, sources, usesForge } = context;
  if (!usesForge) return false;
  const remote = await sources.remoteOf(job.plan);
  const found = opensPulls(context) ? forges.require(remote) : forges.locate(remote);
  if (!found?.site.hasCredentials || hasBegunHere(job)) return false;
  const forge = await forges.connect(found.site);
  // Its branch has a suffix only if the repository had several jobs, which may have changed since.
  const { branch: planned, dir, slug } = job.plan;
  const others = dir || planned !== plan.branch ? [plan.branch, `${plan.branch}-${slug}`] : [];
  for (const branch of new Set([planned, ...others])) {
    const pulls = await findOwnPulls(context, job, { forge, repo: found.repo, branch });
    const pull = pulls.find(({ state }) => state === "open") ?? pulls[0];
    if (!pull) continue;
    const pr = stateOf(found.site.name, pull, pull.memory);
    // Someone may have pointed it at another base, so its own word for that is not taken.
    const baseBranch = job.plan.ref?.replace(/^origin\//, "") ??
      (pull.state === "merged" ? pull.baseBranch : (await forge.getRepository(pull))?.defaultBranch ?? "");
    log.record("job.adopted", { name: job.name, branch, baseBranch, pr });
    return true;
  }
  return false;
}

/** Takes over a branch that this fleet pushed from another machine, which stopped before it opened the pull request. */
export async function adoptBranch(context: FleetContext, job: Job, source: Source): Promise<boolean> {
  const { log, sources } = context;
  const { name, plan, plan: { branch } } = job;
  const commit = opensPulls(context) && !hasBegunHere(job) && await sources.fetchTip(plan, branch);
  if (!commit) return false;
  const text = await source.git.text(["cat-file", "commit", commit]);
  const [, tree, base] = /^tree (\w+)\nparent (\w+)\nauthor /.exec(text) ?? [];
  if (!tree || !base) return false;
  const lines = new Set<string | undefined>(text.split("\n"));
  const by = madeBySchema.options.find((by) => lines.has(jobTrailer(context, job, { tree, base, by })));
  if (!by) return false;
  await sources.requireFree(source, branch, commit);
  const { baseBranch } = await sources.baseOf(source, plan.ref);
  log.record("job.prepared", { name, branch, base, baseBranch });
  log.record("job.committed", { name, commit, by });
  return true;
}

/**
 * Returns the trailer by which a job's first commit is known until it has a pull request. It covers the commit's
 * content and the job's steps, so a commit that was amended, or that passed another check, is not taken for the job's.
 */
export function jobTrailer(
  context: FleetContext,
  { plan: { dir, ref, steps: { task, script, verify, test, judge } } }: Job,
  { tree, base, by = "agent" }: { tree: string; base: string; by?: MadeBy },
): string | undefined {
  if (!opensPulls(context)) return undefined;
  const facts = [context.log.id, dir, ref, task, script, verify, tree, base, by, ...test || judge ? [test, judge] : []];
  return `Helix-Job: ${Bun.SHA256.hash(JSON.stringify(facts), "hex").slice(0, 20)}`;
}

function opensPulls({ plan }: FleetContext): boolean {
  return Boolean(plan.pr && plan.push);
}

/** Such a job has an agent's work of its own, or was rejected and must not take up the same work again. */
function hasBegunHere({ summary, roundNumber }: Job): boolean {
  return Boolean(summary.run || roundNumber);
}
