import { Worker } from "bullmq";
import type { Redis } from "ioredis";
import { withoutCredentials } from "../../core/secrets.ts";
import type { RunSettings } from "../../core/settings.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import { plural } from "../../util/text.ts";
import { orAbort, sleep, untilAborted } from "../../util/waiting.ts";
import { openRedis, QUEUE_NAME, reasonOf, requireAnswer, tidyQueue } from "./connection.ts";
import { JobProcessor } from "./job-processor.ts";
import { ANY_WORKER_KEY, heartbeatKey, QueueState } from "./queue-state.ts";
import { WorkerStorage } from "./worker-storage.ts";

/** Every worker must use the same, since they take turns to look for stalled jobs. */
const STALLED_INTERVAL_MS = 1000;
const BEAT_MS = 500;
const ANY_WORKER_MS = 3000;
const SHUTDOWN_MS = 5000;
const COMPLAIN_AGAIN_MS = 60_000;

export interface WorkerOptions {
  url: string;
  concurrency: number;
  leaseMs: number;
  /** Jobs can only narrow these. */
  settings: RunSettings;
  say(line: string): void;
}

/** Takes jobs from the queue until the signal fires, and then hands back those that it has. */
export async function serveQueue(runtime: Runtime, options: WorkerOptions, stopping: AbortSignal): Promise<void> {
  const { url, concurrency, settings, say } = options;
  const leaseMs = Math.ceil(options.leaseMs);
  const redis = await openRedis(runtime, url, say);
  const complain = complainer(say, stopping);
  const storage = new WorkerStorage(runtime);
  // A storage outlives its process, and a reservation of the budget must not.
  const [storageKey, processKey] = [heartbeatKey(storage.id), heartbeatKey(crypto.randomUUID())];
  const beat = (): Promise<unknown> =>
    Promise.all([
      redis.set(storageKey, 1, "PX", leaseMs),
      redis.set(processKey, 1, "PX", leaseMs),
      redis.set(ANY_WORKER_KEY, 1, "PX", ANY_WORKER_MS),
    ]);
  const repeat = async (step: () => Promise<unknown>, ms: number): Promise<void> => {
    for (; !stopping.aborted; await sleep(ms, stopping).catch(() => {})) await step().catch(complain);
  };
  void repeat(beat, Math.min(leaseMs / 4, BEAT_MS));
  const processor = new JobProcessor(
    { runtime, redis, storage, settings, heartbeat: processKey, say, complain },
    stopping,
  );
  void repeat(rollCallAnswerer(redis, storage, processor), BEAT_MS);

  const worker = new Worker(QUEUE_NAME, (job, token) => processor.take(job, token!), {
    connection: redis,
    concurrency,
    lockDuration: leaseMs,
    stalledInterval: STALLED_INTERVAL_MS,
    // helix counts lost workers itself, so that the reason reaches the report.
    maxStalledCount: 1_000_000,
    runRetryDelay: 1000,
    autorun: false,
  });
  // The connection reports its own troubles, and a job whose lease is lost is settled by its first result.
  worker.on("error", (error) => error.name === "ReplyError" && complain(error));
  worker.on("failed", (_, error) => complain(error));
  // BullMQ opens a second connection, and if its first try fails the worker never takes a job.
  await requireAnswer(runtime, url, worker.waitUntilReady());
  worker.run().catch(complain);
  say(`Taking up to ${plural(concurrency, "job")} at once from ${withoutCredentials(url)}`);

  await untilAborted(stopping);
  const left = Promise.all([redis.del(storageKey, processKey, ANY_WORKER_KEY), worker.close()]);
  await orAbort(left.then(() => tidyQueue(redis, worker)), AbortSignal.timeout(SHUTDOWN_MS)).catch(() => {});
  redis.disconnect();
}

/** Enters what the storage has of each fleet whose board may have been made anew, so that none of it is paid for twice. */
function rollCallAnswerer(redis: Redis, storage: WorkerStorage, processor: JobProcessor): () => Promise<unknown> {
  const answered = new Map<string, string>();
  redis.on("ready", () => answered.clear());
  const answer = async (uid: string): Promise<void> => {
    const board = new QueueState(redis, uid);
    const roll = await board.roll();
    if (!roll) return storage.sweep(uid);
    if (answered.get(uid) === roll) return;
    await Promise.all(
      storage.jobsOf(uid).map(async (job) => {
        const isKnown = await board.hasSucceeded(job.slug);
        const { spend, result } = storage.kept(job);
        if (spend) await board.enterSpend(job.slug, spend.run, spend.usage);
        if (isKnown) return;
        if (result) await board.post({ ...job, attempt: 0 }, result);
        else if (spend || processor.has(job)) await board.claim(job.slug, storage.id);
      }),
    );
    answered.set(uid, roll);
  };
  return () => Promise.all(storage.fleets().map(answer));
}

/** Says what Redis refused, without saying it again at each try. */
function complainer(say: (line: string) => void, stopping: AbortSignal): (error: unknown) => void {
  const recent = new Set<string>();
  return (error) => {
    const reason = reasonOf(error);
    if (stopping.aborted || recent.has(reason)) return;
    recent.add(reason);
    setTimeout(() => recent.delete(reason), COMPLAIN_AGAIN_MS).unref();
    say(`The queue failed: ${reason}. Trying again.`);
  };
}
