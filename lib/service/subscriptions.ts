// Follows the events of a run or a fleet. They are read from the log only as fast as the subscriber takes them,
// so a slow one makes nothing pile up.
import { dirname } from "node:path";
import type { LiveEvent, RunEvent } from "../core/protocol/events.ts";
import { readJsonLines } from "../store/json-lines.ts";
import { isLocked } from "../store/lock.ts";
import { Notifier, sleep } from "../util/waiting.ts";

const BATCH_BYTES = 64 * 1024;
const POLL_MS = 200;
const HEARTBEAT_MS = 10_000;

/** Yields batches of events until the work ends. After a quiet while it yields an empty one, for keeping a connection alive. */
export type Subscription<Event> = (signal: AbortSignal) => AsyncGenerator<Event[], void>;

/** Tells subscribers of new events in a run that this process has open. */
export class Feed {
  readonly changed = new Notifier();
  /** The live events since the last stored one. */
  live: LiveEvent[] = [];

  add(event: RunEvent): void {
    if (event.seq === undefined) this.live.push(event);
    else this.live = [];
    this.changed.notify();
  }
}

/** `after` is the `seq` that the subscriber already has. Without a feed, the log is another process's, and is polled. */
export function subscribe<Event extends { type: string; seq?: number }>(
  path: string,
  after: number,
  currentFeed?: () => Feed | undefined,
): Subscription<Event> {
  return async function* (signal) {
    let offset = 0;
    let finished = false;
    let shown = { live: [] as LiveEvent[], count: 0 };
    for (let quietSince = Date.now();;) {
      // This is decided before the read, so that nothing can be written between the last read and the end.
      const feed = currentFeed?.();
      const over = !feed && (finished || !isLocked(dirname(path)));
      const { entries, end } = readJsonLines<Event>(path, offset, BATCH_BYTES);
      offset = end;
      let fresh = entries.filter((entry) => entry.seq! > after);
      if (entries.length) finished = /^(run|fleet)\.finished$/.test(entries.at(-1)!.type);
      else if (over) return;
      else if (feed) {
        fresh = feed.live.slice(shown.live === feed.live ? shown.count : 0) as unknown as Event[];
        shown = { live: feed.live, count: feed.live.length };
      }

      const untilHeartbeat = quietSince + HEARTBEAT_MS - Date.now();
      if (fresh.length || untilHeartbeat <= 0) {
        yield fresh;
        quietSince = Date.now();
      } else if (!entries.length) await (feed ? feed.changed.wait(signal, untilHeartbeat) : sleep(POLL_MS, signal));
    }
  };
}
