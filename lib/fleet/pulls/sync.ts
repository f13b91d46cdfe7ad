// Makes one pass over a fleet's open pull requests: reads each, gives it a round if it needs one, and may merge it.
import { DEFAULTS } from "../../core/settings.ts";
import { forEachAtOnce } from "../../util/waiting.ts";
import type { FleetContext } from "../context.ts";
import { isTemporary } from "../job/decide.ts";
import { stepsOf } from "../plan/plan.ts";
import type { Round, RoundRequest } from "../protocol/job.ts";
import type { JobPlan } from "../protocol/plan.ts";
import { deliveryOf } from "../admit.ts";
import { FleetRunner } from "../runner.ts";
import { schedule } from "../reconcile.ts";
import { type MergeOptions, mergePull } from "../actions/merge.ts";
import { isObsolete, nextStep, obstacleTo, type SyncStep } from "../job/pull-rules.ts";
import type { Observation } from "./read.ts";
import { answerComment, describeFailures, describeRequests, refusalComment } from "./text.ts";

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
    const goal = { delivery: deliveryOf(this.context.plan) };
    if (!goal.delivery.pr) return;
    this.#runner.retry(job, goal);
    await this.#runner.advance(job, goal);
  }

  /** Returns true if the job has a round to do. */
  async #visit(job: JobPlan): Promise<boolean> {
    const { context, context: { log, watcher }, merge } = this;
    const { pulls } = this.#runner;
    const { name } = job;
    let seen = await pulls.read(job);
    if (this.#isOver(job, seen)) log.recordJob("round.dropped", { name });
    if (seen.pr.state !== "open") return false;
    const { round } = log.job(job);
    if (round && isUnfinished(round)) return true;
    // helix may have been killed before the forge heard how a round had ended.
    if (round?.cause === "sync" && await pulls.giveUp(job)) seen = await pulls.read(job);
    if (await this.#answerWhatIsPushed(job, seen)) seen = await pulls.read(job);

    if (merge && !this.#stepFor(job, seen)) {
      if (!obstacleTo(seen.pr, merge)) seen = await pulls.read(job, true);
      const reason = await mergePull(context, pulls, job, seen, merge);
      if (reason) watcher.note?.(name, reason);
    }
    const step = this.#stepFor(job, seen);
    // A forge can take seconds to notice a push, and what it says until then is of the commit before.
    if (!step || await context.sources.tipOf(job, seen.pull.branch) !== seen.pr.head) return false;
    if (step.type === "stop") {
      const { needs } = step;
      if (needs !== seen.pr.memory.needs) await pulls.remember(job, (memory) => ({ ...memory, needs }));
      // A request that stayed unanswered would hold up the merge even after a person had done it.
      await pulls.answer(job, seen.pr.requests, refusalComment(needs));
      if (seen.pr.requests.length) await pulls.read(job);
      return false;
    }
    log.recordJob("round.started", { name, ...await roundFor(step, seen) });
    return true;
  }

  /** Tells whether the job has a round from an earlier command that nothing is left to be done about. */
  #isOver(job: JobPlan, { pr }: Observation): boolean {
    const { round } = this.context.log.job(job);
    if (!round) return false;
    if (pr.state !== "open") return true;
    return isUnfinished(round) ? isObsolete(round, pr) : round.cause === "sync" && round.head !== pr.head;
  }

  /** Answers the requests whose commit another machine pushed just before it stopped. Returns true if there were any. */
  async #answerWhatIsPushed(job: JobPlan, { pull, pr }: Observation): Promise<boolean> {
    const { sources } = this.context;
    const requests = pr.requests.filter((id) => pr.memory.actedOn?.includes(id));
    if (!requests.length) return false;
    const commit = pr.memory.ownHeads.at(-1)!;
    const tip = await sources.fetchTip(job, pull.branch);
    const { git } = await sources.open(job);
    if (!tip || !await git.commitOf(commit) || !await git.isAncestor(commit, tip)) return false;
    await this.#runner.pulls.answer(job, requests, answerComment(undefined, commit));
    return true;
  }

  #stepFor(job: JobPlan, seen: Observation): SyncStep | undefined {
    const { log, plan } = this.context;
    const { maxRounds = DEFAULT_MAX_ROUNDS } = plan;
    const rules = { ...this.merge, failure: failureOf(seen), hasTask: Boolean(stepsOf(plan, job).task), maxRounds };
    return nextStep(log.job(job).pr!, rules);
  }
}

function isUnfinished({ stop }: Round): boolean {
  return !stop || isTemporary(stop);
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
