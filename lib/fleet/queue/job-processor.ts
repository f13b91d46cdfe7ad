// Carries out, or passes on, each job that BullMQ delivers to a worker.
import { hostname } from "node:os";
import { DelayedError, type Job, WaitingError } from "bullmq";
import type { Redis } from "ioredis";
import { Failure } from "../../core/errors.ts";
import { narrowSettings } from "../../core/narrow-settings.ts";
import { isFailedCheck, JUDGE_SUFFIX } from "../../core/proof.ts";
import { checksBeyond, requireShell } from "../../core/shell-access.ts";
import type { RunSettings } from "../../core/settings.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import { cancelled } from "../../store/cancel.ts";
import { attempt } from "../../util/errors.ts";
import { KeyedMutex, orAbort, Semaphore, sleep } from "../../util/waiting.ts";
import { narrowSetup } from "../work/setup.ts";
import { repliesOf } from "../work/provider-health.ts";
import { ForgeAccess } from "../repos/forges.ts";
import { Remotes } from "../repos/remotes.ts";
import type { JobEnvironment } from "../work/job-clone.ts";
import { type LocalResult, resultOfError } from "../work/job.ts";
import { carryOut } from "../work/learner.ts";
import { type JobOrder, type JobResult, type JobWatcher, needsModel, type Order } from "../work/order.ts";
import { sharedBudget } from "./budget.ts";
import { reasonOf, RESTORE_MS } from "./connection.ts";
import { heartbeatKey, slugOf, uidOf } from "./keys.ts";
import { isSuccess, QueueState } from "./queue-state.ts";
import { download, LostData, requireSendable } from "./transfer.ts";
import type { JobProgress } from "./updates.ts";
import { sharedVerdicts } from "./verdicts.ts";
import { readOrder, type SentOrder, whyUnreadable } from "./wire.ts";
import type { WorkerHealth } from "./worker-health.ts";
import type { JobName, WorkerStorage } from "./worker-storage.ts";

const MAX_LOST_WORKERS = 3;
const WATCH_MS = 250;
/** Without this pause, thousands of jobs that are all for other workers would keep this one, and Redis, busy. */
const LEAVE_AFTER_MS = 100;
/** A fleet that Redis has lost is back within seconds if its submitter lives. */
const ORPHANED_AFTER_MS = 60_000;

/** What a worker brings to each job. */
export interface WorkerContext {
  runtime: Runtime;
  redis: Redis;
  storage: WorkerStorage;
  health: WorkerHealth;
  settings: RunSettings;
  heartbeat: string;
  say(line: string): void;
  onError(error: unknown): void;
}

export class JobProcessor {
  readonly #unreadable = new Set<string>();
  /** By folder, since a job can be delivered again while it still runs here, after a resume or a lost lease. */
  readonly #running = new KeyedMutex<string>();
  /** The folders of the jobs that have begun, and are not merely being looked at. */
  readonly #atWork = new Set<string>();
  /** Jobs die along with the one that kills their worker. On their last try they run apart, so that only it fails. */
  readonly #lastTries = new Semaphore(1);
  /** For the jobs of fleets that use a forge, and for all others. */
  readonly #access = new Map<boolean, { runtime: Runtime; remotes: Remotes }>();
  /** Redis may come back with old data, in which a job that another worker has done is still waiting. */
  #restored = Promise.resolve();

