import { DelayedError, type Job, WaitingError } from "bullmq";
import type { Redis } from "ioredis";
import { hostname } from "node:os";
import { Failure } from "../../core/errors.ts";
import { narrowSettings } from "../../core/narrow-settings.ts";
import { requireShell } from "../../core/request.ts";
import type { RunSettings } from "../../core/settings.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import { cancelled } from "../../store/cancel.ts";
import { attempt } from "../../util/errors.ts";
import { KeyedMutex, Semaphore, sleep } from "../../util/waiting.ts";
import { resultOfError, workJob } from "../job.ts";
import type { JobOrder, JobResult, JobWatcher } from "../order.ts";
import { sharedBudget } from "./budget.ts";
import { reasonOf, ROLL_CALL_MS } from "./connection.ts";
import { readOrder, whyUnreadable } from "./order-schema.ts";
import { heartbeatKey, isSuccess, type JobProgress, QueueState, uidOf } from "./queue-state.ts";
import type { JobName, WorkerStorage } from "./worker-storage.ts";

const MAX_LOST_WORKERS = 3;
const WATCH_MS = 250;
/** A fleet that Redis has lost is back within seconds if its submitter lives. */
const ORPHANED_AFTER_MS = 60_000;
/** In base64. Redis drops a connection that sends more than 512 MiB at once, and the client would send it again. */
const MAX_CHANGES_CHARS = 256 * 1024 ** 2;

/** What a worker brings to each job. */
export interface WorkerContext {
  runtime: Runtime;
  redis: Redis;
  storage: WorkerStorage;
  settings: RunSettings;
  heartbeat: string;
  say(line: string): void;
  complain(error: unknown): void;
}

/** Carries out, or passes on, each job that BullMQ delivers. */
export class JobProcessor {
  readonly #unreadable = new Set<string>();
  /** By folder: a job can be delivered again while it still runs here, after a resume or a lost lease. */
  readonly #running = new KeyedMutex<string>();
  /** Jobs die along with the one that kills their worker. On their last try they run apart, so that only it fails. */
  readonly #lastTries = new Semaphore(1);
  /** Redis may come back with old data, in which a job that another worker has done is still waiting. */
  #rollCall = Promise.resolve();

  constructor(private readonly shop: WorkerContext, private readonly stopping: AbortSignal) {
    shop.redis.on("ready", () => this.#rollCall = sleep(ROLL_CALL_MS, stopping).catch(() => {}));
  }

  has(job: JobName): boolean {
    return this.#running.isBusy(this.shop.storage.folderFor(job));
  }

  async take(job: Job, token: string): Promise<void> {
    const { runtime, redis, storage } = this.shop;
    const leave = async (ms: number): Promise<never> => {
      await job.moveToDelayed(Date.now() + ms * (0.5 + Math.random()), token);
      throw new DelayedError();
    };
    const order = readOrder(job.data);
    if (!order) return await this.#refuse(job).then(() => leave(1000));

    const board = new QueueState(redis, order.uid);
    const deliver = async (): Promise<void> => {
      await this.#rollCall;
      const [open, over, holder] = await Promise.all([board.isOpen(), board.isOver(order), board.holderOf(order.slug)]);
      // A submitter that still wants it sends it again.
      if (!open || over) return;
      // A worker that has the clone can go on from where the job stopped, without paying for its work again.
      if (holder && holder !== storage.id && await redis.exists(heartbeatKey(holder))) return leave(300);
      const result = await this.#work(order, board).catch((error) => resultOfError(runtime, error));
      // Not only a cancelled one: the signal may have reached the job's commands first.
      if (isSuccess(result) || !this.stopping.aborted) return this.#post(order, board, result);
      await job.moveToWait(token);
      this.shop.say(`${order.fleet} ${order.slug}: handed back`);
      throw new WaitingError();
    };
    await this.#running.run(storage.folderFor(order), deliver);
  }

  async #refuse({ id = "", data }: Job): Promise<void> {
    const reason = whyUnreadable(data);
    if (!this.#unreadable.has(id)) this.shop.say(`Leaving ${id} for another worker: ${reason}.`);
    this.#unreadable.add(id);
    await new QueueState(this.shop.redis, uidOf(id)).refuse(`The one on ${hostname()} left a job: ${reason}.`);
  }

  async #work(order: JobOrder, board: QueueState): Promise<JobResult> {
    const { result, spend } = this.shop.storage.kept(order);
    if (spend) await board.enterSpend(order.slug, spend.run, spend.usage);
    if (result) return result;
    // With nothing left to spend, cloning and setting up would only waste time.
    const stop = !spend && await board.capReached();
    if (stop) throw stop;
    const lost = await board.lostWorkers(order);
    if (lost >= MAX_LOST_WORKERS) {
      throw new Failure("worker_lost", `${lost} workers died while they had this job, so it may be what kills them.`);
    }
    const run = (): Promise<JobResult> => this.#run(order, board);
    return lost === MAX_LOST_WORKERS - 1 ? this.#lastTries.use(this.stopping, run) : run();
  }

