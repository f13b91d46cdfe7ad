// This folder has a fleet's commands, which the command line and the server share.
// These three take jobs to their first commits: `run`, `resume` and `add`.
import { UsageError } from "../../core/errors.ts";
import type { FleetContext, FleetServices } from "../context.ts";
import type { CommandWork, FleetCommand } from "./open.ts";
import { type BundledFile, digestOf, filesPath, storeBundle } from "../plan/files.ts";
import { jobsNamed, planFleet, revisePlan, stepsOf, usesForge, withMoreJobs } from "../plan/plan.ts";
import type { JobState } from "../protocol/job.ts";
import type { FleetOptions, FleetPlan, JobPlan, NamedRepo } from "../protocol/plan.ts";
import { deliveryOf, hasWorkLeft, Rollout, type RolloutOptions } from "../admit.ts";
import type { FleetState } from "../job/fleet.ts";
import { requireForges, requirePullTokens } from "./checks.ts";

/** What a user gives to `run` or `resume`, besides the repositories. */
export interface FleetInput {
  options: FleetOptions;
  files?: BundledFile[];
  limit?: number;
}

export function runCommand(id: string, input: FleetInput, repos: NamedRepo[]): FleetCommand {
  return {
    name: "run",
    plan: (planner) => planFleet(planner, id, optionsWithFiles(input), repos),
    check: async (services, state) => {
      const work = await rollOut(services, state, services.plan.jobs, { limit: input.limit });
      storeFiles(services, id, input);
      return work;
    },
  };
}

export function resumeCommand(input: FleetInput, named: string[] = []): FleetCommand {
  return {
    name: "resume",
    plan: (_, stored) => revisePlan(stored!.plan, optionsWithFiles(input), named),
    async check(services, state) {
      const { plan } = services;
      const jobs = named.length ? jobsNamed(plan, named) : plan.jobs;
      const oldJobs = new Map(state.plan.jobs.map((job) => [job.name, job]));
      const reopened = jobs.filter((job) =>
        state.jobs.get(job.name)!.status === "skipped" &&
        stepsOf(plan, job).when !== stepsOf(state.plan, oldJobs.get(job.name)!).when
      );
      const options = { named: named.length > 0, limit: input.limit };
      const { run } = await rollOut(services, state, jobs, options, reopened);
      storeFiles(services, state.fleet, input);
      warnOfStoredFlags(services, state, input.options, jobs);
      const begin = ({ log }: FleetContext): void =>
        reopened.forEach(({ name }) => log.recordJob("job.reopened", { name }));
      return { begin, run };
    },
  };
}

/** Without `repos`, it looks again at those that the fleet was started with. */
export function addCommand(repos: NamedRepo[] | undefined, limit?: number): FleetCommand {
  return {
    name: "add",
    plan(planner, stored) {
      const { plan } = stored!;
      if (repos ?? plan.repos) return withMoreJobs(planner, plan, repos ?? plan.repos!);
      throw new UsageError("This fleet has not stored how its repositories were named. Give --repo or --repos-from.");
    },
    check(services, state) {
      const added = services.plan.jobs.filter(({ name }) => !state.jobs.has(name));
      if (!added.length) services.watcher.warn?.("The fleet has all of these jobs already.");
      return rollOut(services, state, added, { limit });
    },
  };
}

async function rollOut(
  services: FleetServices,
  state: FleetState,
  jobs: JobPlan[],
  options: RolloutOptions,
  reopened: JobPlan[] = [],
): Promise<CommandWork> {
  const { plan } = services;
  const stateOf = ({ name }: JobPlan): JobState | undefined => state.jobs.get(name);
  const open = [...jobs.filter((job) => !stateOf(job) || hasWorkLeft(stateOf(job)!, options.named)), ...reopened];
  // Delivering what is finished needs neither a model nor the queue.
  if (open.length) await services.workers.check(open.some((job) => stepsOf(plan, job).task));

  const wantsPulls = Boolean(deliveryOf(plan).pr);
  const undelivered = jobs.filter((job) => wantsPulls && stateOf(job)?.status === "changed" && !stateOf(job)!.pr);
  if (usesForge(plan)) await requireForges(services, [...open, ...undelivered], wantsPulls);
  await requirePullTokens(services, state, open.filter(stateOf));
  return { run: (context) => new Rollout(context, options).run(jobs) };
}

function optionsWithFiles({ options, files }: FleetInput): FleetOptions {
  return files?.length ? { ...options, files: digestOf(files) } : options;
}

/** This comes before the plan is stored, so that no plan names files which are missing. */
function storeFiles({ runtime }: FleetServices, fleet: string, { files }: FleetInput): void {
  if (files?.length) storeBundle(filesPath(runtime.host, fleet, digestOf(files)), files);
}

/** A resume's flags are stored for the whole fleet, and change nothing that is finished. Both surprise people. */
function warnOfStoredFlags(services: FleetServices, state: FleetState, changes: FleetOptions, jobs: JobPlan[]): void {
  const { plan, watcher } = services;
  const { fleet } = state;
  const isNew = (key: keyof FleetOptions & keyof FleetPlan): boolean =>
    Boolean(changes[key]) && !Bun.deepEquals(changes[key], state.plan[key]);
  const delivering = (["pr", "push", "publish"] as const).find(isNew);
  if (delivering && jobs.length < plan.jobs.length) {
    watcher.warn?.(
      `--${delivering} is stored for the whole fleet, so the next resume delivers every job. ` +
        `To deliver only some: helix fleet deliver ${fleet} --job NAME`,
    );
  }
  const step = (["task", "verify", "script"] as const).find(isNew);
  const isDone = ({ name }: JobPlan): boolean => ["changed", "unchanged"].includes(state.jobs.get(name)!.status);
  if (step && jobs.some(isDone)) {
    watcher.warn?.(`--${step} changes no finished job. For that: helix fleet revise ${fleet} --job NAME "message"`);
  }
}
