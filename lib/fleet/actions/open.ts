// Opens a pushed job's pull request, and gives it its labels and reviewers.
import { Failure } from "../../core/errors.ts";
import type { FleetContext } from "../context.ts";
import { wordingOf } from "../job/fingerprints.ts";
import type { Job, Pushed } from "../job/job.ts";
import type { PullMemory } from "../protocol/job.ts";
import type { PullOptions } from "../protocol/plan.ts";
import { findOpened } from "../pulls/adopt.ts";
import { pullBody, pullTitle } from "../pulls/body.ts";
import { type Fetched, JobPull, roundIdOf } from "../pulls/job-pull.ts";
import { briefly, withMemory } from "../pulls/memory.ts";
import { newestMemory, stateOf } from "../pulls/read.ts";
import { type ActionDefinition, always } from "./action.ts";

export const open: ActionDefinition<"open"> = {
  lane: "remote",
  part: "delivery",
  needs: always("pr", "would get a pull request"),
  async run(context, job, { delivery, options }) {
    const { labels = [], reviewers = [] } = options;
    const { forge, pull, state } = delivery.is === "pull"
      ? { ...await new JobPull(context, job, delivery.pull).fetch(), state: delivery.pull }
      : await create(context, job, delivery, options);
    const warnings = pull.state === "open" ? await forge.assign(pull, { labels, reviewers }) : [];
    for (const warning of warnings) context.watcher.warn?.(`${job.name}: ${warning}`);
    new JobPull(context, job, state).store({ assigned: true, activity: undefined });
  },
};

async function create(
  context: FleetContext,
  job: Job,
  delivery: Pushed,
  options: PullOptions,
): Promise<Pick<Fetched, "forge" | "pull"> & Pick<JobPull, "state">> {
  const { log, forges, sources } = context;
  const { name: branch, baseBranch } = delivery.branch;
  const { site, repo } = forges.require(await sources.remoteOf(job.plan));
  if (!baseBranch) {
    throw new Failure("no_base_branch", "Its ref is no branch of origin, so it can have no pull request.");
  }
  const forge = await forges.connect(site);
  const memory = firstMemory(context, job, delivery);
  const title = pullTitle(context, job);
  const body = withMemory(await pullBody(context, job, options), memory);
  const pull = await findOpened(context, job, { forge, repo, branch }) ??
    await forge.openPullRequest(repo, { branch, baseBranch, title, body, draft: options.draft ?? false });
  const state = { ...stateOf(site.name, pull, newestMemory(pull, memory)), assigned: false };
  log.record("pull.updated", { name: job.name, pr: state });
  return { forge, pull, state };
}

function firstMemory(context: FleetContext, job: Job, { branch, commit, hasOthersCommits }: Pushed): PullMemory {
  return {
    fleet: context.log.id,
    dir: job.plan.dir,
    ref: job.plan.ref,
    revision: 0,
    base: branch.base,
    by: job.summary.by ?? "agent",
    commits: job.summary.commits,
    ownHeads: [commit],
    otherHead: hasOthersCommits ? branch.base : undefined,
    modelRounds: 0,
    inputs: job.summary.inputs,
    wording: wordingOf(job),
    evidence: job.summary.evidence && briefly(job.summary.evidence),
    lastRound: roundIdOf(context, job, "opened"),
  };
}
