// The rules that hold jobs back from being taken up: `canary`, `learn` and `--limit`.
import { Stop } from "../core/errors.ts";
import { plural } from "../util/text.ts";
import { exampleIn, learnScript } from "./actions/learn.ts";
import type { FleetContext } from "./context.ts";
import { changeOf, isInFirstRound, type Job, statusOf } from "./job/job.ts";

export interface Rule {
  /** Whether it also holds back a job that only has a commit to deliver. */
  holdsDeliveries?: boolean;
  /** Returns how many more jobs it admits, counting those that are under way. */
  room(): number;
  /** Is told of a job that has nothing more to do. `didWork` is false if it was skipped or adopted, or only delivered. */
  count(job: Job, didWork: boolean): void;
  /** Is told of a job that is to be taken up again, through no fault of its own. */
  forget(name: string): void;
  /** Is called when it has no room, and no job is under way. It returns true if it has made some. */
  whenFull(left: number): Promise<boolean> | boolean;
}

/** Returns the rules of a command that starts jobs. Those that the user named wait for no canary or script. */
export function rolloutRules(context: FleetContext, requestedByName: boolean, limit?: number): Rule[] {
  const { canary, learn } = requestedByName ? {} as Partial<FleetContext["plan"]> : context.plan;
  return [
    ...canary ? [canaryRule(context, canary)] : [],
    // It comes before the limit, so that a pilot ends with the script for the user to read.
    ...learn ? [learningRule(context, learn)] : [],
    ...limit ? [limitRule(context, limit)] : [],
  ];
}

function canaryRule({ log }: FleetContext, wanted: number): Rule {
  const passed = new Set<string>();
  const failed = new Set<string>();
  return {
    holdsDeliveries: true,
    room() {
      if (passed.size >= wanted) return Infinity;
      return failed.size ? 0 : wanted - passed.size;
    },
    count(job) {
      const hasFailed = isInFirstRound(job) ? job.work.is === "stopped" : changeOf(job)?.error;
      if (hasFailed) failed.add(job.name);
      else if (["changed", "unchanged"].includes(statusOf(job))) passed.add(job.name);
    },
    forget: (name) => failed.delete(name),
    whenFull() {
      const [name] = failed;
      log.announceWait("canary", `The canary ${name} did not pass, so the rest wait. --canary 0 lets them go.`);
      return false;
    },
  };
}

function learningRule(context: FleetContext, wanted: number): Rule {
  const examples = new Set<string>();
  return {
    room: () => context.log.state.learning.script === undefined ? wanted - examples.size : Infinity,
    count: (job) => exampleIn(context, job) && examples.add(job.name),
    forget: (name) => examples.delete(name),
    whenFull: () => learnScript(context).then(() => true),
  };
}

function limitRule({ log }: FleetContext, limit: number): Rule {
  const taken = new Set<string>();
  return {
    room: () => limit - taken.size,
    count: (job, didWork) => didWork && taken.add(job.name),
    forget: (name) => taken.delete(name),
    whenFull(left) {
      const message = `It took up the ${plural(limit, "job")} that --limit allows, and left ${left}.`;
      log.record("fleet.waiting", { waiting: { reason: "limit", message } });
      throw new Stop("limit", "max_jobs", message);
    },
  };
}
