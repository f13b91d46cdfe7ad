// The commands that follow pull requests: `sync`, `merge`, and the refresh of `status`.
import { isTemporary } from "../../core/error-codes.ts";
import { asStop, Stop } from "../../core/errors.ts";
import { DEFAULTS } from "../../core/settings.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import { attempt } from "../../util/errors.ts";
import { forEachAtOnce } from "../../util/waiting.ts";
import { rolloutRules } from "../admit.ts";
import type { FleetContext } from "../context.ts";
import { applyToJob } from "../job/apply.ts";
import type { ActionName, MergeOptions } from "../job/decision.ts";
import type { FleetState } from "../job/fleet.ts";
import { changeOf, isRejected, type Job, pullOf, wantedDelivery } from "../job/job.ts";
import { hasLanded, healthOf, paceOf } from "../job/pace.ts";
import { FleetLog, readFleet } from "../log.ts";
import type { PullState } from "../protocol/job.ts";
import type { Report } from "../protocol/report.ts";
import { readPull } from "../pulls/read.ts";
import { reportOf } from "../report/report.ts";
import { ForgeAccess } from "../repos/forges.ts";
import { chooseJobs, requireForges, requirePullTokens } from "./checks.ts";
import { DELIVERY_ACTIONS, type FleetCommand, retryDelivery, ROUND_ACTIONS } from "./command.ts";
import { type OpenOptions, servicesFor } from "./open.ts";

const MENDING_ACTIONS: ActionName[] = [
  "observe",
  "dropRound",
  "rerunChecks",
  "startRound",
  "askPerson",
  "answerPushed",
];

const HEALTH_ACTIONS: ActionName[] = ["checkMerge", "runHealth", "tellHealth", "leaveQueue"];

/** Returns the jobs that a sync follows: those that wait to start, and those that have or should have a pull request. */
export function followedJobs(fleet: FleetState, named: string[] | undefined): Job[] {
  const hasWaited = (job: Job): unknown => job.summary.hasWaited && !isRejected(job) && !job.plan.unlisted;
  const isFollowed = (job: Job): unknown => hasWaited(job) || changeOf(job) && (pullOf(job) || wantedDelivery(job).pr);
  return withMerges(fleet, chooseJobs(fleet, named).filter(isFollowed));
}

function requireNoHalt({ log }: FleetContext): void {
  const { halted, mergeWait } = paceOf(log.state);
  if (halted) {
    throw new Stop("failed", "halted", `${mergeWait.message} To go on: helix fleet merge ${log.id} --continue`);
  }
}

/** Adds the jobs that have merged, whichever were named, since their health decides whether any other may. */
function withMerges(fleet: FleetState, jobs: Job[]): Job[] {
  return [...new Set([...jobs, ...fleet.jobs.values().filter(hasLanded)])];
}

/** With `merge`, it also merges those that are ready. */
export function syncCommand(named: string[] | undefined, merge?: MergeOptions): FleetCommand {
  return {
    name: "sync",
    goal: {
      actions: [
        ...MENDING_ACTIONS,
        ...HEALTH_ACTIONS,
        ...ROUND_ACTIONS,
        ...DELIVERY_ACTIONS,
        ...merge ? ["merge" as const] : [],
      ],
      merge,
    },
    conclude: merge && requireNoHalt,
    choose: ({ after }) => followedJobs(after, named),
    // They are for the jobs that it starts, and hold back no pull request.
    rules: (context) =>
      context.log.state.jobs.values().some(({ work }) => work.is === "waiting")
        ? rolloutRules(context, Boolean(named?.length)).map((rule) => ({ ...rule, holdsDeliveries: false }))
        : [],
    // A forge that was down when the job was delivered costs only that step, so it is taken again here.
    wishesFor: (job) => job.delivery.error && isTemporary(job.delivery.error) ? retryDelivery(job) : [],
    async check(services, jobs, { after: { fleet } }) {
      await requirePullTokens(services, jobs);
      await requireForges(services, jobs.filter((job) => !pullOf(job) && wantedDelivery(job).pr), false);
      if (!jobs.length) {
        services.watcher.warn?.(`There is no pull request. To open them: helix fleet deliver ${fleet} --pr`);
      }
      return jobs;
    },
    onWait: ({ watcher }, { name }, wait) => merge && wait && watcher.note?.(name, wait.message),
  };
}

