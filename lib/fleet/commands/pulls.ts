// The commands that follow pull requests: `sync`, `merge`, and the refresh of `status`.
import { asStop } from "../../core/errors.ts";
import { DEFAULTS } from "../../core/settings.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import { attempt } from "../../util/errors.ts";
import { forEachAtOnce } from "../../util/waiting.ts";
import { type FleetCommand, type OpenOptions, servicesFor } from "./open.ts";
import { FleetLog, readFleet } from "../log.ts";
import type { JobState, PullState } from "../protocol/job.ts";
import type { JobPlan } from "../protocol/plan.ts";
import type { Report } from "../protocol/report.ts";
import { ForgeAccess } from "../repos/forges.ts";
import { type MergeOptions, mergePull } from "../actions/merge.ts";
import { observe } from "../pulls/read.ts";
import { PullRequests } from "../pulls/job-pull.ts";
import { Sync } from "../pulls/sync.ts";
import { reportOf } from "../report/report.ts";
import { deliveryOf } from "../admit.ts";
import { chooseJobs, requireForges, requirePullTokens } from "./checks.ts";

/** A closed pull request is read too, since a person may have opened it again. A merged one never changes. */
const isFollowed = ({ status, pr }: JobState): boolean => status === "changed" && Boolean(pr) && pr!.state !== "merged";

/** With `merge`, it also merges those that are ready. */
export function syncCommand(named: string[] | undefined, merge?: MergeOptions): FleetCommand {
  return {
    name: "sync",
    async check(services, state) {
      const { plan, watcher } = services;
      const jobs = chooseJobs(plan, state, named, ({ status }) => status === "changed")
        .filter(({ name }) => state.jobs.get(name)!.status === "changed");
      const missing = deliveryOf(plan).pr ? jobs.filter(({ name }) => !state.jobs.get(name)!.pr) : [];
      await requirePullTokens(services, state, jobs);
      await requireForges(services, missing, false);
      if (!missing.length && !jobs.some(({ name }) => state.jobs.get(name)!.pr)) {
        watcher.warn?.(`There is no pull request. To open them: helix fleet deliver ${state.fleet} --pr`);
      }
      return { run: (context) => new Sync(context, merge).run(jobs) };
    },
  };
}

export function mergeCommand(named: string[] | undefined, options: MergeOptions): FleetCommand {
  return {
    name: "merge",
    async check(services, state) {
      const jobs = chooseJobs(services.plan, state, named, (job) => isFollowed(job) && job.pr!.state === "open");
      await requirePullTokens(services, state, jobs);
      return {
        async run(context) {
          const { log, problems, watcher, signal } = context;
          const pulls = new PullRequests(context);
          const merge = async (job: JobPlan): Promise<void> => {
            const { pr, status } = log.job(job);
            const seen = pr && status === "changed" && await pulls.read(job, true);
            if (seen && seen.pr.state === "merged") return;
            const reason = seen ? await mergePull(context, pulls, job, seen, options) : "It has no open pull request.";
            if (reason || options.dryRun) watcher.note?.(job.name, reason ?? "It is ready, and would be merged.");
            if (!reason || !named?.length) return;
            problems.set(job.name, { status: "failed", error: { code: "not_merged", message: reason } });
          };
          await forEachAtOnce(jobs, DEFAULTS.concurrency, signal, (job) => pulls.guarded(job, () => merge(job)));
        },
      };
    },
  };
}

/**
 * Returns a report with each pull request as the forge has it now. The fleet is not held meanwhile, so this works
 * beside any other command, and what it read is stored only if none is at work.
 */
export async function refreshFleet(runtime: Runtime, id: string, options: OpenOptions): Promise<Report> {
  const stored = readFleet(runtime.host, id);
  const { state, state: { plan } } = stored;
  const forges = new ForgeAccess(runtime, options.signal);
  forges.onWait = options.watcher?.warn;
  const services = servicesFor(runtime, state, plan, forges, options);
  const jobs = chooseJobs(plan, state, undefined, isFollowed);
  await requirePullTokens(services, state, jobs);
  const replaced = new Map<string, PullState>();
  await forEachAtOnce(jobs, DEFAULTS.concurrency, options.signal, async (planned) => {
    const job = state.jobs.get(planned.name)!;
    const known = job.pr!;
    job.pr = await observe(services, planned, known).then(({ pr }) => pr, (error) => {
      const { code, message } = asStop(error);
      return { ...known, error: { code, message: runtime.secrets.redact(message) } };
    });
    if (!Bun.deepEquals(job.pr, known)) replaced.set(planned.name, known);
  });
  options.signal.throwIfAborted();

  const log = replaced.size ? attempt(() => FleetLog.open(runtime, id)) : undefined;
  try {
    for (const [name, known] of log ? replaced : []) {
      const isAsRead = Bun.deepEquals(log!.job({ name }).pr, known);
      if (isAsRead) log!.recordJob("pull.updated", { name, pr: state.jobs.get(name)!.pr! });
    }
  } finally {
    log?.close();
  }
  return reportOf(stored);
}
