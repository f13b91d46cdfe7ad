// Sends a fleet's orders to workers through BullMQ, and follows what they write in the fleet's shared state.
import { join } from "node:path";
import type { Queue } from "bullmq";
import type { Redis } from "ioredis";
import { fleetDefaultBudget } from "../../core/default-budget.ts";
import { totalTokens } from "../../core/usage.ts";
import { type Changes, exportChanges } from "../../git/changes.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import { removeFolder } from "../../system/files.ts";
import { attempt } from "../../util/errors.ts";
import { Notifier, orAbort, Semaphore, sleep } from "../../util/waiting.ts";
import { roundOf } from "../job/job.ts";
import type { FleetLog } from "../log.ts";
import { filesPath, readStoredBundle } from "../plan/files.ts";
import type { FleetPlan } from "../protocol/plan.ts";
import { jobPath } from "../work/local.ts";
import type { JobResult, JobWatcher, Order, Workers } from "../work/order.ts";
import { reasonOf, RESTORE_MS } from "./connection.ts";
import { ANY_WORKER_KEY, attemptId, PAUSED_WORKER_KEY } from "./keys.ts";
import { QueueState } from "./queue-state.ts";
import { namesBySlug, type QueueStatus, queueStatusOf } from "./status.ts";
import { download, LostData, requireSendable, upload } from "./transfer.ts";
import type { Updates } from "./updates.ts";
import { restoreVerdicts } from "./verdicts.ts";
import { type SentOrder, writeOrder } from "./wire.ts";

/** This often, the submitter looks whether Redis still has the fleet, and whether any worker lives. */
const TICK_MS = 500;
/** An audit reads everything and sends again what Redis has lost. Its cost grows with the fleet, so its interval does. */
const AUDIT_MS = 2000;
const AUDIT_MS_PER_JOB = 10;
/** Ticks and not time, since heartbeats also lapse while Redis is away. */
const NO_WORKER_TICKS = 4;
/** How long a cancelled job's worker has to say how far it got. */
export const CANCEL_GRACE_MS = 3000;
const EXPORTS_AT_ONCE = 4;

/** The fleet whose orders are sent. */
export interface Submitter {
  runtime: Runtime;
  log: FleetLog;
  plan: FleetPlan;
  onHandBack(name: string): void;
}

interface Entry {
  order: SentOrder;
  /** The objects of a round's start that are on no remote. */
  startChanges?: Changes;
  watcher: JobWatcher;
  signal: AbortSignal;
  ended: PromiseWithResolvers<JobResult>;
  /** Its result has been read, and the files of that result may be in use. */
  isCollected?: boolean;
}

export class QueueWorkers implements Workers {
  readonly #shared: QueueState;
  readonly #names: Map<string, string | undefined>;
  readonly #entries = new Map<string, Entry>();
  readonly #unsent = new Set<Entry>();
  /** The fields that workers have changed, and that have not been read. */
  readonly #changes = new Set<string>();
  /** The attempts whose hand-back has been passed on. */
  readonly #handedBack = new Set<string>();
  readonly #warnings = new Set<string>();
  readonly #exports = new Semaphore(EXPORTS_AT_ONCE);
  readonly #closed = new AbortController();
  readonly #woken = new Notifier();
  readonly #feed: Redis;
  readonly #resumed: boolean;
  #started = false;
  /** Redis may have come back with old data, which nothing in the data shows. */
  #reconnected = false;
  #auditedAt = -Infinity;
  #tickedAt = -Infinity;
  #ticksWithoutWorker = 0;

