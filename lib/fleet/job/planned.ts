// Works out what a fleet's plan asks of each of its jobs.
import { resumeSettings } from "../../core/narrow-settings.ts";
import { definedOnly } from "../../util/objects.ts";
import { DEFAULT_MAX_ROUNDS, pickKeys, STEP_KEYS } from "../../core/fleet-keys.ts";
import type { FleetPlan, JobPlan, OwnOptions, Setup, Steps } from "../protocol/plan.ts";

/** A job's entry in the plan, with all that it takes from the fleet's keys. */
export interface PlannedJob extends Omit<JobPlan, keyof Steps> {
  steps: Steps;
  /** Those of the steps that it does not take from the fleet. */
  ownSteps: Steps;
  branch: string;
  delivery: Pick<FleetPlan, "push" | "pr" | "publish">;
  maxRounds: number;
  /** The digest of its files. */
  files?: string;
}

export function plannedJobs(plan: FleetPlan): PlannedJob[] {
  const jobsIn = Map.groupBy(plan.jobs, repositoryOf);
  return plan.jobs.map((job) => {
    const { push, pr, publish, files, maxRounds = DEFAULT_MAX_ROUNDS, branch: name } = withOptions(plan, job.own);
    // Jobs that share a repository cannot share a branch.
    const { suffixed = jobsIn.get(repositoryOf(job))?.length !== 1 } = job;
    const branch = suffixed ? `${name}-${job.slug}` : name;
    const ownSteps = pickKeys(job, STEP_KEYS);
    const steps = { ...pickKeys(plan, STEP_KEYS), ...ownSteps };
    return { ...job, steps, ownSteps, branch, delivery: { push, pr, publish }, maxRounds, files };
  });
}

/** Returns these options with later ones. Those for pull requests add up, and so do the limits among the settings. */
export function withOptions<Options extends OwnOptions>(options: Options, later: OwnOptions | undefined): Options {
  if (!later) return options;
  const pr = later.pr ? { ...options.pr, ...later.pr } : options.pr;
  return { ...options, ...definedOnly(later), pr, settings: resumeSettings(options.settings, later.settings) };
}

/** Returns the plan as it holds for one job. The job's own options are taken from `plan`, which a server may have narrowed. */
export function planFor(plan: FleetPlan, { name, own }: Pick<JobPlan, "name" | "own">): FleetPlan {
  return withOptions(plan, own && plan.jobs.find((job) => job.name === name)?.own);
}

/** Returns the same text for any two jobs that share their branches. */
export function repositoryOf({ worktreeOf, repo }: Pick<JobPlan, "worktreeOf" | "repo">): string {
  return (worktreeOf ?? repo).replace(/\/?(\.git)?\/?$/, "");
}

/** Returns a `setup` in its long form, whichever way it was written. */
export function setupOf({ setup }: Pick<Steps, "setup">): Setup | undefined {
  return typeof setup === "string" ? { run: setup } : setup;
}
