// Runs `publish` for a pushed job. It is the user's own command, and is not confined.
import { join } from "node:path";
import { Failure } from "../../core/errors.ts";
import { type CommandResult, describeCommand } from "../../core/shell.ts";
import { makeClone } from "../../git/private-clone.ts";
import { checkOutSubmodules } from "../../git/submodules.ts";
import { removeFolder } from "../../system/files.ts";
import type { FleetContext } from "../context.ts";
import type { Branch, Committed, Job } from "../job/job.ts";
import type { Publish } from "../protocol/job.ts";
import { type ActionDefinition, NOTHING } from "./action.ts";
import { runUnconfined, tidy } from "./command.ts";

export const publish: ActionDefinition<"publish"> = {
  lane: "publish",
  part: "delivery",
  needs: () => ({ permission: "unconfined", why: "publish" }),
  async run(context, job, { delivery, command }) {
    const { log, signal } = context;
    const { name } = job;
    const folder = join(log.folder, "publish");
    const checkout = join(folder, "work", job.plan.slug);
    try {
      await checkOut(context, job, delivery, checkout).catch((error) => {
        throw error instanceof Failure ? new Failure("publish_failed", error.message) : error;
      });
      signal.throwIfAborted();
      log.record("job.published", { name, published: { command, state: "started" } });
      const result = await runUnconfined(context, command, checkout, variablesOf(name, delivery.branch));
      const published = { command, state: stateAfter(result) };
      log.record("job.published", { name, published, publishOutput: tidy(result.output) });
      if (!result.code) return;
      throw new Failure("publish_failed", `The command \`${command}\` failed:\n${tidy(describeCommand(result))}`);
    } finally {
      await removeFolder(folder);
    }
  },
};

/** Fails a job whose publish began, and was not seen to end. */
export const markPublishUnknown: ActionDefinition<"markPublishUnknown"> = {
  lane: "remote",
  part: "delivery",
  needs: NOTHING,
  run({ log }, { name }) {
    const again = `helix fleet resume ${log.id} --job ${name}`;
    const message = `helix was stopped while publishing, so it may have happened. If it did not: ${again}`;
    throw new Failure("publish_unknown", message);
  },
};

/** One that timed out may have done its work. */
function stateAfter({ timedOut, code }: CommandResult): Publish["state"] {
  if (timedOut) return "started";
  return code ? "failed" : "done";
}

function variablesOf(job: string, { name, base, baseBranch = "" }: Branch): Record<string, string> {
  return { HELIX_JOB: job, HELIX_BRANCH: name, HELIX_BASE: base, HELIX_BASE_BRANCH: baseBranch };
}

/** Makes a clean checkout of the branch, which has none of the job's git configuration or hooks. */
async function checkOut(
  { sources, remotes }: FleetContext,
  job: Job,
  delivery: Committed,
  path: string,
): Promise<void> {
  const { commit, branch: { name, base, baseBranch } } = delivery;
  const { git: source, remote = "" } = await sources.open(job.plan);
  const git = await remotes.authenticated(remote, source, (git) => makeClone(git, path, commit, name));
  await checkOutSubmodules(git, (git, work) => remotes.transfer(remote, git, work));
  // Tools such as gh look for the branch, and the one that it starts from, on origin.
  await git.text(["config", "--unset", "remote.origin.pushurl"]);
  await git.text(["update-ref", `refs/remotes/origin/${name}`, commit]);
  if (baseBranch) await git.text(["update-ref", `refs/remotes/origin/${baseBranch}`, base]);
  await git.text(["branch", "--quiet", `--set-upstream-to=origin/${name}`]);
}
