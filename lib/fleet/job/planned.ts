// Works out what a fleet's plan asks of each of its jobs.
import { DEFAULT_MAX_ROUNDS, pickKeys, STEP_KEYS } from "../protocol/keys.ts";
import type { FleetPlan, JobPlan, Setup, Steps } from "../protocol/plan.ts";

/** A job's entry in the plan, with all that it takes from the fleet's keys. */
export interface PlannedJob extends Omit<JobPlan, keyof Steps> {
  steps: Steps;
  branch: string;
  delivery: Pick<FleetPlan, "push" | "pr" | "publish">;
  maxRounds: number;
}

export function plannedJobs(plan: FleetPlan): PlannedJob[] {
  const { push, pr, publish, maxRounds = DEFAULT_MAX_ROUNDS } = plan;
  const jobsIn = Map.groupBy(plan.jobs, repositoryOf);
  return plan.jobs.map((job) => {
    // Jobs that share a repository cannot share a branch.
    const { suffixed = jobsIn.get(repositoryOf(job))?.length !== 1 } = job;
    const branch = suffixed ? `${plan.branch}-${job.slug}` : plan.branch;
    const steps = { ...pickKeys(plan, STEP_KEYS), ...pickKeys(job, STEP_KEYS) };
    return { ...job, steps, branch, delivery: { push, pr, publish }, maxRounds };
  });
}

/** Returns the same text for any two jobs that share their branches. */
export function repositoryOf({ worktreeOf, repo }: Pick<JobPlan, "worktreeOf" | "repo">): string {
  return (worktreeOf ?? repo).replace(/\/?(\.git)?\/?$/, "");
}

/** Returns a `setup` in its long form, whichever way it was written. */
export function setupOf({ setup }: Pick<Steps, "setup">): Setup | undefined {
  return typeof setup === "string" ? { run: setup } : setup;
}
