// Merges one pull request, if it is ready.
import type { MergeMethod } from "../../forge/forge.ts";
import { commitMessageOf } from "../job/commit-message.ts";
import type { FleetContext } from "../context.ts";
import type { JobPlan } from "../protocol/plan.ts";
import { obstacleTo, type Waivers } from "../job/pull-rules.ts";
import type { Observation } from "../pulls/read.ts";
import type { PullRequests } from "../pulls/job-pull.ts";

export interface MergeOptions extends Waivers {
  method?: MergeMethod;
  dryRun?: boolean;
}

/** Returns why it was not merged. `seen` must have been read afresh, since it is all that the decision rests on. */
export async function mergePull(
  context: FleetContext,
  pulls: PullRequests,
  job: JobPlan,
  { forge, pull, pr }: Observation,
  options: MergeOptions,
): Promise<string | undefined> {
  const { log, forges, sources, watcher } = context;
  const { round } = log.job(job);
  const obstacle = obstacleTo(pr, options);
  if (obstacle) return obstacle.reason;
  if (round && !round.stop) return "A round is unfinished. A sync or a resume ends it.";
  // A forge can take seconds to notice a push.
  if (await sources.tipOf(job, pull.branch) !== pr.head) return "Its branch has just moved.";
  if (options.dryRun) return pr.behind ? "Its branch must be up to date with its base." : undefined;

  // A forge would otherwise take the pull request's body, in which a model's words would close issues.
  const body = commitMessageOf(context, job).split("\n").slice(1).join("\n").trim();
  const message = body || `Made by the helix fleet ${log.id}.`;
  // On GitLab, #1 is an issue.
  const title = `${pull.title} (${forges.named(pr.forge).api === "gitlab" ? "!" : "#"}${pull.number})`;
  const result = await forge.merge(pull, { commit: pr.head, method: options.method, title, message });
  if (!result.merged) {
    if (result.why !== "moved") pulls.store(job, { ...pr, behind: result.why === "behind", refusal: result.message });
    return result.message;
  }
  if (result.warning) watcher.warn?.(`${job.name}: ${result.warning}`);
  pulls.store(job, { ...pr, state: "merged", refusal: null, mergedAt: new Date().toISOString() });
  if (round) log.recordJob("round.dropped", { name: job.name });
}
