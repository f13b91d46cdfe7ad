// The names of helix's own keys and fields in Redis.
import type { OrderHead } from "../work/order.ts";

export type Attempt = Pick<OrderHead, "slug" | "tries" | "roundNumber">;

/** Exists while a worker lives. */
export function heartbeatKey(worker: string): string {
  return `helix:worker:${worker}`;
}

/** Exists while any healthy worker lives. The server's list of clients would count a frozen one. */
export const ANY_WORKER_KEY = heartbeatKey("any");

/** Holds why a worker has paused, for as long as it has. */
export const PAUSED_WORKER_KEY = heartbeatKey("paused");

/** Returns the job's id in BullMQ, which ignores a second job with the same one. */
export function attemptId({ uid, slug, tries }: Pick<OrderHead, "uid" | "slug" | "tries">): string {
  return `${uid}_${slug}_${tries}`;
}

/** Returns the fleet of a job, even of one in a format that this version cannot read. */
export function uidOf(attemptId: string): string {
  return attemptId.split("_")[0]!;
}

export function slugOf(attemptId: string): string {
  return attemptId.split("_").slice(1, -1).join("_");
}

/** Success belongs to a round, whichever attempt it comes from. */
export function successField({ slug, roundNumber }: Omit<Attempt, "tries">): string {
  return `${slug}:round:${roundNumber}`;
}

/** Any other ending belongs to one attempt. */
export function failureField({ slug, tries }: Attempt): string {
  return `${slug}:${tries}`;
}

export function startsField({ slug, tries }: Attempt): string {
  return `starts:${slug}:${tries}`;
}
