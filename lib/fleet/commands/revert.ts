// The command `revert`, which takes a fleet's merges back through a second, ordinary fleet.
import { UsageError } from "../../core/errors.ts";
import type { Host } from "../../core/host.ts";
import { folderOf } from "../../store/folders.ts";
import { definedOnly } from "../../util/objects.ts";
import { oneLine } from "../../util/text.ts";
import { rolloutRules } from "../admit.ts";
import { titleOf } from "../job/commit-message.ts";
import type { FleetState } from "../job/fleet.ts";
import { changeOf, type Job, pullOf, roundOf, wantedDelivery } from "../job/job.ts";
import { hasFleet, readFleet } from "../log.ts";
import { filesPath, readStoredBundle } from "../plan/files.ts";
import { slugOf } from "../plan/names.ts";
import type { Planner } from "../plan/plan.ts";
import type { Ending } from "../protocol/events.ts";
import type { FleetPlan, JobPlan } from "../protocol/plan.ts";
import { chooseJobs, requirePullTokens } from "./checks.ts";
import { type FleetCommand, retryDelivery } from "./command.ts";
import { rejectCommand } from "./review.ts";
import { checkRollout, ROLLOUT_GOAL, storeFiles } from "./run.ts";

/** Starts a command, and resolves once it is at work. */
type Start<Outcome> = (fleet: string, command: FleetCommand) => Promise<{ done: Promise<Outcome> }>;

/**
 * Finds out what is merged, rejects the rest unless jobs are named, and starts the reverts. Returns the fleet on which
 * the last of those steps works. Its outcome is a failure if an earlier step has failed.
 */
export async function startRevert<Outcome extends Ending>(
  host: Host,
  fleet: string,
  named: string[] | undefined,
  start: Start<Outcome>,
): Promise<{ fleet: string; done: Promise<Outcome> }> {
  // An id that is too long must be refused before any job is rejected.
  folderOf(host, "fleet", revertIdOf(fleet));
  const outcomes = [await (await start(fleet, readCommand(named))).done];
  if (!named) outcomes.push(await (await start(fleet, rejectRestCommand())).done);
  const { state } = readFleet(host, fleet);
  const hasReverts = named || state.jobs.values().some(isMerged);
  const last = hasReverts ? await start(revertIdOf(fleet), revertCommand(host, state, named)) : undefined;
  const { status, error } = outcomes.find(({ status }) => status !== "completed") ?? {};
  const done = Promise.resolve(last?.done ?? outcomes.at(-1)!)
    .then((outcome) => status && outcome.status === "completed" ? { ...outcome, status, error } : outcome);
  return { fleet: last ? revertIdOf(fleet) : fleet, done };
}

function revertIdOf(fleet: string): string {
  return `${fleet}-revert`;
}

function isMerged(job: Job): boolean {
  return pullOf(job)?.state === "merged";
}

function readCommand(named: string[] | undefined): FleetCommand {
  return {
    name: "revert",
    goal: { actions: ["observe"] },
    choose: ({ after }) => chooseJobs(after, named, pullOf),
    check: (services, jobs) => requirePullTokens(services, jobs).then(() => jobs),
  };
}

/** The jobs that have yet to run are rejected too, or a resume would carry the rollout on. */
function rejectRestCommand(): FleetCommand {
  const isLive = (job: Job): unknown => changeOf(job) ?? roundOf(job) ?? job.work.is === "waiting";
  return {
    ...rejectCommand(undefined, "The fleet's change is being reverted."),
    choose: ({ after }) =>
      chooseJobs(after, [], (job) => !isMerged(job) && (isLive(job) || job.want.is === "rejected")),
  };
}

/** It is a command on the second fleet. Without `named`, it takes every merged job of `original`. */
function revertCommand(host: Host, original: FleetState, named: string[] | undefined): FleetCommand {
  const id = revertIdOf(original.fleet);
  const merged = chooseJobs(original, named, isMerged);
  const other = merged.find((job) => !isMerged(job));
  if (other) throw new UsageError(`${other.name} is not merged. To drop its change, reject it.`, "conflict");
  const names = new Set(merged.map(({ name }) => name));

  async function withReverts(plan: FleetPlan, planner: Planner): Promise<FleetPlan> {
    if (plan.jobs.some(({ revert }) => !revert)) throw new UsageError(`Another fleet has the id ${id}.`, "conflict");
    const known = new Set(plan.jobs.map(({ name }) => name));
    const jobs = [...plan.jobs];
    for (const job of merged) if (!known.has(job.name)) jobs.push(await revertOf(planner, original.plan, job));
    return { ...plan, jobs };
  }
  return {
    name: "revert",
    goal: ROLLOUT_GOAL,
    isWhole: true,
    create: hasFleet(host, id) ? undefined : (planner) => withReverts(emptyPlan(original, merged), planner),
    revise: withReverts,
    choose: ({ after }) => [...after.jobs.values()].filter(({ name }) => names.has(name)),
    wishesFor: retryDelivery,
    async check(services, jobs) {
      await checkRollout(services, jobs, ROLLOUT_GOAL);
      const { files } = original.plan;
      if (files) storeFiles(services, id, { files: readStoredBundle(filesPath(host, original.fleet, files)) });
      return jobs;
    },
    rules: (context) => rolloutRules(context, true, undefined),
  };
}

/** The title and the body are left out, since they describe the change, and so is `verify`, which asks for it. */
function emptyPlan({ fleet, plan }: FleetState, [first]: Job[]): FleetPlan {
  const { settings, files, forge, queue, concurrency, sign, signoff, maxRounds, notify, folder } = plan;
  const { title: _title, body: _body, ...pr } = plan.pr ?? (first && wantedDelivery(first).pr) ?? {};
  return {
    ...definedOnly({ files, forge, queue, concurrency, sign, signoff, maxRounds, notify, folder }),
    settings,
    uid: crypto.randomUUID().slice(0, 13),
    branch: `helix/${slugOf(revertIdOf(fleet))}`,
    push: true,
    pr,
    jobs: [],
  };
}

async function revertOf({ forges }: Planner, plan: FleetPlan, job: Job): Promise<JobPlan> {
  const { name, slug, repo, checkout, worktreeOf, dir, ref, branch, steps: { setup, test } } = job.plan;
  const stored = pullOf(job);
  const pull = stored && await (await forges.connect(forges.named(stored.forge))).readPullRequest(stored);
  if (!stored || !pull?.mergeCommit) {
    throw new UsageError(`${name}: Its forge does not say which commit merged it.`, "conflict");
  }
  return {
    ...definedOnly({ checkout, worktreeOf, dir, setup, test }),
    name,
    slug,
    repo,
    ref: ref || pull.baseBranch !== job.delivery.branch?.baseBranch ? `origin/${pull.baseBranch}` : undefined,
    suffixed: branch !== plan.branch,
    revert: {
      commit: pull.mergeCommit,
      head: pull.head,
      base: stored.memory.start ?? stored.memory.base,
      commits: stored.memory.commits,
    },
    // The forge's title is not used, since anyone who can edit it would so write the commit's message.
    message: `Revert "${
      oneLine(titleOf(job), 200)
    }"\n\nThis reverts ${pull.url}, which was merged as ${pull.mergeCommit}.`,
  };
}
