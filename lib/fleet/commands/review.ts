// The commands with which a user acts on finished jobs: `deliver`, `revise` and `reject`.
import { UsageError } from "../../core/errors.ts";
import { DEFAULTS } from "../../core/settings.ts";
import { whyBranchIsHeld } from "../../git/commits.ts";
import { forEachAtOnce } from "../../util/waiting.ts";
import { messageFor } from "../job/commit-message.ts";
import type { FleetContext, FleetServices } from "../context.ts";
import type { FleetCommand } from "./open.ts";
import type { Goal } from "../job/decide.ts";
import type { JobState, PullState } from "../protocol/job.ts";
import type { JobPlan, PullOptions } from "../protocol/plan.ts";
import { FleetRunner } from "../runner.ts";
import { schedule } from "../reconcile.ts";
import type { FleetState } from "../job/fleet.ts";
import { chooseJobs, requireForges, requirePullTokens } from "./checks.ts";

export interface DeliverOptions {
  pr?: PullOptions;
  publish?: string;
}

const isChanged = ({ status }: JobState): boolean => status === "changed";

/** Pushes changed jobs. Its options are not stored, so no later resume delivers more because of it. */
export function deliverCommand(named: string[] | undefined, options: DeliverOptions): FleetCommand {
  return {
    name: "deliver",
    usesForge: Boolean(options.pr),
    async check(services, state) {
      const { plan } = services;
      const jobs = chooseJobs(plan, state, named, isChanged);
      for (const { name } of jobs) {
        const { status } = state.jobs.get(name)!;
        if (status !== "changed") {
          throw new UsageError(`${name} is ${status}, so it has no commit to deliver.`, "conflict");
        }
      }
      const pr = options.pr || plan.pr ? { ...plan.pr, ...options.pr } : undefined;
      if (pr) await requireForges(services, jobs, true);
      const delivery = { push: true, pr, publish: options.publish ?? plan.publish, named: Boolean(named?.length) };
      return { run: (context) => advanceAll(context, jobs, { delivery }) };
    },
  };
}

/** Gives finished jobs another round. Without `named`, it takes every changed job. */
export function reviseCommand(named: string[] | undefined, message: string): FleetCommand {
  return {
    name: "revise",
    async check(services, state) {
      const chosen = chooseJobs(services.plan, state, named, isChanged);
      const refusals = await findRefusals(services, state, chosen, (job, pr) => whyNotRevise(services, state, job, pr));
      const jobs = withoutRefused(services, chosen, refusals, named);
      if (jobs.length) await services.workers.check(true);
      const round = { cause: "revise", message, subject: messageFor(message) } as const;
      return {
        begin: ({ log }) => jobs.forEach(({ name }) => log.recordJob("round.started", { name, ...round })),
        async run(context) {
          const runner = new FleetRunner(context);
          const work = (job: JobPlan, timeoutMs?: number): Promise<void> => {
            if (context.log.job(job).round?.stop) runner.retryRound(job);
            return runner.advance(job, { rounds: true }, timeoutMs);
          };
          await schedule(context, jobs, { work });
        },
      };
    },
  };
}

/** Rejects jobs, so that nothing delivers them. Without `named`, it takes every changed job. */
export function rejectCommand(named: string[] | undefined): FleetCommand {
  return {
    name: "reject",
    async check(services, state) {
      const isUndealt = (job: JobState): unknown => isChanged(job) || job.status === "rejected" && job.commit;
      const chosen = chooseJobs(services.plan, state, named, isUndealt);
      const whyNot = (_: JobPlan, pr?: PullState["state"]): string | undefined =>
        pr === "merged" ? "Its pull request is merged." : undefined;
      const jobs = withoutRefused(services, chosen, await findRefusals(services, state, chosen, whyNot), named);
      return {
        begin: ({ log }) => jobs.forEach(({ name }) => log.recordJob("job.rejected", { name })),
        run: (context) => advanceAll(context, jobs, { discard: true }),
      };
    },
  };
}

async function advanceAll(context: FleetContext, jobs: JobPlan[], goal: Goal): Promise<void> {
  const runner = new FleetRunner(context);
  await forEachAtOnce(jobs, DEFAULTS.concurrency, context.signal, (job) => {
    runner.retry(job, goal);
    return runner.advance(job, goal);
  });
}

async function whyNotRevise(
  { sources }: FleetServices,
  { fleet, jobs }: FleetState,
  job: JobPlan,
  pr: PullState["state"] | undefined,
): Promise<string | undefined> {
  const { status, round, branch, commit, pushed } = jobs.get(job.name)!;
  const resume = `helix fleet resume ${fleet} --job ${job.name}`;
  if (status === "skipped") return "It was skipped.";
  if (status !== "changed" && status !== "unchanged") return `It is ${status}. To go on with it: ${resume}`;
  if (pr && pr !== "open") return `Its pull request is ${pr}.`;
  if (round && (!round.stop || round.result)) return `Its last round is unfinished. To finish it: ${resume}`;
  const git = sources.ifPresent(job);
  return git && commit && !pushed ? await whyBranchIsHeld(git, branch!, commit) : undefined;
}

/** Asks the forge for the state of each job's pull request, and returns why some jobs must be left alone. */
async function findRefusals(
  services: FleetServices,
  state: FleetState,
  jobs: JobPlan[],
  whyNot: (job: JobPlan, pr?: PullState["state"]) => Promise<string | undefined> | string | undefined,
): Promise<Map<JobPlan, string>> {
  const { forges, signal } = services;
  await requirePullTokens(services, state, jobs);
  const refusals = new Map<JobPlan, string>();
  const stateNow = async (pr: PullState): Promise<PullState["state"]> =>
    pr.state === "merged"
      ? pr.state
      : (await (await forges.connect(forges.named(pr.forge))).getPullRequest(pr.repo, pr.number)).state;
  await forEachAtOnce(jobs, DEFAULTS.concurrency, signal, async (job) => {
    const { pr } = state.jobs.get(job.name)!;
    // If the forge is down, the job's own step fails later, with the forge's words.
    const reason = await whyNot(job, pr ? await stateNow(pr).catch(() => pr.state) : undefined);
    if (reason) refusals.set(job, reason);
  });
  return refusals;
}

/** A refusal of a job that the user named stops the command. Other jobs are skipped, with the reason. */
function withoutRefused(
  { watcher }: FleetServices,
  jobs: JobPlan[],
  refusals: Map<JobPlan, string>,
  named: string[] | undefined,
): JobPlan[] {
  for (const [{ name }, reason] of refusals) {
    if (named?.length) throw new UsageError(`${name}: ${reason}`, "conflict");
    watcher.note?.(name, reason);
  }
  return jobs.filter((job) => !refusals.has(job));
}
