// Removes what a rejected job has left, and starts such a job afresh.
import { Failure } from "../../core/errors.ts";
import { PullRequestGone } from "../../forge/error.ts";
import { moveBranch } from "../../git/commits.ts";
import type { FleetContext } from "../context.ts";
import { isPushed, type Job, pullOf } from "../job/job.ts";
import { recoverPull } from "../pulls/adopt.ts";
import { JobPull } from "../pulls/job-pull.ts";
import { moveRemoteBranch } from "../repos/push.ts";
import { type ActionDefinition, NOTHING } from "./action.ts";

export const discard: ActionDefinition<"discard"> = {
  lane: "remote",
  part: "delivery",
  needs: (job) => pullOf(job) && { permission: "pr", why: `${job.name} has a pull request to close` },
  async run(context, job, { delivery }) {
    const { log, sources, watcher } = context;
    const { name } = job;
    const { branch, commit, hasOthersCommits } = delivery;
    const pull = await recoverPull(context, job);
    // A pull request that has only now been found is closed by the next step, which needs the permission for that.
    if (pull && delivery.is !== "pull") return;
    if (pull) await close(context, job, new JobPull(context, job, pull));
    else if (isPushed(delivery)) watcher.warn?.(`${name}: Its branch ${branch.name} stays on origin.`);
    const git = !hasOthersCommits && sources.ifPresent(job.plan);
    await (git && moveBranch(git, branch.name, commit, null).catch((error) => {
      if (!(error instanceof Failure) || error.code !== "branch_moved") throw error;
      watcher.warn?.(`${name}: ${error.message} It stays.`);
    }));
    log.record("job.discarded", { name });
  },
};

export const restart: ActionDefinition<"restart"> = {
  lane: "work",
  part: "delivery",
  needs: NOTHING,
  async run({ log, workers }, { name, plan }) {
    await workers.forget(log, plan.slug);
    log.record("job.restarted", { name });
  },
};

/** Closes the pull request, and deletes its branch unless that holds someone else's commits. */
async function close(context: FleetContext, { name, plan, want }: Job, stored: JobPull): Promise<void> {
  const { sources, watcher } = context;
  const found = await stored.fetch().catch((error) => {
    const isOutOfReach = error instanceof PullRequestGone ||
      error instanceof Failure && error.code === "not_own_pull_request";
    if (!isOutOfReach) throw error;
  });
  if (!found || found.pull.archived) {
    watcher.warn?.(`${name}: Its pull request is gone, archived or someone else's, so the forge is left as it is.`);
    return stored.store({ state: "closed" });
  }
  const { forge, pull, memory } = found;
  const reason = want.is === "rejected" && want.reason;
  if (pull.state === "open" && reason) await stored.answer(["rejection"], `helix closes this: ${reason}`);
  if (pull.state === "open") await forge.close(pull);
  stored.store({ state: pull.state === "open" ? "closed" : pull.state, memory });
  const tip = await sources.tipOf(plan, pull.branch);
  if (!tip) return;
  if (memory.ownHeads.includes(tip) && !memory.otherHead) return moveRemoteBranch(context, plan, pull.branch, tip, "");
  watcher.warn?.(`${name}: Its branch ${pull.branch} stays on origin, since it holds someone else's commits.`);
}
