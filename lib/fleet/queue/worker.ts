// A worker's process: it takes jobs from the queue, keeps its heartbeats, and restores what Redis has lost.
import { Worker } from "bullmq";
import { withoutCredentials } from "../../core/secrets.ts";
import type { RunSettings } from "../../core/settings.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import { plural } from "../../util/text.ts";
import { orAbort, sleep, untilAborted } from "../../util/waiting.ts";
import { openRedis, QUEUE_NAME, reasonOf, requireAnswer, tidyQueue } from "./connection.ts";
import { JobProcessor } from "./job-processor.ts";
import { ANY_WORKER_KEY, heartbeatKey, PAUSED_WORKER_KEY } from "./keys.ts";
import { QueueState } from "./queue-state.ts";
import { restorer } from "./restorer.ts";
import { WorkerHealth } from "./worker-health.ts";
import { WorkerStorage } from "./worker-storage.ts";

/** Every worker must use the same, since they take turns to look for stalled jobs. */
const STALLED_INTERVAL_MS = 1000;
const BEAT_MS = 500;
const ANY_WORKER_MS = 3000;
const SHUTDOWN_MS = 5000;
const REPORT_AGAIN_MS = 60_000;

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
  const onError = errorReporter(say, stopping);
  const storage = new WorkerStorage(runtime.host);
  const health = new WorkerHealth(runtime, settings, {
    pause(reason) {
      say(`Taking no job until the provider answers. ${reason}`);
      worker.pause(true).catch(onError);
    },
    resume(isBack) {
      say(isBack ? "The provider answers again." : "Taking jobs again, since other fleets may use other models.");
      Promise.try(() => worker.resume()).catch(onError);
    },
    handBack: (order) => void new QueueState(redis, order.uid).handBack(order).catch(onError),
  }, stopping);
  // A storage outlives its process, and a reservation of the budget must not.
  const [storageKey, processKey] = [heartbeatKey(storage.id), heartbeatKey(crypto.randomUUID())];
  const beat = (): Promise<unknown> =>
    Promise.all([
      health.keepsJobs ? redis.set(storageKey, 1, "PX", leaseMs) : redis.del(storageKey),
      redis.set(processKey, 1, "PX", leaseMs),
      redis.set(health.reason ? PAUSED_WORKER_KEY : ANY_WORKER_KEY, health.reason ?? 1, "PX", ANY_WORKER_MS),
    ]);
  const repeat = async (step: () => Promise<unknown>, ms: number): Promise<void> => {
    for (; !stopping.aborted; await sleep(ms, stopping).catch(() => {})) await step().catch(onError);
  };
  void repeat(beat, Math.min(leaseMs / 4, BEAT_MS));
  const context = { runtime, redis, storage, health, settings, heartbeat: processKey, say, onError };
  const processor = new JobProcessor(context, stopping);
  void repeat(restorer(redis, storage, processor, stopping), BEAT_MS);

  const worker: Worker = new Worker(QUEUE_NAME, (job, token) => processor.take(job, token!), {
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
  worker.on("error", (error) => error.name === "ReplyError" && onError(error));
  worker.on("failed", (_, error) => onError(error));
  // BullMQ opens a second connection, and if its first try fails the worker never takes a job.
  await requireAnswer(runtime, url, worker.waitUntilReady());
  worker.run().catch(onError);
  say(`Taking up to ${plural(concurrency, "job")} at once from ${withoutCredentials(url)}`);

  await untilAborted(stopping);
  const left = Promise.all([redis.del(storageKey, processKey, ANY_WORKER_KEY, PAUSED_WORKER_KEY), worker.close()]);
  await orAbort(left.then(() => tidyQueue(redis, worker)), AbortSignal.timeout(SHUTDOWN_MS)).catch(() => {});
  redis.disconnect();
}

/** Says what Redis refused, without saying it again at each try. */
function errorReporter(say: (line: string) => void, stopping: AbortSignal): (error: unknown) => void {
  const recent = new Set<string>();
  return (error) => {
    const reason = reasonOf(error);
    if (stopping.aborted || recent.has(reason)) return;
    recent.add(reason);
    setTimeout(() => recent.delete(reason), REPORT_AGAIN_MS).unref();
    say(`The queue failed: ${reason}. Trying again.`);
  };
}