  async #run(order: JobOrder, board: QueueState): Promise<JobResult> {
    const { runtime, storage, settings, heartbeat, say, complain } = this.shop;
    requireShell(settings, { when: order.when, setup: order.setup, verify: order.settings.verify });
    const over = new AbortController();
    const signal = AbortSignal.any([this.stopping, over.signal]);
    signal.throwIfAborted();
    await board.begin(order, storage.id);
    try {
      say(`${order.fleet} ${order.slug}: started`);
      this.#watchForEnd(order, board, signal).catch((error) => over.abort(error));
      const result = await workJob({ ...order, settings: narrowSettings(settings, order.settings) }, {
        runtime,
        folder: storage.folderFor(order),
        source: () => storage.sourceFor(order, signal),
        budget: sharedBudget(board, heartbeat, complain),
        watcher: this.#reporter(order, board),
      }, signal);
      requireSendable(result);
      if (result.status === "done") storage.keep(order, { result });
      if (result.status === "skipped") storage.discard(order);
      return result;
    } finally {
      over.abort();
      board.end(order).catch(complain);
      // What failed before any model call may fail only here, so let any worker have the next try.
      if (!storage.kept(order).spend) board.letGo(order.slug).catch(complain);
    }
  }

  async #post(order: JobOrder, board: QueueState, result: JobResult): Promise<void> {
    try {
      await board.post(order, { ...result, clone: result.clone && `${hostname()}:${result.clone}` });
    } catch (error) {
      // A server that is short of memory may still take a few words. The storage has the result for a resume.
      const refusal = new Failure("queue_failed", `The queue refused the result: ${reasonOf(error)}.`);
      result = resultOfError(this.shop.runtime, refusal);
      await board.post(order, result);
    }
    this.shop.say(`${order.fleet} ${order.slug}: ${result.status}${result.error ? ` (${result.error.code})` : ""}`);
  }

  /** Throws when the job is no longer wanted. */
  async #watchForEnd(order: JobOrder, board: QueueState, signal: AbortSignal): Promise<never> {
    for (let missing = 0;; await sleep(WATCH_MS, signal)) {
      const [over, open] = await Promise.all([board.isOver(order), board.isOpen()]).catch(() => [false, true]);
      if (!open && !missing) this.shop.say(`${order.fleet} ${order.slug}: its fleet is gone from the queue; waiting`);
      missing = open ? 0 : missing + WATCH_MS;
      if (over || missing > ORPHANED_AFTER_MS) throw cancelled();
    }
  }

  /** JobProgress is sent and not awaited: a command goes on while Redis is away. */
  #reporter(order: JobOrder, board: QueueState): JobWatcher {
    const { storage, complain } = this.shop;
    const news: JobProgress = { attempt: order.attempt, doing: "starting", warnings: [] };
    const tell = (changes: Partial<JobProgress>): void =>
      void board.tell(order.slug, Object.assign(news, changes)).catch(complain);
    return {
      doing: (doing) => tell({ doing }),
      warn: (message) => tell({ warnings: [...news.warnings.slice(-9), message] }),
      spent(run, usage) {
        board.enterSpend(order.slug, run, usage).catch(complain);
        attempt(() => storage.keep(order, { spend: { run, usage } }));
      },
    };
  }
}

function requireSendable({ changes }: JobResult): void {
  const parts = changes ? [changes.pack, ...Object.values(changes.lfs)] : [];
  if (parts.reduce((size, part) => size + part.length, 0) > MAX_CHANGES_CHARS) {
    throw new Failure("too_large", "Its changes come to more than 192 MiB, which is too much to send through a queue.");
  }
}