  constructor(private readonly worker: WorkerContext, private readonly stopping: AbortSignal) {
    worker.redis.on("ready", () => this.#restored = sleep(RESTORE_MS, stopping).catch(() => {}));
  }

  isAtWork(job: JobName): boolean {
    return this.#atWork.has(this.worker.storage.folderFor(job));
  }

  async take(job: Job, token: string): Promise<void> {
    const { runtime, redis, storage, health, say } = this.worker;
    const leave = async (ms: number): Promise<never> => {
      await Bun.sleep(LEAVE_AFTER_MS);
      await job.moveToDelayed(Date.now() + ms * (0.5 + Math.random()), token);
      throw new DelayedError();
    };
    const sent = readOrder(job.data);
    if (!sent) return await this.#refuse(job).then(() => leave(1000));
    const order = this.#narrowed(sent);

    const shared = new QueueState(redis, order.uid);
    const deliver = async (): Promise<void> => {
      await this.#restored;
      const [open, over, holder] = await Promise.all([
        shared.isOpen(),
        shared.isOver(order),
        shared.holderOf(order.slug),
      ]);
      // A submitter that still wants it sends it again.
      if (!open || over) return;
      // A worker that has the clone can go on from where the job stopped, without paying for its work again.
      const isAnothers = holder && holder !== storage.id && await redis.exists(heartbeatKey(holder));
      if (isAnothers || health.reason) return leave(300);
      const result = await this.#work(order, shared).catch((error) => resultOfError(runtime, error));
      // The submitter sends it again, with what Redis has lost.
      if (result.error?.code === LostData.CODE) return;
      // When the worker stops, the signal may have reached the job's commands first, and failed them.
      const handsBack = this.stopping.aborted ? !isSuccess(result) : health.observe(order, result);
      if (!handsBack) return this.#post(order, shared, result);
      await job.moveToWait(token);
      say(`${order.fleet} ${order.slug}: handed back`);
      throw new WaitingError();
    };
    await this.#running.run(storage.folderFor(order), deliver);
  }

  /** An order can only narrow the worker's settings. */
  #narrowed<Kind extends Order>(order: Kind): Kind {
    const examples = "examples" in order &&
      { examples: order.examples.map((example) => ({ ...example, order: this.#narrowed(example.order) })) };
    const { settings } = this.worker;
    const setup = "setup" in order && order.setup && { setup: narrowSetup(settings, order.setup) };
    return { ...order, ...examples, ...setup, settings: narrowSettings(settings, order.settings) };
  }

  async #refuse({ id = "", data }: Job): Promise<void> {
    const reason = whyUnreadable(data);
    if (!this.#unreadable.has(id)) this.worker.say(`Leaving ${id} for another worker: ${reason}.`);
    this.#unreadable.add(id);
    const shared = new QueueState(this.worker.redis, uidOf(id));
    await shared.refuse(`The one on ${hostname()} left a job: ${reason}.`);
    // Other workers would leave it for this one, if this one did an earlier round.
    await shared.dropClaim(slugOf(id), this.worker.storage.id);
  }

  async #work(order: SentOrder, shared: QueueState): Promise<JobResult> {
    const { spend } = this.worker.storage.kept(order);
    if (spend) await shared.enterSpend(order.slug, spend.run, spend.usage);
    const result = this.worker.storage.resultOf(order, order.roundNumber);
    if (result) return result;
    // With nothing left to spend, cloning and setting up would only waste time.
    const stop = !spend && needsModel(order) && await shared.capReached();
    if (stop) throw stop;
    const lost = await shared.lostWorkers(order);
    if (lost >= MAX_LOST_WORKERS) {
      throw new Failure("worker_lost", `${lost} workers died while they had this job, so it may be what kills them.`);
    }
    const run = (): Promise<JobResult> => this.#run(order, shared);
    return lost === MAX_LOST_WORKERS - 1 ? this.#lastTries.use(this.stopping, run) : run();
  }

  async #run(order: SentOrder, shared: QueueState): Promise<JobResult> {
    const { runtime, storage, settings, say, onError } = this.worker;
    requireShell(settings, commandsOf(order, settings));
    const over = new AbortController();
    const signal = AbortSignal.any([this.stopping, over.signal]);
    signal.throwIfAborted();
    await shared.begin(order, storage.id);
    this.#atWork.add(storage.folderFor(order));
    let result: JobResult | undefined;
    try {
      say(`${order.fleet} ${order.slug}: started`);
      this.#watchForEnd(order, shared, signal).catch((error) => over.abort(error));
      storage.keep(order, { roundNumber: order.roundNumber, result: undefined });
      result = await carryOut(order, this.#environmentFor(order, shared), signal);
      if (result.changes) requireSendable(result.changes);
      if (result.status === "done") await storage.keepResult(order, result = withOrigin(result, order));
      if (result.status === "skipped") await storage.discard(order);
      return result;
    } finally {
      over.abort();
      this.#atWork.delete(storage.folderFor(order));
      shared.end(order).catch(onError);
      // What failed before a script ran or a model replied may fail only here, so any worker may have the next try.
      const hasWork = isFailedCheck(result?.error) ||
        repliesOf(runtime.host, storage.kept(order).spend?.run);
      if (!hasWork) await orAbort(shared.dropClaim(order.slug, storage.id), this.stopping).catch(onError);
    }
  }

  #environmentFor(order: SentOrder, shared: QueueState): JobEnvironment {
    const { storage, heartbeat, onError } = this.worker;
    const { runtime, remotes } = this.#accessFor(order);
    const { uid, slug, startChanges } = order;
    const fetchStart = startChanges && ((folder: string) => download(shared.partsOf(slug), startChanges, folder));
    return {
      runtime,
      remotes,
      folder: storage.folderFor(order),
      sourceFor: (job, signal) => storage.sourceFor(job, runtime.git("/", signal), remotes, fetchStart),
      filesFor: (digest) => storage.filesFor(uid, digest, () => shared.filesOf(digest)),
      budget: sharedBudget(shared, heartbeat, onError),
      verdicts: sharedVerdicts(shared, heartbeat, onError),
      watcher: this.#reporter(order, shared),
    };
  }

  #accessFor({ usesForge = false }: Order): { runtime: Runtime; remotes: Remotes } {
    return this.#access.getOrInsertComputed(usesForge, () => {
      const { runtime } = this.worker;
      if (!usesForge) return { runtime, remotes: new Remotes([]) };
      const { sites, tokens } = new ForgeAccess(runtime, this.stopping);
      return { runtime: runtime.withSecrets(tokens), remotes: new Remotes(sites) };
    });
  }

  async #post(order: Order, shared: QueueState, result: JobResult): Promise<void> {
    try {
      await shared.post(order, { ...result, clone: result.clone && `${hostname()}:${result.clone}` });
    } catch (error) {
      // A server that is short of memory may still take a few words. The storage has the result for a resume.
      const refusal = new Failure("queue_failed", `The queue refused the result: ${reasonOf(error)}.`);
      result = resultOfError(this.worker.runtime, refusal);
      await shared.post(order, result);
    }
    this.worker.say(`${order.fleet} ${order.slug}: ${result.status}${result.error ? ` (${result.error.code})` : ""}`);
  }

  /** Throws when the job is no longer wanted. */
  async #watchForEnd(order: Order, shared: QueueState, signal: AbortSignal): Promise<never> {
    for (let missing = 0;; await sleep(WATCH_MS, signal)) {
      const [over, open] = await Promise.all([shared.isOver(order), shared.isOpen()]).catch(() => [false, true]);
      if (!open && !missing) this.worker.say(`${order.fleet} ${order.slug}: its fleet is gone from the queue; waiting`);
      missing = open ? 0 : missing + WATCH_MS;
      if (over || missing > ORPHANED_AFTER_MS) throw cancelled();
    }
  }

  /** Progress is sent and not awaited, so that a command goes on while Redis is away. */
  #reporter(order: Order, shared: QueueState): JobWatcher {
    const { storage, onError } = this.worker;
    const progress: JobProgress = { tries: order.tries, doing: "starting", warnings: [] };
    const report = (changes: Partial<JobProgress>): void =>
      void shared.reportProgress(order.slug, Object.assign(progress, changes)).catch(onError);
    return {
      doing: (doing) => report({ doing }),
      warn: (message) => report({ warnings: [...progress.warnings.slice(-9), message] }),
      spent(run, usage) {
        shared.enterSpend(order.slug, run, usage).catch(onError);
        if (!run.endsWith(JUDGE_SUFFIX)) attempt(() => storage.keep(order, { spend: { run, usage } }));
      },
    };
  }
}

/** Adds what the work was done from, since a resume that collects it may by then have another base or task. */
function withOrigin({ paths: _, ...result }: LocalResult, order: Order): JobResult {
  return "examples" in order ? result : { ...result, origin: { base: order.base, task: order.task } };
}

/** Returns the commands that an order brings with it. The worker's own `--test` and `--verify` are not among them. */
function commandsOf(order: Order, own: RunSettings): Record<string, string | undefined> {
  if ("examples" in order) return { learn: order.task };
  const { when, setup, script, settings }: JobOrder = order;
  return { when, setup: setup?.run, script, ...checksBeyond(own, settings) };
}