interface MergeExtras {
  dryRun?: boolean;
  /** Ends a halt. */
  goesOn?: boolean;
}

export function mergeCommand(
  named: string[] | undefined,
  merge: MergeOptions,
  { dryRun, goesOn }: MergeExtras = {},
): FleetCommand {
  return {
    name: "merge",
    goal: {
      actions: dryRun ? ["observe"] : ["observe", "dropRound", "merge", ...HEALTH_ACTIONS],
      merge,
      readsFully: true,
    },
    conclude: dryRun ? undefined : requireNoHalt,
    choose: ({ after }) =>
      withMerges(after, chooseJobs(after, named, (job) => changeOf(job) && pullOf(job)?.state === "open")),
    wishesFor(job) {
      const health = healthOf(job);
      if (!goesOn || health?.state !== "unhealthy") return [];
      return [{
        type: "merge.checked",
        data: { name: job.name, health: { ...health, state: "continued", isTold: false } },
      }];
    },
    check: (services, jobs) => requirePullTokens(services, jobs).then(() => jobs),
    onWait({ watcher, failures, pace }, job, wait) {
      const { name } = job;
      const state = changeOf(job) && pullOf(job)?.state;
      if (state === "merged") return;
      if (dryRun && wait?.reason === "ready" && pace.mergeRoom-- > 0) {
        return watcher.note?.(name, "It is ready, and would be merged.");
      }
      const message = state === "open" && wait ? wait.message : "It has no open pull request.";
      watcher.note?.(name, message);
      if (named?.includes(name)) failures.set(name, { status: "failed", error: { code: "not_merged", message } });
    },
  };
}

/**
 * Returns a report with each pull request as the forge has it now. The fleet is not held meanwhile, so this works
 * beside any other command, and what it read is stored only if none is at work.
 */
export async function refreshFleet(runtime: Runtime, id: string, options: OpenOptions): Promise<Report> {
  const stored = readFleet(runtime.host, id);
  const { state } = stored;
  const forges = new ForgeAccess(runtime, options.signal);
  forges.onWait = options.watcher?.warn;
  const services = servicesFor(runtime, state, state.plan, forges, options);
  const jobs = followedJobs(state, undefined).filter((job) => pullOf(job)?.state !== "merged");
  await requirePullTokens(services, jobs);
  await forges.prefetch(jobs.flatMap((job) => pullOf(job) ?? []));
  const changes: { name: string; known: PullState; pr: PullState }[] = [];
  await forEachAtOnce(jobs, DEFAULTS.concurrency, options.signal, async (job) => {
    const { name } = job;
    const known = pullOf(job);
    if (!known) return;
    const pr = await readPull(services, job, known).then(({ pr }) => pr, (error) => {
      const { code, message } = asStop(error);
      return { ...known, error: { code, message: runtime.secrets.redact(message) } };
    });
    state.jobs.set(name, applyToJob(job, { type: "pull.updated", data: { name, pr } }));
    if (!Bun.deepEquals(pr, known)) changes.push({ name, known, pr });
  });
  options.signal.throwIfAborted();

  const log = changes.length ? attempt(() => FleetLog.open(runtime, id)) : undefined;
  try {
    for (const { name, known, pr } of changes) {
      if (log && Bun.deepEquals(pullOf(log.job(name)), known)) log.record("pull.updated", { name, pr });
    }
  } finally {
    log?.close();
  }
  return reportOf(stored);
}
