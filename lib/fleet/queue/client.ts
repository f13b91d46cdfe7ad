// This folder runs a fleet's work on other machines, through BullMQ on Redis. This file is a submitter's connection.
// submitter.ts sends orders, worker.ts takes them, and queue-state.ts is what the two share.
import { Queue } from "bullmq";
import type { Redis } from "ioredis";
import { Failure } from "../../core/errors.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import { orAbort } from "../../util/waiting.ts";
import type { FleetState } from "../job/fleet.ts";
import type { Workers } from "../work/order.ts";
import { openRedis, QUEUE_NAME, reasonOf, tidyQueue } from "./connection.ts";
import { uidOf } from "./keys.ts";
import { QueueState } from "./queue-state.ts";
import { namesBySlug, queueStatusOf } from "./status.ts";
import { CANCEL_GRACE_MS, QueueWorkers, type Submitter } from "./submitter.ts";
import type { SentOrder } from "./wire.ts";

const DEADLINE_MS = 15_000;

export class QueueClient {
  #warn?: (message: string) => void;
  #redis!: Redis;
  #queue!: Queue<SentOrder>;

  static async connect(runtime: Runtime, url: string): Promise<QueueClient> {
    const client = new QueueClient();
    client.#redis = await openRedis(runtime, url, (message) => client.#warn?.(message));
    client.#queue = new Queue(QUEUE_NAME, {
      connection: client.#redis,
      defaultJobOptions: { removeOnComplete: true, removeOnFail: true },
      skipMetasUpdate: true,
    });
    // The connection reports its own troubles.
    client.#queue.on("error", () => {});
    return client;
  }

  workersFor(context: Submitter): Workers {
    this.#warn = context.log.watcher.warn;
    return new QueueWorkers(this.#queue, this.#redis, context);
  }

  cancelAll(state: FleetState): Promise<void> {
    return withinDeadline(this.#withdraw(state));
  }

  /** Leaves nothing of the fleet, nor of the queue itself if no other fleet is using it. */
  erase(state: FleetState): Promise<void> {
    const erase = async (): Promise<void> => {
      await this.#withdraw(state);
      await new QueueState(this.#redis, state.plan.uid).erase([...namesBySlug(state).keys()]);
      await tidyQueue(this.#redis, this.#queue);
    };
    return withinDeadline(erase());
  }

  close(): Promise<void> {
    this.#redis.disconnect();
    return Promise.resolve();
  }

  /** Takes the fleet's jobs off the queue, once the workers that have them have stopped. */
  async #withdraw(state: FleetState): Promise<void> {
    const { plan } = state;
    const shared = new QueueState(this.#redis, plan.uid);
    await Promise.all(
      [...namesBySlug(state)].map(([slug, name]) => shared.cancelThrough(queueStatusOf(state, slug, name))),
    );
    const queued = await this.#queue.getRanges(["waiting", "active", "delayed"]);
    const patience = AbortSignal.timeout(CANCEL_GRACE_MS);
    const remove = async (id: string): Promise<void> => {
      while (!await this.#queue.remove(id)) {
        // BullMQ removes no job that is leased, and a dead worker's lease may have long to run.
        await (patience.aborted ? this.#redis.del(this.#queue.toKey(`${id}:lock`)) : Bun.sleep(100));
      }
    };
    await Promise.all(queued.filter((id) => uidOf(id) === plan.uid).map(remove));
  }
}

function withinDeadline(work: Promise<void>): Promise<void> {
  return orAbort(work, AbortSignal.timeout(DEADLINE_MS)).catch((error) => {
    throw new Failure("queue_failed", `The queue failed: ${reasonOf(error)}.`);
  });
}
