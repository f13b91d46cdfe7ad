// Connects to Redis, and says in plain words what is wrong when that fails.
import type { QueueBase } from "bullmq";
import { Redis } from "ioredis";
import { UsageError } from "../../core/errors.ts";
import { withoutCredentials } from "../../core/secrets.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import { messageOf } from "../../util/errors.ts";
import { orAbort } from "../../util/waiting.ts";

export const QUEUE_NAME = "helix";
/** The longest pause between two tries to reconnect. */
const RECONNECT_MS = 500;
/** How long workers have to reconnect and enter what they have of a fleet that Redis has lost. */
export const RESTORE_MS = RECONNECT_MS + 1500;
const ANSWER_MS = 4000;
/** Changes nothing, but a replica refuses it, and so does an account that may not run scripts. */
const WRITE_PROBE = `return redis.call("DEL", KEYS[1])`;

/**
 * Deletes BullMQ's stream of events, which names every job and which helix never reads, and its other keys if it has no
 * jobs. BullMQ's own `obliterate` takes several steps, and would delete a job that another fleet added in between.
 */
const TIDY = `
redis.call("DEL", KEYS[1])
if redis.call("EXISTS", KEYS[2], KEYS[3], KEYS[4]) == 0 then redis.call("DEL", unpack(KEYS, 5)) end`;
const TIDY_KEYS = ["events", "wait", "active", "delayed", "meta", "id", "marker", "stalled", "stalled-check"];

/** Fails within seconds at the start. After that it reconnects for ever, and commands wait, since Redis may restart. */
export async function openRedis(runtime: Runtime, url: string, warn: (message: string) => void): Promise<Redis> {
  const redis = new Redis(url, {
    lazyConnect: true,
    maxRetriesPerRequest: null,
    retryStrategy: (tries) => Math.min(tries * 100, RECONNECT_MS),
  });
  // BullMQ listens too, once for each of its parts. It adds to this number, so 0 would not mean "no limit".
  redis.setMaxListeners(100);
  const refused = new Promise<never>((_, reject) => redis.on("error", reject));
  const usable = redis.connect().then(() => redis.eval(WRITE_PROBE, 1, "helix:probe"));
  await requireAnswer(runtime, url, Promise.race([refused, usable])).catch((error) => {
    redis.disconnect();
    throw error;
  });
  reportOutages(redis, withoutCredentials(url), warn);
  return redis;
}

/** Waits a few seconds for a new connection, and says what to mend if it fails. */
export async function requireAnswer({ secrets }: Runtime, url: string, connected: Promise<unknown>): Promise<void> {
  await orAbort(connected, AbortSignal.timeout(ANSWER_MS)).catch((error) => {
    const reason = secrets.redact(reasonOf(error));
    throw new UsageError(
      `The queue at ${withoutCredentials(url)} cannot be reached: ${reason}.${hintFor(reason, url)}`,
    );
  });
}

export async function tidyQueue(redis: Redis, queue: Pick<QueueBase, "toKey">): Promise<void> {
  await redis.eval(TIDY, TIDY_KEYS.length, ...TIDY_KEYS.map((name) => queue.toKey(name)));
}

/** Describes an error from Redis in a few words, without the name of the script that met it. */
export function reasonOf(error: unknown): string {
  if (error instanceof AggregateError) return reasonOf(error.errors[0]);
  if (error instanceof DOMException) return "it does not answer";
  return messageOf(error).replace(/ script: \w+, on @.*/, "").replace(/\.$/, "");
}

function hintFor(reason: string, url: string): string {
  if (/NOAUTH/.test(reason)) return " helix stores no password: give the whole URL with --queue or HELIX_QUEUE.";
  if (/certificate/i.test(reason)) return " For a private authority, name its certificate in NODE_EXTRA_CA_CERTS.";
  if (!/does not answer|closed|ECONNRESET/.test(reason)) return "";
  return url.startsWith("rediss:") ? " If it has no TLS, write redis://." : " If it needs TLS, write rediss://.";
}

/** A server that is frozen, or cut off, closes no connection, so only its silence shows. */
function reportOutages(redis: Redis, shown: string, warn: (message: string) => void): void {
  let answering = true;
  const lost = (): void => {
    if (answering) warn(`Lost the queue at ${shown}. Waiting for it to come back.`);
    answering = false;
  };
  const ask = async (): Promise<void> => {
    const silence = setTimeout(lost, ANSWER_MS).unref();
    const answered = await redis.ping().catch(() => false);
    clearTimeout(silence);
    if (answered && !answering) warn(`The queue at ${shown} is back.`);
    if (answered) answering = true;
    if (redis.status !== "end") setTimeout(ask, 1000).unref();
  };
  redis.on("reconnecting", lost);
  void ask();
}
