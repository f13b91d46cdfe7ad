// This folder runs one task across many repositories, from a plan to commits, and on to merged pull requests.
// This file is the one loop under every command. For each job it decides, waits to be admitted, acts, and decides again.
import { DEFAULTS } from "../core/settings.ts";
import { Notifier } from "../util/waiting.ts";
import type { Lane, Visit } from "./actions/action.ts";
import { lacksBudget } from "./actions/budget.ts";
import { ACTIONS, type Permit, takeAction } from "./actions/table.ts";
import type { Rule } from "./admit.ts";
import type { FleetContext } from "./context.ts";
import { decide, isFleetWait, needsRoom, willWork } from "./job/decide.ts";
import { type Decision, type Goal, hasWorked } from "./job/decision.ts";
import { type Job, pullOf } from "./job/job.ts";
import { hasLanded, type Pace, paceOf } from "./job/pace.ts";
import { OutageGuard } from "./outage.ts";
import type { Wait } from "./protocol/report.ts";

const NEVER = new AbortController().signal;

export interface Pass {
  goal: Goal;
  rules: Rule[];
  permit?: Permit;
  /** Is told what a job waits for, if the pass has given it no round and nothing has failed. */
  onWait?(job: Job, wait: Wait | undefined): void;
}

export class Reconciler {
  /** The jobs that the rules have yet to admit. The next is the last, since taking the first would move all others. */
  readonly #queued: string[] = [];
  /** The jobs that are under way, and those of them that a worker will have. */
  readonly #visits = new Map<string, Visit>();
  readonly #working = new Set<string>();
  readonly #waiting: Record<Lane, Set<string>> = { work: new Set(), remote: new Set(), publish: new Set() };
  readonly #active: Record<Lane, Set<string>> = { work: new Set(), remote: new Set(), publish: new Set() };
  /** The jobs that wait for others, and are looked at again whenever all the rest have settled. */
  readonly #deferred = new Map<string, Visit>();
  /** Jobs under way whose worker has said that its failure was only its provider's. */
  readonly #handedBack = new Set<string>();
  readonly #changed = new Notifier();
  readonly #outage?: OutageGuard;
  #merges = 0;
  /** Set if the fleet's log could not be written, which ends the pass. */
  #fault?: { error: unknown };

