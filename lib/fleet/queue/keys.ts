// The names of helix's own keys and fields in Redis. Workers of different versions share them, so they must not change.
import type { OrderHead } from "../work/order.ts";

export type Attempt = Pick<OrderHead, "slug" | "attempt" | "serial">;

/** Exists while a worker lives. A storage's key holds the newest format of order that its worker reads. */
export function heartbeatKey(worker: string): string {
  return `helix:worker:${worker}`;
}

/** Exists while any healthy worker lives. The server's list of clients would count a frozen one. */
export const ANY_WORKER_KEY = heartbeatKey("any");

/** Holds why a worker has paused, for as long as it has. */
export const PAUSED_WORKER_KEY = heartbeatKey("paused");

/** Returns the job's id in BullMQ, which ignores a second job with the same one. */
export function attemptId({ uid, slug, attempt }: Pick<OrderHead, "uid" | "slug" | "attempt">): string {
  return `${uid}_${slug}_${attempt}`;
}

/** Returns the fleet of a job, even of one in a format that this version cannot read. */
export function uidOf(attemptId: string): string {
  return attemptId.split("_")[0]!;
}

export function slugOf(attemptId: string): string {
  return attemptId.split("_").slice(1, -1).join("_");
}

/** Success belongs to a round, whichever attempt it comes from. */
export function successField({ slug, serial }: Omit<Attempt, "attempt">): string {
  return serial ? `${slug}:round:${serial}` : slug;
}

/** Any other ending belongs to one attempt. */
export function failureField({ slug, attempt }: Attempt): string {
  return `${slug}:${attempt}`;
}

export function startsField({ slug, attempt }: Attempt): string {
  return `starts:${slug}:${attempt}`;
}
