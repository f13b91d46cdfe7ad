// Finds out whether a merge is healthy, and tells its pull request of a halt and of the halt's end.
import { describeCommand } from "../../core/shell.ts";
import type { Check, Forge } from "../../forge/forge.ts";
import { oneLine } from "../../util/text.ts";
import type { FleetContext } from "../context.ts";
import { keyOf, type MergeFacts, needsParent, newFailures, stateOf } from "../job/health.ts";
import type { Job } from "../job/job.ts";
import { soakEndOf } from "../job/pace.ts";
import type { Health, PullState } from "../protocol/job.ts";
import { JobPull } from "../pulls/job-pull.ts";
import { fenced } from "../pulls/text.ts";
import { type ActionDefinition, always, NOTHING } from "./action.ts";
import { runUnconfined, tidy } from "./command.ts";

export const checkMerge: ActionDefinition<"checkMerge"> = {
  lane: "remote",
  part: "pull",
  needs: NOTHING,
  async run(context, job, { pull: stored, health: before }) {
    const { forges, plan, pace } = context;
    const forge = await forges.connect(forges.named(stored.forge));
    const pull = stored.mergeCommit ? stored : await withMergeCommit(new JobPull(context, job, stored));
    const read = await readChecks(forge, pull);
    const failed = newFailures(read);
    const { rerun = {} } = before ?? {};
    const untried = failed.filter((check) => !Object.hasOwn(rerun, keyOf(check)));
    const failedAgain = failed.filter((check) => !untried.includes(check) && rerun[keyOf(check)] !== check.id);
    if (failedAgain.length) return store(context, job, unhealthy(failedAgain));

    const answer = untried.length ? await forge.rerun(pull.repo, untried) : undefined;
    if (answer === "unable") return store(context, job, unhealthy(untried));
    const facts = { ...read, soakEnd: soakEndOf(job, pace), now: Date.now(), hasCommand: Boolean(plan.merge?.health) };
    const health = { ...before, state: stateOf(before?.state, facts) };
    if (answer === "started") {
      health.rerun = { ...rerun, ...Object.fromEntries(untried.map((check) => [keyOf(check), check.id])) };
      // Otherwise each machine that starts empty would take the next failure for the first.
      await new JobPull(context, job, pull).remember((memory) => ({ ...memory, health }));
    }
    if (!Bun.deepEquals(health, before)) store(context, job, health);
  },
};

/** A forge may name the commit only some time after the merge. */
async function withMergeCommit(stored: JobPull): Promise<PullState> {
  const { pull: { mergeCommit } } = await stored.fetch();
  stored.store({ mergeCommit });
  return stored.state;
}

async function readChecks(
  forge: Forge,
  { repo, mergeCommit }: PullState,
): Promise<Pick<MergeFacts, "checks" | "parentChecks">> {
  if (!mergeCommit) return { checks: [], parentChecks: [] };
  const quick = await forge.listCommitChecks(repo, mergeCommit, { quick: true });
  if (!quick.some(needsParent)) return { checks: quick, parentChecks: [] };
  const parent = await forge.parentOf(repo, mergeCommit);
  return {
    checks: await forge.listCommitChecks(repo, mergeCommit),
    parentChecks: parent ? await forge.listCommitChecks(repo, parent) : [],
  };
}

function unhealthy(failed: Check[]): Health {
  return { state: "unhealthy", reason: oneLine(`These checks failed on it: ${failed.map(keyOf).join(", ")}.`, 500) };
}

/** It needs no permission, since nothing that a server's client can set changes what it runs. */
export const runHealth: ActionDefinition<"runHealth"> = {
  lane: "publish",
  part: "pull",
  needs: NOTHING,
  async run(context, job, { pull, health }) {
    const { log, plan: { merge: { health: command = "true" } = {}, folder = log.folder }, watcher, signal } = context;
    const env = { HELIX_JOB: job.name, HELIX_REPO: job.plan.repo, HELIX_MERGE_COMMIT: pull.mergeCommit ?? "" };
    const result = await runUnconfined(context, command, folder, env);
    signal.throwIfAborted();
    if (result.code === 0) return store(context, job, { ...health, state: "healthy" });
    // What it printed is kept out of the reason, which goes to the forge.
    watcher.warn?.(`${job.name}: health failed: ${tidy(describeCommand(result))}`);
    store(context, job, {
      state: "unhealthy",
      reason: `health ${result.timedOut ? "timed out" : `exited with ${result.code}`}.`,
    });
  },
};

export const tellHealth: ActionDefinition<"tellHealth"> = {
  lane: "remote",
  part: "pull",
  needs: NOTHING,
  async run(context, job, { pull, health: untold }) {
    const { id } = context.log;
    const health = { ...untold, isTold: true };
    const halt =
      `This merge has halted the fleet ${id}, so nothing more is merged.\n\n${fenced(health.reason ?? "")}\n\n` +
      `To go on, its owner runs \`helix fleet merge ${id} --continue\`.`;
    const stored = new JobPull(context, job, pull);
    await stored.remember((memory) => ({ ...memory, health }));
    await stored.answer([health.state], health.state === "unhealthy" ? halt : `The fleet ${id} goes on merging.`);
    store(context, job, health);
  },
};

export const leaveQueue: ActionDefinition<"leaveQueue"> = {
  lane: "remote",
  part: "pull",
  needs: always("merge", "would leave its merge queue"),
  async run(context, job, { pull: state }, visit) {
    const stored = new JobPull(context, job, state);
    const { forge, pull } = await stored.fetch();
    await forge.leaveQueue(pull);
    visit.seen = await stored.read();
  },
};

function store({ log }: FleetContext, { name }: Job, health: Health): void {
  log.record("merge.checked", { name, health });
}