  constructor(
    private readonly queue: Queue<SentOrder>,
    private readonly redis: Redis,
    private readonly context: Submitter,
  ) {
    const { log: { state, watcher }, plan } = context;
    this.#shared = new QueueState(redis, plan.uid);
    this.#names = namesBySlug(state);
    this.#resumed = state.jobs.values().some((job) => job.tries || job.delivery.branch || roundOf(job)?.start);
    redis.on("ready", () => this.#reconnected = true);
    // The main connection reports the troubles of both.
    this.#feed = redis.duplicate().on("error", () => {});
    if (plan.concurrency) {
      watcher.warn?.("On a queue, each worker's own --concurrency decides how many jobs run at once.");
    }
    // Both end only by being closed.
    this.#follow().catch(() => {});
    this.#listen().catch(() => {});
  }

  async run(local: Order, watcher: JobWatcher, signal: AbortSignal): Promise<JobResult> {
    const order = writeOrder(local);
    const startChanges = await this.#exportStart(local, signal);
    const entry = { order, startChanges, watcher, signal, ended: Promise.withResolvers<JobResult>() };
    this.#entries.set(order.slug, entry);
    this.#unsent.add(entry);
    this.#woken.notify();
    try {
      return await orAbort(entry.ended.promise, signal);
    } catch (error) {
      if (!signal.aborted) throw error;
      const result = await orAbort(this.#withdraw(entry), AbortSignal.timeout(CANCEL_GRACE_MS)).catch(() => undefined);
      if (!result || result.status === "done") throw error;
      return result;
    } finally {
      this.#entries.delete(order.slug);
      this.#unsent.delete(entry);
    }
  }

  async forget(slug: string): Promise<void> {
    // This is not awaited, since a finished job must not wait for Redis to come back.
    this.#settle(this.#statusOf(slug)).catch(() => {});
    await removeFolder(this.#folderOf(slug)).catch(() => {});
  }

  async close(): Promise<void> {
    if (this.#closed.signal.aborted) return;
    this.#closed.abort();
    this.#feed.disconnect();
    attempt(() => this.#endWait());
    // A job can end here before its order is given, while a worker still has it from an earlier submitter.
    const stopped = this.#statuses().filter(({ status }) => status === "stopped");
    const told = Promise.all(stopped.map((status) => this.#shared.cancelThrough(status)));
    // Commands go in order, so this also waits for those that were not awaited.
    const last = await orAbort(told.then(() => this.#shared.readAll()), AbortSignal.timeout(1000)).catch(() => {});
    if (last) this.#recordSpend(last);
    else if (stopped.length) {
      this.context.log.watcher.warn?.("The queue could not be told, so workers may go on with this fleet's jobs.");
    }
  }

  #folderOf(slug: string): string {
    return jobPath(this.context.runtime.host, this.context.log.id, slug);
  }

  async #exportStart(order: Order, signal: AbortSignal): Promise<Changes | undefined> {
    if ("examples" in order || !order.round?.isUnpushed) return undefined;
    const { checkout, base, slug, round: { start } } = order;
    const git = this.context.runtime.git(checkout!, signal);
    const options = { known: [base], folder: join(this.#folderOf(slug), "start") };
    const changes = await this.#exports.use(signal, () => exportChanges(git, start, options));
    requireSendable(changes);
    return changes;
  }

  #statusOf(slug: string): QueueStatus {
    return queueStatusOf(this.context.log.state, slug, this.#names.get(slug));
  }

  #statuses(): QueueStatus[] {
    return [...this.#names.keys()].map((slug) => this.#statusOf(slug));
  }

  /** Makes the shared state say how a job stands. */
  #settle(job: QueueStatus): Promise<void> {
    const { slug, tries, status } = job;
    if (status === "done") return this.#shared.acknowledge(job);
    if (status === "skipped") return this.#shared.acknowledgeSkip(job);
    const isWanted = status === "wanted" && !this.#entries.get(slug)?.signal.aborted;
    return this.#shared.cancelThrough({ slug, tries: isWanted ? tries - 1 : tries });
  }

  async #withdraw({ order, ended }: Entry): Promise<JobResult | undefined> {
    await this.#shared.cancelThrough(order);
    return await this.queue.remove(attemptId(order)) ? undefined : ended.promise;
  }

  /** Waits for the workers' changes, which cost nothing while there are none. */
  async #listen(): Promise<never> {
    for (const { signal } = this.#closed;; signal.throwIfAborted()) {
      const fields = await this.#shared.nextChanges(this.#feed).catch(() => sleep(TICK_MS, signal));
      for (const field of fields ?? []) this.#changes.add(field);
      this.#woken.notify();
    }
  }

  async #follow(): Promise<never> {
    for (const { signal } = this.#closed;; signal.throwIfAborted()) {
      const failed = await this.#pass().then(() => false, (error) => {
        if (!signal.aborted) this.#warnOnce(`The queue failed: ${reasonOf(error)}. Trying again.`);
        this.#auditedAt = -Infinity;
        return true;
      });
      if (failed) await sleep(TICK_MS, signal);
      else if (!this.#changes.size && !this.#unsent.size) await this.#woken.wait(signal, TICK_MS);
    }
  }

  async #pass(): Promise<void> {
    const isOpen = await this.#shared.isOpen();
    this.#closed.signal.throwIfAborted();
    if (!this.#started || !isOpen || this.#reconnected) await this.#restore(!isOpen);

    const isAudit = performance.now() - this.#auditedAt > Math.max(AUDIT_MS, AUDIT_MS_PER_JOB * this.#names.size);
    const changes = [...this.#changes];
    this.#changes.clear();
    await this.#apply(isAudit ? await this.#shared.readAll() : await this.#shared.readChanges(changes));
    if (isAudit) await this.#findLost();
    const unsent = [...this.#unsent];
    this.#unsent.clear();
    await Promise.all(unsent.map((entry) => this.#send(entry)));
    if (performance.now() - this.#tickedAt >= TICK_MS * 0.9) await this.#lookForWorkers();
  }

  /** Makes the shared state say what the fleet's log does, and has the workers add what only they know. */
  async #restore(missing: boolean): Promise<void> {
    const shared = this.#shared;
    const mayHaveForgotten = (this.#started || this.#resumed) && (missing || this.#reconnected);
    this.#reconnected = false;
    const { runtime, log, plan: { settings } } = this.context;
    await shared.create(settings, fleetDefaultBudget(runtime.starter, log.id, settings));
    await this.#storeFiles();
    await restoreVerdicts(shared, log.state);
    await Promise.all(
      this.#statuses().flatMap((status) => [
        ...Object.entries(status.spend).map(([run, usage]) => shared.enterSpend(status.slug, run, usage)),
        ...Array.from(
          { length: status.roundNumber },
          (_, roundNumber) => shared.closeRound({ ...status, roundNumber }),
        ),
        this.#settle(status),
        // A resume retries what failed, even what failed while no submitter was there to see it.
        ...this.#started ? [] : [shared.dropFailure(status)],
      ]),
    );
    await shared.requestRestore();
    // A job sent before its worker has claimed it would be done again elsewhere.
    if (mayHaveForgotten) await sleep(RESTORE_MS, this.#closed.signal);
    await shared.open();
    this.#started = true;
    this.#auditedAt = -Infinity;
  }

  async #storeFiles(): Promise<void> {
    const { runtime, log, plan } = this.context;
    for (const files of new Set([plan.files, ...plan.jobs.map(({ own }) => own?.files)])) {
      if (files) await this.#shared.storeFiles(files, () => readStoredBundle(filesPath(runtime.host, log.id, files)));
    }
  }

  async #apply(updates: Updates): Promise<void> {
    const { progress, results, handedBack, refusal } = updates;
    this.#closed.signal.throwIfAborted();
    try {
      this.#recordSpend(updates);
      for (const [slug, { tries, doing, warnings }] of progress) {
        const entry = this.#entries.get(slug);
        if (entry?.order.tries !== tries) continue;
        entry.watcher.doing(doing);
        warnings.forEach(entry.watcher.warn);
      }
    } catch (error) {
      // The fleet's log cannot be written, which trying again does not mend.
      for (const { ended } of this.#entries.values()) ended.reject(error);
    }
    for (const slug of results) await this.#collect(this.#entries.get(slug));
    for (const [slug, tries] of handedBack) {
      const id = `${slug} ${tries}`;
      const name = this.#names.get(slug);
      if (name === undefined || this.#statusOf(slug).tries !== tries || this.#handedBack.has(id)) continue;
      this.#handedBack.add(id);
      this.context.onHandBack(name);
    }
    if (refusal) this.#warnOnce(`Waiting for another worker. ${refusal}`);
  }

  #recordSpend({ spend }: Updates): void {
    const { log } = this.context;
    for (const { slug, run, usage } of spend) {
      const known = this.#names.has(slug) ? this.#statusOf(slug).spend[run] : usage;
      if (known && totalTokens(usage) <= totalTokens(known)) continue;
      const name = this.#names.get(slug);
      if (name === undefined) log.record("learning.spent", { run, usage });
      else log.record("job.spent", { name, run, usage });
    }
  }

  async #collect(entry: Entry | undefined): Promise<void> {
    if (!entry || entry.isCollected) return;
    const { order, ended } = entry;
    const result = await this.#shared.resultOf(order);
    if (!result) return;
    try {
      const folder = join(this.#folderOf(order.slug), "changes");
      const changes = result.changes && await download(this.#shared.partsOf(order.slug), result.changes, folder);
      ended.resolve({ ...result, changes });
      entry.isCollected = true;
    } catch (error) {
      if (!(error instanceof LostData)) return ended.reject(error);
      // Its worker has the result on disk, and posts it again.
      await this.#shared.dropSuccess(order);
      this.#unsent.add(entry);
    }
  }

  async #send(entry: Entry): Promise<void> {
    if (await this.#shared.isOver(entry.order)) return this.#collect(entry);
    const startChanges = entry.startChanges && await upload(this.#shared.partsOf(entry.order.slug), entry.startChanges);
    const order = { ...entry.order, startChanges };
    if (entry.signal.aborted) return;
    const job = await this.queue.add(order.fleet, order, { jobId: attemptId(order) });
    // It may be waiting since before a resume that changed its flags, or have just ended.
    await job.updateData(order).catch(() => {});
  }

  async #findLost(): Promise<void> {
    await this.#storeFiles();
    const queued = new Set(await this.queue.getRanges(["waiting", "active", "delayed"]));
    for (const entry of this.#entries.values()) if (!queued.has(attemptId(entry.order))) this.#unsent.add(entry);
    this.#auditedAt = performance.now();
  }

  async #lookForWorkers(): Promise<void> {
    const { log, plan } = this.context;
    const [healthy, paused] = await this.redis.mget(ANY_WORKER_KEY, PAUSED_WORKER_KEY);
    this.#closed.signal.throwIfAborted();
    this.#tickedAt = performance.now();
    this.#ticksWithoutWorker = healthy || !this.#entries.size ? 0 : this.#ticksWithoutWorker + 1;
    if (healthy) this.#endWait();
    // The jobs that have had replies on that worker wait for it, which would otherwise look like a hang.
    if (healthy && paused) this.#warnOnce(paused);
    if (this.#ticksWithoutWorker < NO_WORKER_TICKS) return;
    const message = paused
      ? `Waiting for a healthy worker. ${paused}`
      : `Waiting for a worker. Start one with: helix worker --queue ${plan.queue}`;
    if (log.state.waiting?.message !== message) log.announceWait("worker", message);
  }

  #endWait(): void {
    const { log } = this.context;
    if (log.state.waiting?.reason === "worker") log.record("fleet.waiting", { waiting: null });
  }

  #warnOnce(message: string): void {
    if (!this.#warnings.has(message)) this.context.log.watcher.warn?.(message);
    this.#warnings.add(message);
  }
}