  constructor(private readonly context: FleetContext, private readonly pass: Pass) {
    // On a queue each worker watches its own provider, and hands back the jobs that an outage has failed.
    this.#outage = context.plan.queue ? undefined : new OutageGuard(context, {
      active: this.#active.work,
      hasWaiting: () => this.#queued.length + this.#waiting.work.size > 0,
      takeUpAgain: (names) => this.#takeUpAgain(names),
    });
  }

  /** Takes each job as far as the goal allows. Throws a `Stop` if a rule ends the command. */
  async run(jobs: Job[]): Promise<void> {
    const { context: { signal, workers }, pass: { rules } } = this;
    const names = new Set(jobs.map(({ name }) => name));
    workers.onHandBack = (name) => {
      if (this.#visits.has(name)) this.#handedBack.add(name);
      else if (names.has(name)) this.#takeUpAgain([name]);
    };
    this.#setFirstPace();
    const pending = jobs.filter(({ name }) => {
      const decision = this.#decide(name);
      if (!("do" in decision)) this.#settle(name, decision);
      return "do" in decision;
    });
    this.#enqueue(pending);

    while (true) {
      const isEnding = signal.aborted || this.#fault;
      if (!isEnding) this.#startWhatIsAdmitted();
      const isBusy = Object.values(this.#active).some(({ size }) => size) || this.#outage?.state === "down";
      if (isBusy) await this.#changed.wait(NEVER);
      else if (isEnding) break;
      else if (this.#takeUpDeferred()) continue;
      else if (this.#outage?.state === "lost" || !this.#queued.length) break;
      else if (!await rules.find((rule) => rule.room() <= 0)?.whenFull(this.#queued.length)) break;
    }
    if (this.#fault) throw this.#fault.error;
    for (const name of this.#deferred.keys()) this.#report(name, this.#decide(name), this.#deferred.get(name));
  }

  /** Nothing is merged before every pull request has been read, since any may have landed and broken its base. */
  #setFirstPace(): void {
    const pace = this.#setPace();
    if (!this.pass.goal.actions.includes("merge")) return;
    this.context.pace = { ...pace, mergeRoom: 0, mergeWait: { ...pace.mergeWait, reason: "waiting_for_wave" } };
  }

  #setPace(): Pace {
    const { context, pass: { goal: { merge: { limit = Infinity } = {} } } } = this;
    const pace = paceOf(context.log.state);
    return context.pace = { ...pace, mergeRoom: Math.min(pace.mergeRoom, limit - this.#merges) };
  }

  /** Returns true if a job that waited for the others can now go on. They go in the plan's order, as room allows. */
  #takeUpDeferred(): boolean {
    const { log } = this.context;
    let room = Math.max(this.#setPace().mergeRoom, 1);
    const queued = new Set(this.#queued);
    const ready = [...log.state.jobs.values()].filter((job) =>
      this.#deferred.has(job.name) && !queued.has(job.name) && "do" in this.#decide(job.name) &&
      (!pullOf(job) || room-- > 0)
    );
    this.#enqueue(ready);
    return ready.length > 0;
  }

  /** Those that have their commit go first, so that on a resume they count as the canaries. */
  #enqueue(jobs: Job[]): void {
    const { working = [], other = [] } = Object.groupBy(
      jobs,
      (job) => willWork(job, this.pass.goal) ? "working" : "other",
    );
    for (const { name } of [...other, ...working].reverse()) this.#queued.push(name);
  }

  #startWhatIsAdmitted(): void {
    for (let name; (name = this.#queued.at(-1)) !== undefined && this.#admit(name);) {
      this.#queued.pop();
      this.#route(name);
    }
    for (const lane of ["work", "remote", "publish"] as const) {
      for (const name of this.#waiting[lane]) {
        if (this.#active[lane].size >= this.#capacityOf(lane)) break;
        this.#waiting[lane].delete(name);
        void this.#advance(name, lane);
      }
    }
  }

  #admit(name: string): boolean {
    const { context: { log }, pass: { goal, rules } } = this;
    const works = willWork(log.job(name), goal);
    const isHeldBy = (rule: Rule): boolean =>
      rule.holdsDeliveries ? this.#visits.size >= rule.room() : works && this.#working.size >= rule.room();
    // A job stays queued until a worker is free, so that one which is taken up again still goes before it.
    const isFull = this.#active.work.size + this.#waiting.work.size >= this.#capacityOf("work");
    if (works && isFull || rules.some(isHeldBy)) return false;
    this.#visits.set(name, this.#deferred.get(name) ?? { taken: new Set() });
    this.#deferred.delete(name);
    if (works) this.#working.add(name);
    return true;
  }

  #capacityOf(lane: Lane): number {
    if (lane !== "work") return lane === "publish" ? 1 : DEFAULTS.concurrency;
    return (this.#outage?.state ?? "up") === "up" ? this.context.workers.capacity : 0;
  }

  /** Takes a job's actions for as long as they are in this lane, so that a merge follows its read at once. */
  async #advance(name: string, lane: Lane): Promise<void> {
    const { context, context: { log, signal }, pass: { permit } } = this;
    const visit = this.#visits.get(name) ?? { taken: new Set() };
    if (lane === "work") visit.timeoutMs = this.#outage?.timeLeft(name);
    this.#active[lane].add(name);
    try {
      let mayGoOn = true;
      for (let next; mayGoOn && "do" in (next = this.#decide(name)) && ACTIONS[next.do].lane === lane;) {
        // Room is taken at once, since other jobs decide while this one acts.
        if (needsRoom(log.job(name), next, visit)) context.pace.openRoom--;
        if (next.do === "merge") context.pace.mergeRoom--;
        mayGoOn = await takeAction(context, log.job(name), next, visit, permit) && !signal.aborted;
      }
      if (mayGoOn) this.#route(name);
      else this.#settle(name, { done: true });
    } catch (error) {
      this.#fault ??= { error };
    }
    this.#active[lane].delete(name);
    // The loop may have started this call, and must be waiting before it is woken.
    queueMicrotask(() => this.#changed.notify());
  }

  #route(name: string): void {
    const decision = this.#decide(name);
    if ("do" in decision) this.#waiting[ACTIONS[decision.do].lane].add(name);
    else this.#settle(name, decision);
  }

  #decide(name: string): Decision {
    const { context, pass: { goal } } = this;
    const job = context.log.job(name);
    const { taken, seen }: Visit = this.#visits.get(name) ?? this.#deferred.get(name) ?? { taken: new Set() };
    return decide(job, { goal, pace: context.pace, taken, seen: seen?.depth, lacksBudget: lacksBudget(context, job) });
  }

  #settle(name: string, decision: Decision): void {
    const { context: { log }, pass: { rules } } = this;
    const job = log.job(name);
    const visit: Visit = this.#visits.get(name) ?? { taken: new Set() };
    const { taken, seen, isAdopted = false } = visit;
    const hasCost = hasWorked(visit) && !isAdopted && job.work.is !== "skipped" && job.work.is !== "waiting";
    this.#visits.delete(name);
    this.#working.delete(name);
    for (const rule of rules) rule.count(job, hasCost);
    if (taken.has("merge") && hasLanded(job)) this.#merges++;
    if (hasCost) this.#outage?.observe(job);
    if (this.#handedBack.delete(name)) return this.#takeUpAgain([name]);

    // A halt takes a pull request out of its merge queue.
    const waitsForOthers = "wait" in decision &&
      (isFleetWait(decision.wait.reason) || hasLanded(job) && pullOf(job)?.state === "open");
    // By the time that it goes on, what was read is too old to merge by.
    if (waitsForOthers) this.#deferred.set(name, { ...visit, seen: seen && { ...seen, depth: "quick" } });
    else this.#report(name, decision, visit);
  }

  #report(name: string, decision: Decision, visit: Visit | undefined): void {
    const { context: { log, failures, signal }, pass: { onWait } } = this;
    if (visit && hasWorked(visit) || failures.has(name) || signal.aborted) return;
    onWait?.(
      log.job(name),
      "wait" in decision ? { ...decision.wait, message: visit?.note ?? decision.wait.message } : undefined,
    );
  }

  #takeUpAgain(names: string[]): void {
    for (const name of names.toReversed()) {
      for (const rule of this.pass.rules) rule.forget(name);
      this.#queued.push(name);
    }
    this.#changed.notify();
  }
}
