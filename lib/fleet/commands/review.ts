// The commands with which a user acts on finished jobs: `deliver`, `revise` and `reject`.
import { UsageError } from "../../core/errors.ts";
import { DEFAULTS } from "../../core/settings.ts";
import { whyBranchIsHeld } from "../../git/commits.ts";
import { forEachAtOnce } from "../../util/waiting.ts";
import type { FleetServices } from "../context.ts";
import { messageFor } from "../job/commit-message.ts";
import { isHeld } from "../job/decide.ts";
import { changeOf, type Job, pullOf, roundOf, statusOf } from "../job/job.ts";
import { isReviewed } from "../job/review.ts";
import type { DeliveryOptions, PullState } from "../protocol/job.ts";
import { findPull } from "../pulls/own.ts";
import { chooseJobs, requireForges, requirePullTokens } from "./checks.ts";
import { DELIVERY_ACTIONS, type FleetCommand, retryDelivery } from "./command.ts";

/** Pushes changed jobs. The wish is stored with those jobs alone, so no later resume delivers more because of it. */
export function deliverCommand(
  named: string[] | undefined,
  options: DeliveryOptions,
  onlyReviewed = false,
): FleetCommand {
  return {
    name: "deliver",
    goal: { actions: ["finish", ...DELIVERY_ACTIONS, "markPublishUnknown"], requestedByName: Boolean(named?.length) },
    usesForge: Boolean(options.pr),
    choose: ({ after }) => chooseJobs(after, named, changeOf).filter((job) => !onlyReviewed || isReviewed(job)),
    wishesFor(job) {
      const isAsked = Bun.deepEquals(job.want, { is: "delivered", options });
      if (isHeld(job)) return [];
      return [
        ...isAsked ? [] : [{ type: "delivery.requested", data: { name: job.name, options } } as const],
        ...retryDelivery(job),
      ];
    },
    async check(services, jobs) {
      if (onlyReviewed && !jobs.length) services.watcher.warn?.("No job is marked as reviewed, so none is delivered.");
      const other = jobs.find((job) => !changeOf(job));
      if (other) {
        throw new UsageError(`${other.name} is ${statusOf(other)}, so it has no commit to deliver.`, "conflict");
      }
      if (options.pr || services.plan.pr) await requireForges(services, jobs, true);
      return jobs;
    },
    onWait({ watcher, failures }, job, wait) {
      if (!wait || !isHeld(job)) return;
      const message = `It is not delivered, since it is to be revised. ${wait.message}`;
      watcher.note?.(job.name, message);
      failures.set(job.name, { status: "failed", error: { code: "not_delivered", message } });
    },
  };
}

/** Gives finished jobs another round. Without `named`, it takes every changed job. */
export function reviseCommand(named: string[] | undefined, message: string): FleetCommand {
  const request = { cause: "revise", message, subject: messageFor(message) } as const;
  return {
    name: "revise",
    goal: { actions: ["retryRound", "work", "finish", "askPerson", "leaveQueue"] },
    choose: ({ after }) => chooseJobs(after, named, changeOf),
    wishesFor: ({ name }) => [{ type: "round.started", data: { name, ...request } }],
    async check(services, chosen, { after: { fleet } }) {
      const jobs = await withoutRefused(
        services,
        chosen,
        named,
        (job, pull) => whyNotRevise(fleet, job, pull) ?? whyBranchIsInUse(services, job),
      );
      if (jobs.length) await services.workers.check(jobs, true);
      return jobs;
    },
  };
}

/** Rejects jobs, so that nothing delivers them. Without `named`, it takes every changed job. */
export function rejectCommand(named: string[] | undefined, reason?: string): FleetCommand {
  return {
    name: "reject",
    goal: { actions: ["discard"] },
    choose: ({ after }) => chooseJobs(after, named, (job) => changeOf(job) ?? job.want.is === "rejected"),
    wishesFor: (
      { name, want },
    ) => [{
      type: "job.rejected",
      data: { name, reason: reason ?? (want.is === "rejected" ? want.reason : undefined) },
    }],
    check: (services, jobs) =>
      withoutRefused(services, jobs, named, (_, pull) => pull === "merged" ? "Its pull request is merged." : undefined),
  };
}

export function whyNotRevise(fleet: string, job: Job, pull: PullState["state"] | undefined): string | undefined {
  const { work } = job;
  const status = statusOf(job);
  const resume = `helix fleet resume ${fleet} --job ${job.name}`;
  if (status === "skipped") return "It was skipped.";
  if (status !== "changed" && status !== "unchanged") return `It is ${status}. To go on with it: ${resume}`;
  if (pull && pull !== "open") return `Its pull request is ${pull}.`;
  if (work.is === "open" || roundOf(job)?.result) return `Its last round is unfinished. To finish it: ${resume}`;
}

async function whyBranchIsInUse({ sources }: FleetServices, { plan, delivery }: Job): Promise<string | undefined> {
  const git = sources.ifPresent(plan);
  return git && delivery.is === "local" ? await whyBranchIsHeld(git, delivery.branch.name, delivery.commit) : undefined;
}

/**
 * Asks the forge for the state of each job's pull request, and leaves out the jobs that `whyNot` refuses, with the
 * reason. A refusal of a job that the user named stops the command.
 */
async function withoutRefused(
  services: FleetServices,
  jobs: Job[],
  named: string[] | undefined,
  whyNot: (job: Job, pull?: PullState["state"]) => Promise<string | undefined> | string | undefined,
): Promise<Job[]> {
  const { watcher, signal } = services;
  await requirePullTokens(services, jobs);
  const stateNow = async (job: Job, known: PullState): Promise<PullState["state"]> => {
    if (known.state === "merged") return known.state;
    const { pull, isOwn } = await findPull(services, job, known);
    return isOwn ? pull.state : known.state;
  };
  const refused = new Set<Job>();
  await forEachAtOnce(jobs, DEFAULTS.concurrency, signal, async (job) => {
    const pull = pullOf(job);
    // If the forge is down, the job's own step fails later, with the forge's words.
    const reason = await whyNot(job, pull && await stateNow(job, pull).catch(() => pull.state));
    if (!reason) return;
    if (named?.length) throw new UsageError(`${job.name}: ${reason}`, "conflict");
    watcher.note?.(job.name, reason);
    refused.add(job);
  });
  return jobs.filter((job) => !refused.has(job));
}
