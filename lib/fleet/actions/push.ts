// Pushes a job's commit as a new branch. If that fails, the commit stays.
import { Failure } from "../../core/errors.ts";
import { createBranch } from "../../git/commits.ts";
import { wantedDelivery } from "../job/job.ts";
import { pushCommit } from "../repos/push.ts";
import { type ActionDefinition, always, NOTHING } from "./action.ts";

export const push: ActionDefinition<"push"> = {
  lane: "remote",
  part: "delivery",
  needs: always("push", "would be pushed"),
  async run(context, job, { delivery: { branch, commit, hasLfs } }) {
    const { log, forges, sources } = context;
    // A branch is of no use there if its pull request cannot follow.
    if (wantedDelivery(job).pr) forges.require(await sources.remoteOf(job.plan));
    await pushCommit(context, job.plan, { branch: branch.name, commit, hasLfs });
    log.record("job.pushed", { name: job.name });
  },
};

/** Follows a resume with another --branch. The old one stays, since the user may have built on it. */
export const renameBranch: ActionDefinition<"renameBranch"> = {
  lane: "remote",
  part: "delivery",
  needs: NOTHING,
  async run({ log, sources }, { name, plan, plan: { branch } }, { delivery: { commit } }) {
    try {
      const source = await sources.open(plan);
      await sources.requireFree(source, branch, commit);
      await createBranch(source.git, branch, commit);
    } catch (error) {
      throw error instanceof Failure ? new Failure("push_failed", error.message) : error;
    }
    log.record("job.branched", { name, branch });
  },
};
