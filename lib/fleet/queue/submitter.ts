import type { Queue } from "bullmq";
import type { Redis } from "ioredis";
import { withoutCredentials } from "../../core/secrets.ts";
import { totalTokens } from "../../core/usage.ts";
import { isUrl } from "../../git/clone.ts";
import { Notifier, orAbort, sleep } from "../../util/waiting.ts";
import type { JobOrder, JobResult, JobWatcher, Workers } from "../order.ts";
import type { JobPlan } from "../plan.ts";
import type { FleetWatcher } from "../runner.ts";
import { type FleetState, isFinished, type JobState } from "../state.ts";
import { reasonOf, ROLL_CALL_MS } from "./connection.ts";
import { ANY_WORKER_KEY, attemptId, QueueState, resultFields, type Snapshot } from "./queue-state.ts";

const POLL_MS = 100;
/** This often, jobs that Redis has lost are sent again. */
const AUDIT_MS = 2000;
/** Polls and not time, since heartbeats also lapse while Redis is away. */
const NO_WORKER_POLLS = 15;
/** How long a cancelled job's worker has to say how far it got. */
export const LAST_WORDS_MS = 3000;

interface Entry {
  order: JobOrder;
  watcher: JobWatcher;
  signal: AbortSignal;
  ended: PromiseWithResolvers<JobResult>;
  sent?: boolean;
}

/** Sends orders to workers through BullMQ, and follows them on the fleet's board. */
export class QueueWorkers implements Workers {
  /** Every job is sent at once, so that workers can go on without the submitter. */
  readonly capacity = Infinity;
  readonly #board: QueueState;
  readonly #entries = new Map<string, Entry>();
  readonly #plans: Map<string, JobPlan>;
  readonly #closed = new AbortController();
  readonly #added = new Notifier();
  readonly #resumed: boolean;
  #started = false;
  /** Redis may have come back with old data, which nothing in the data shows. */
  #reconnected = false;
  #auditedAt = performance.now();
  #pollsWithoutWorker = 0;

