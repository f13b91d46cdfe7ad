// The command `apply`, which makes a fleet match its file, and starts it if there is none.
import { Stop } from "../../core/errors.ts";
import type { Host } from "../../core/host.ts";
import { DEFAULTS } from "../../core/settings.ts";
import { clip } from "../../util/text.ts";
import { forEachAtOnce } from "../../util/waiting.ts";
import { rolloutRules } from "../admit.ts";
import type { FleetServices } from "../context.ts";
import type { Goal } from "../job/decision.ts";
import { type Allowed, differenceOf, needsRedoFlag, type News, wishesOf } from "../job/differences.ts";
import { inputsOf } from "../job/fingerprints.ts";
import { type Job, pullOf, roundOf } from "../job/job.ts";
import { hasFleet } from "../log.ts";
import { planFleet } from "../plan/plan.ts";
import type { NamedRepo } from "../protocol/plan.ts";
import { type FleetCommand, type Preview, retryDelivery, withWishes } from "./command.ts";
import { checkRollout, type FleetInput, optionsWithFiles, ROLLOUT_GOAL, storeFiles } from "./run.ts";

/** What has failed for good is tried again only if the file has changed, so that the same file costs nothing. */
const GOAL: Goal = { actions: [...ROLLOUT_GOAL.actions, "observe", "edit"] };

type ApplyCommand = FleetCommand & Required<Pick<FleetCommand, "revise">>;

export function applyCommand(
  host: Host,
  id: string,
  input: FleetInput,
  repos: NamedRepo[],
  allowed: Allowed,
): ApplyCommand {
  const options = optionsWithFiles(input);
  let moved = new Set<string>();
  const command: ApplyCommand = {
    name: "apply",
    goal: GOAL,
    isWhole: true,
    wishesForAdopted: true,
    create: hasFleet(host, id) ? undefined : (planner) => planFleet(planner, id, options, repos),
    revise: (stored, planner) => planFleet(planner, id, options, repos, stored),
    choose: ({ after }) => [...after.jobs.values()],
    wishesFor: (job, preview) => [...wishesOf(job, newsOf(job, preview, moved), allowed), ...retryDelivery(job)],
    async check(services, all, preview) {
      moved = await skippedThatMoved(services, all);
      const differenceFor = (job: Job): string => differenceOf(job, newsOf(job, preview, moved));
      const hasWishes = (job: Job): unknown => command.wishesFor?.(job, preview).length;
      const dropped = allowed.prune ? [] : all.filter((job) => differenceFor(job) === "drop");
      for (const { name } of dropped) services.watcher.note?.(name, "It is no longer listed. --prune rejects it.");
      const jobs = all.filter((job) => differenceFor(job) !== "none" || !isSettled(job) || hasWishes(job))
        .filter((job) => !job.plan.unlisted || allowed.prune || roundOf(job)?.request.cause === "first");
      await checkRollout(services, jobs.map((job) => withWishes(command, job, preview)), GOAL);
      storeFiles(services, id, input);
      return jobs;
    },
    rules: (context) => rolloutRules(context, false, input.limit),
    conclude({ log }) {
      const names = [...log.state.jobs.values()].filter(needsRedoFlag).map(({ name }) => name);
      if (!names.length || allowed.redo) return;
      const message = `The task, script or files have changed since these were pushed: ${clip(names.join(", "), 250)}.`;
      throw new Stop(
        "failed",
        "needs_redo",
        `${message} With --redo they are done afresh, and their reviews are lost.`,
      );
    },
  };
  return command;
}

/** A pull request that matches the file is left to `sync`, and is not even read. */
function isSettled(job: Job): boolean {
  return Boolean(pullOf(job)?.assigned) && !job.delivery.error && job.want.is !== "rejected" && job.work.is !== "open";
}

export function newsOf({ name, plan }: Job, { before, after }: Preview, moved: ReadonlySet<string>): News {
  const old = before.jobs.get(name)?.plan;
  if (!old) return { hasNewInputs: false, hasNewKeys: false, mayApplyNow: false };
  const hasNewInputs = inputsOf(old) !== inputsOf(plan);
  return {
    hasNewInputs,
    hasNewKeys: hasNewInputs || !Bun.deepEquals([old.steps, before.plan.settings], [plan.steps, after.plan.settings]),
    mayApplyNow: moved.has(name) || old.steps.when !== plan.steps.when || old.files !== plan.files,
  };
}

/** Returns the names of the skipped jobs whose base has moved. One that cannot be reached is run, so that it says why. */
export async function skippedThatMoved({ sources, signal }: FleetServices, jobs: Job[]): Promise<Set<string>> {
  const moved = new Set<string>();
  const skipped = jobs.filter(({ work, plan }) => work.is === "skipped" && !plan.unlisted);
  await forEachAtOnce(skipped, DEFAULTS.concurrency, signal, async ({ name, plan, delivery: { branch } }) => {
    const baseNow = async (): Promise<string | undefined> =>
      branch?.baseBranch && !plan.ref
        ? await sources.tipOf(plan, branch.baseBranch)
        : (await sources.baseOf(await sources.open(plan), plan.ref)).base;
    if (!branch || await baseNow().catch(() => undefined) !== branch.base) moved.add(name);
  });
  return moved;
}
