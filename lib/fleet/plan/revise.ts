// Applies a resume's flags to a stored plan: to the whole fleet, or to the jobs that it names.
import { union } from "../../core/narrow-rules.ts";
import { mergeJudges } from "../../core/proof.ts";
import { definedOnly } from "../../util/objects.ts";
import { withOptions } from "../job/planned.ts";
import { pickKeys, STEP_KEYS } from "../../core/fleet-keys.ts";
import {
  type FleetOptions,
  type FleetPlan,
  type JobPlan,
  type OwnOptions,
  ownOptionsSchema,
  type Steps,
} from "../protocol/plan.ts";

export function withChanges(plan: FleetPlan, changes: FleetOptions, named: string[]): FleetPlan {
  const steps = pickKeys(changes, STEP_KEYS);
  const { own, shared } = split(changes);
  const merge = changes.merge ? { ...plan.merge, ...changes.merge } : plan.merge;
  const fleet = { ...withOptions(plan, shared), merge };
  if (named.length) {
    const revise = (job: JobPlan): JobPlan => ({
      ...job,
      ...stepsAfter({ ...plan, ...job }, steps),
      own: own ? withOptions(job.own ?? { settings: {} }, own) : job.own,
    });
    return { ...fleet, jobs: plan.jobs.map((job) => named.includes(job.name) ? revise(job) : job) };
  }
  // A job keeps its own steps. What an earlier resume gave it alone gives way to what is given to all.
  const jobs = plan.jobs.map((job) => ({
    ...job,
    ...job.accept && stepsAfter(job, { accept: steps.accept }),
    ...job.own && { own: withOptions(job.own, own) },
  }));
  return { ...withOptions(fleet, own), ...stepsAfter(plan, steps), jobs };
}

/** Sorts the options, apart from the steps, into those that a job can have for itself, and those that are the fleet's. */
function split(
  { settings: { maxCost, maxTokens, ...settings }, ...options }: FleetOptions,
): { own?: OwnOptions; shared: OwnOptions } {
  const entries = Object.entries(definedOnly(options)).filter(([key]) => !Object.hasOwn(STEP_KEYS, key));
  const { own = [], shared = [] } = Object.groupBy(
    entries,
    ([key]) => key in ownOptionsSchema.shape ? "own" : "shared",
  );
  const hasOwn = own.length > 0 || Object.keys(definedOnly(settings)).length > 0;
  return {
    own: hasOwn ? { ...Object.fromEntries(own), settings } : undefined,
    shared: { ...Object.fromEntries(shared), settings: { maxCost, maxTokens } },
  };
}

/** Returns the steps that are to be replaced. `accept` adds to what is there, and so do a judge's parts. */
function stepsAfter(before: Steps, { accept, judge, ...steps }: Steps): Steps {
  return definedOnly({
    ...steps,
    accept: accept && union(before.accept, accept),
    judge: judge && mergeJudges(before.judge, judge),
  });
}
