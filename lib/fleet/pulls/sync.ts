// Makes one pass over a fleet's open pull requests: reads each, gives it a round if it needs one, and may merge it.
import { DEFAULTS } from "../../core/settings.ts";
import { forEachAtOnce } from "../../util/waiting.ts";
import type { FleetContext } from "../context.ts";
import { isTemporary } from "../next-action.ts";
import { stepsOf } from "../plan/plan.ts";
import type { RoundRequest } from "../protocol/job.ts";
import type { JobPlan } from "../protocol/plan.ts";
import { deliveryOf } from "../rollout.ts";
import { FleetRunner } from "../runner.ts";
import { schedule } from "../scheduler.ts";
import { type MergeOptions, mergePull } from "./merge.ts";
import { nextStep, obstacleTo, type SyncStep } from "./next-step.ts";
import { type Observation, observe } from "./observe.ts";
import { describeFailures, describeRequests } from "./text.ts";

export const DEFAULT_MAX_ROUNDS = 3;
const MAX_FAILURES_TOLD = 10;

export class Sync {
  readonly #runner: FleetRunner;

  /** With `merge`, those that are ready are merged. */
  constructor(private readonly context: FleetContext, private readonly merge?: MergeOptions) {
    this.#runner = new FleetRunner(context);
  }

  async run(jobs: JobPlan[]): Promise<void> {
    const { context, context: { log, signal } } = this;
    const runner = this.#runner;
    const withRound = new Set<JobPlan>();
    await forEachAtOnce(jobs, DEFAULTS.concurrency, signal, async (job) => {
      if (!log.job(job).pr?.assigned) await this.#openMissing(job);
      // A closed one is read too, since a person may have opened it again.
      if ((log.job(job).pr?.state ?? "merged") === "merged") return;
      if (await runner.pulls.guarded(job, () => this.#visit(job))) withRound.add(job);
    });
    await schedule(context, jobs.filter((job) => withRound.has(job)), {
      work: (job, timeoutMs) => {
        if (log.job(job).round?.stop) runner.retryRound(job);
        return runner.advance(job, { rounds: true }, timeoutMs);
      },
    });
  }

  /** A forge that was down when the job was delivered costs only that step, so it is taken again here. */
  async #openMissing(job: JobPlan): Promise<void> {
    const { pr } = deliveryOf(this.context.plan);
    if (!pr) return;
    const goal = { delivery: { push: true, pr } };
    this.#runner.retry(job, goal);
    await this.#runner.advance(job, goal);
  }

  /** Returns true if the job has a round to do. */
  async #visit(job: JobPlan): Promise<boolean> {
    const { context, context: { log, watcher }, merge } = this;
    const { pulls } = this.#runner;
    const { name } = job;
    let seen = await this.#read(job);
    const { round } = log.job(job);
    if (seen.pr.state !== "open") {
      if (round) log.recordJob("round.dropped", { name });
      return false;
    }
    if (round && (!round.stop || isTemporary(round.stop))) return true;
    // helix may have been killed before the forge heard that this round had failed.
    if (round?.cause === "sync" && await pulls.giveUp(job)) seen = await this.#read(job);

    if (merge && !this.#stepFor(job, seen)) {
      if (!obstacleTo(seen.pr, merge)) seen = await this.#read(job, true);
      const reason = await mergePull(context, pulls, job, seen, merge);
      if (reason) watcher.note?.(name, reason);
    }
    const step = this.#stepFor(job, seen);
    // A forge can take seconds to notice a push, and what it says until then is of the commit before.
    if (!step || await context.sources.tipOf(job, seen.pull.branch) !== seen.pr.head) return false;
    if (step.type === "stop") {
      const { needs } = step;
      if (needs !== seen.pr.memory.needs) await pulls.remember(job, (memory) => ({ ...memory, needs }));
      return false;
    }
    log.recordJob("round.started", { name, ...await roundFor(step, seen) });
    return true;
  }

  async #read(job: JobPlan, afresh = false): Promise<Observation> {
    const seen = await observe(this.context, job, this.context.log.job(job).pr!, afresh);
    this.#runner.pulls.store(job, seen.pr);
    return seen;
  }

  #stepFor(job: JobPlan, seen: Observation): SyncStep | undefined {
    const { log, plan } = this.context;
    const { maxRounds = DEFAULT_MAX_ROUNDS } = plan;
    const rules = { ...this.merge, failure: failureOf(seen), hasTask: Boolean(stepsOf(plan, job).task), maxRounds };
    return nextStep(log.job(job).pr!, rules);
  }
}

/** Identifies a failure of the checks. A check that is run again and fails again is another. */
function failureOf({ pr, failed }: Observation): string {
  return Bun.SHA256.hash([pr.head, ...failed.map(({ id }) => id).sort()].join(" "), "hex").slice(0, 16);
}

async function roundFor(step: SyncStep & { type: "round" }, seen: Observation): Promise<RoundRequest> {
  const { forge, pull, pr } = seen;
  const { mergeBase, mendChecks, withoutModel } = step;
  const requests = await Promise.all(seen.requests.map((read) => read()));
  const failures = await Promise.all(
    (mendChecks ? seen.failed.slice(0, MAX_FAILURES_TOLD) : [])
      .map(async (check) => ({ check, log: await forge.readLog(pull, check) })),
  );
  const message = [failures.length && describeFailures(failures), requests.length && describeRequests(requests)];
  const subject = mergeBase
    ? `Merge ${pull.baseBranch} into ${pull.branch}`
    : requests.length
    ? "Make the changes that reviewers asked for"
    : "Mend the failed checks";
  return {
    ...{ cause: "sync", subject, head: pr.head, mergeBase, withoutModel, requests: pr.requests },
    message: message.filter(Boolean).join("\n\n") || undefined,
    failure: mendChecks ? failureOf(seen) : undefined,
  };
}