  constructor(
    private readonly queue: Queue<JobOrder>,
    private readonly redis: Redis,
    private readonly state: FleetState,
    private readonly watcher: FleetWatcher,
  ) {
    this.#board = new QueueState(redis, state.plan.uid);
    this.#plans = new Map(state.plan.jobs.map((job) => [job.slug, job]));
    this.#resumed = state.jobs.values().some((job) => job.base);
    redis.on("ready", () => this.#reconnected = true);
    if (state.plan.concurrency) {
      watcher.warn?.("On a queue, each worker's own --concurrency decides how many jobs run at once.");
    }
    // It ends only by being closed.
    this.#follow().catch(() => {});
  }

  async run(local: JobOrder, watcher: JobWatcher, signal: AbortSignal): Promise<JobResult> {
    // helix's own clone of a URL means nothing to a worker.
    const checkout = isUrl(this.#plans.get(local.slug)!.repo) ? undefined : local.checkout;
    const order = { ...local, checkout, remote: local.remote && withoutCredentials(local.remote) };
    const ended = Promise.withResolvers<JobResult>();
    this.#entries.set(order.slug, { order, watcher, signal, ended });
    this.#added.notify();
    try {
      return await orAbort(ended.promise, signal);
    } catch (error) {
      if (!signal.aborted) throw error;
      const result = await orAbort(this.#withdraw(order, ended.promise), AbortSignal.timeout(LAST_WORDS_MS))
        .catch(() => undefined);
      if (!result || result.status === "done") throw error;
      return result;
    } finally {
      this.#entries.delete(order.slug);
    }
  }

  forget(slug: string): Promise<void> {
    // Not awaited: a finished job must not wait for Redis to come back.
    this.#acknowledge(slug).catch(() => {});
    return Promise.resolve();
  }

  async close(): Promise<void> {
    this.#closed.abort();
    // A job can end here before its order is given, while a worker still has it from an earlier submitter.
    const ended = [...this.#plans.keys()].filter((slug) => this.#jobOf(slug).error);
    const told = ended.map((slug) => this.#board.cancelThrough({ slug, attempt: this.#jobOf(slug).attempt }));
    // Commands go in order, so the ping waits for those that were not awaited.
    await orAbort(Promise.all([...told, this.redis.ping()]), AbortSignal.timeout(1000)).catch(() => {
      if (ended.length) {
        this.watcher.warn?.("The queue could not be told, so workers may go on with this fleet's jobs.");
      }
    });
  }

  async #withdraw(order: JobOrder, ended: Promise<JobResult>): Promise<JobResult | undefined> {
    await this.#board.cancelThrough(order);
    return await this.queue.remove(attemptId(order)) ? undefined : ended;
  }

  #acknowledge(slug: string): Promise<void> {
    const { status, attempt } = this.#jobOf(slug);
    return status === "skipped" ? this.#board.acknowledgeSkip({ slug, attempt }) : this.#board.acknowledge(slug);
  }

  #jobOf(slug: string): JobState {
    return this.state.jobs.get(this.#plans.get(slug)!.name)!;
  }

  async #follow(): Promise<never> {
    for (;; await this.#added.wait(this.#closed.signal, POLL_MS)) {
      await this.#poll().catch((error) => {
        if (!this.#closed.signal.aborted) this.watcher.warn?.(`The queue failed: ${reasonOf(error)}. Trying again.`);
      });
    }
  }

  async #poll(): Promise<void> {
    const [snapshot, hasWorker] = await Promise.all([this.#board.snapshot(), this.redis.exists(ANY_WORKER_KEY)]);
    this.#closed.signal.throwIfAborted();
    if (!this.#started || !snapshot.open || this.#reconnected) return await this.#restoreBoard(!snapshot.open);

    const entries = [...this.#entries.values()];
    await Promise.all(entries.map((entry) => this.#update(entry, snapshot)));
    if (performance.now() - this.#auditedAt > AUDIT_MS) await this.#audit(entries);
    await Promise.all(entries.filter(({ sent }) => !sent).map((entry) => this.#send(entry)));

    if (snapshot.refusal) this.watcher.warn?.(`Waiting for another worker. ${snapshot.refusal}`);
    this.#pollsWithoutWorker = hasWorker || !entries.length ? 0 : this.#pollsWithoutWorker + 1;
    if (this.#pollsWithoutWorker === NO_WORKER_POLLS) {
      this.watcher.warn?.(`Waiting for a worker. Start one with: helix worker --queue ${this.state.plan.queue}`);
    }
  }

  /** Makes the board say what the fleet's log does, and has the workers add what only they know. */
  async #restoreBoard(missing: boolean): Promise<void> {
    const { plan } = this.state;
    const mayHaveForgotten = (this.#started || this.#resumed) && (missing || this.#reconnected);
    this.#reconnected = false;
    await this.#board.create(plan.settings);
    await Promise.all(plan.jobs.flatMap(({ slug }) => this.#restoreJob(slug)));
    await this.#board.callRoll();
    // A job sent before its worker has claimed it would be done again elsewhere.
    if (mayHaveForgotten) await sleep(ROLL_CALL_MS, this.#closed.signal);
    await this.#board.open();
    this.#started = true;
    this.#auditedAt = -Infinity;
  }

  #restoreJob(slug: string): Promise<void>[] {
    const board = this.#board;
    const job = this.#jobOf(slug);
    const { attempt } = job;
    const isWanted = !job.error && !this.#entries.get(slug)?.signal.aborted;
    return [
      ...Object.entries(job.spend).map(([run, usage]) => board.enterSpend(slug, run, usage)),
      isFinished(job) ? this.#acknowledge(slug) : board.cancelThrough({ slug, attempt: attempt - Number(isWanted) }),
      // A resume retries what failed, even what failed while no submitter was there to see it.
      ...this.#started ? [] : [board.dropFailure({ slug, attempt })],
    ];
  }

  async #update({ order, watcher, ended }: Entry, { news, spend, results }: Snapshot): Promise<void> {
    try {
      const known = this.#jobOf(order.slug).spend;
      for (const [run, usage] of Object.entries(spend.get(order.slug) ?? {})) {
        if (!known[run] || totalTokens(usage) > totalTokens(known[run])) watcher.spent(run, usage);
      }
      const latest = news.get(order.slug);
      if (latest?.attempt === order.attempt) {
        watcher.doing(latest.doing);
        latest.warnings.forEach(watcher.warn);
      }
    } catch (error) {
      // The fleet's log cannot be written, which trying again does not mend.
      return ended.reject(error);
    }
    const field = resultFields(order).find((field) => results.has(field));
    const result = field && await this.#board.resultAt(field);
    if (result) ended.resolve(result);
  }

  async #send(entry: Entry): Promise<void> {
    const { order, signal } = entry;
    if (await this.#board.isOver(order) || signal.aborted) return;
    const job = await this.queue.add(order.fleet, order, { jobId: attemptId(order) });
    entry.sent = true;
    // It may be waiting since before a resume that changed its flags, or have just ended.
    await job.updateData(order).catch(() => {});
  }

  async #audit(entries: Entry[]): Promise<void> {
    const queued = new Set(await this.queue.getRanges(["waiting", "active", "delayed"]));
    for (const entry of entries) entry.sent &&= queued.has(attemptId(entry.order));
    this.#auditedAt = performance.now();
  }
}
