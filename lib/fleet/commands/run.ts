// The commands that take jobs to their first commits: `run`, `resume` and `add`.
import { UsageError } from "../../core/errors.ts";
import { rolloutRules } from "../admit.ts";
import type { FleetServices } from "../context.ts";
import { willWork } from "../job/decide.ts";
import type { Goal } from "../job/decision.ts";
import { changeOf, isInFirstRound, type Job, pullOf, wantedDelivery } from "../job/job.ts";
import { type BundledFile, digestOf, filesPath, storeBundle } from "../plan/files.ts";
import { planFleet, revisePlan, usesForge, withMoreJobs } from "../plan/plan.ts";
import type { JobEvent } from "../protocol/events.ts";
import type { FleetOptions, NamedRepo } from "../protocol/plan.ts";
import { chooseJobs, requireForges, requirePullTokens } from "./checks.ts";
import {
  DELIVERY_ACTIONS,
  type FleetCommand,
  type Preview,
  retryDelivery,
  ROUND_ACTIONS,
  withWishes,
} from "./command.ts";

const DELIVERY_KEYS = ["pr", "push", "publish"] as const;

export const ROLLOUT_GOAL: Goal = {
  actions: [
    ...ROUND_ACTIONS,
    ...DELIVERY_ACTIONS,
    "markPublishUnknown",
    "dropRound",
    "leaveQueue",
    "askPerson",
    "discard",
  ],
  retriesFailures: true,
};

/** What a user gives to `run` or `resume`, besides the repositories. */
export interface FleetInput {
  options: FleetOptions;
  files?: BundledFile[];
  limit?: number;
}

export function runCommand(
  id: string,
  input: FleetInput,
  repos: NamedRepo[],
): Required<Pick<FleetCommand, "create">> & FleetCommand {
  return {
    name: "run",
    goal: ROLLOUT_GOAL,
    isWhole: true,
    create: (planner) => planFleet(planner, id, optionsWithFiles(input), repos),
    choose: ({ after }) => [...after.jobs.values()],
    async check(services, jobs) {
      await checkRollout(services, jobs, ROLLOUT_GOAL);
      storeFiles(services, id, input);
      return jobs;
    },
    rules: (context) => rolloutRules(context, false, input.limit),
  };
}

export function resumeCommand(input: FleetInput, named: string[] = []): FleetCommand {
  const requestedByName = named.length > 0;
  const goal: Goal = requestedByName
    ? { ...ROLLOUT_GOAL, actions: [...ROLLOUT_GOAL.actions, "restart"], requestedByName }
    : ROLLOUT_GOAL;
  const command: FleetCommand = {
    name: "resume",
    goal,
    isWhole: true,
    revise: (stored) => revisePlan(stored, optionsWithFiles(input), named),
    choose: ({ after }) => chooseJobs(after, named),
    wishesFor: (job, { before }) => resumeWishes(job, before.jobs.get(job.name), input.options),
    async check(services, jobs, preview) {
      await checkRollout(services, jobs.map((job) => withWishes(command, job, preview)), goal);
      storeFiles(services, preview.after.fleet, input);
      warnOfFinishedJobs(services, preview, input.options, jobs);
      return jobs;
    },
    rules: (context) => rolloutRules(context, requestedByName, input.limit),
  };
  return command;
}

/** Without `repos`, it looks again at those that the fleet was started with. */
export function addCommand(repos: NamedRepo[] | undefined, limit?: number): FleetCommand {
  return {
    name: "add",
    goal: ROLLOUT_GOAL,
    revise(stored, planner) {
      const named = repos ?? stored.repos;
      if (named) return withMoreJobs(planner, stored, named);
      throw new UsageError("This fleet has not stored how its repositories were named. Give --repo or --repos-from.");
    },
    choose: ({ before, after }) => [...after.jobs.values()].filter(({ name }) => !before.jobs.has(name)),
    async check(services, jobs) {
      if (!jobs.length) services.watcher.warn?.("The fleet has all of these jobs already.");
      await checkRollout(services, jobs, ROLLOUT_GOAL);
      return jobs;
    },
    rules: (context) => rolloutRules(context, false, limit),
  };
}

function resumeWishes(job: Job, before: Job | undefined, changes: FleetOptions): JobEvent[] {
  const { name } = job;
  const hasNewWhen = job.plan.steps.when !== before?.plan.steps.when;
  if (job.work.is === "skipped" && hasNewWhen) return [{ type: "job.reopened", data: { name } }];
  // A resume's flags replace the stored ones, those that `deliver` had for this job included.
  const replacesWish = job.want.is === "delivered" && DELIVERY_KEYS.some((key) => changes[key] !== undefined);
  const withdrawn: JobEvent[] = replacesWish ? [{ type: "delivery.requested", data: { name, options: null } }] : [];
  return [...withdrawn, ...retryDelivery(job)];
}

export async function checkRollout(services: FleetServices, jobs: Job[], goal: Goal): Promise<void> {
  const open = jobs.filter((job) => willWork(job, goal));
  // Delivering what is finished needs neither a model nor the queue.
  if (open.length) await services.workers.check(open);

  const unopened = jobs.filter((job) => wantedDelivery(job).pr && changeOf(job) && !pullOf(job));
  const opensPulls = jobs.some(({ plan: { delivery } }) => delivery.push && delivery.pr);
  await requireForges(services, [...usesForge(services.plan) ? open : [], ...unopened], opensPulls);
  await requirePullTokens(services, open);
}

export function optionsWithFiles({ options, files }: FleetInput): FleetOptions {
  return files?.length ? { ...options, files: digestOf(files) } : options;
}

/** This comes before the plan is stored, so that no plan names files which are missing. */
export function storeFiles({ runtime }: FleetServices, fleet: string, { files }: Pick<FleetInput, "files">): void {
  if (files?.length) storeBundle(filesPath(runtime.host, fleet, digestOf(files)), files);
}

/** A resume's flags change nothing that is finished, which surprises people. */
function warnOfFinishedJobs({ watcher }: FleetServices, { before }: Preview, changes: FleetOptions, jobs: Job[]): void {
  const { fleet, plan } = before;
  const isNew = (key: keyof FleetOptions): boolean => Boolean(changes[key]) && !Bun.deepEquals(changes[key], plan[key]);
  const step = (["task", "test", "verify", "judge", "script"] as const).find(isNew);
  if (step && jobs.some((job) => !isInFirstRound(job) && job.summary.by)) {
    watcher.warn?.(`--${step} changes no finished job. For that: helix fleet revise ${fleet} --job NAME "message"`);
  }
}
