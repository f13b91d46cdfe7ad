import { dirname } from "node:path";
import { readJournal } from "../store/journal.ts";
import { isLocked } from "../store/lock.ts";
import { sleep } from "../util/waiting.ts";
import type { Feed } from "./run-pool.ts";

const BATCH_BYTES = 64 * 1024;
const POLL_MS = 200;
const PING_MS = 10_000;

interface Entry {
  type: string;
  seq?: number;
}

export interface Followed {
  journal: string;
  /** The `seq` that the reader already has. */
  after: number;
  /** Set while this process holds it. Another process's is polled. */
  feed?(): Feed | undefined;
}

/** Server-sent events. They are read from the journal only as fast as the client takes them, so nothing piles up. */
export function eventStream(followed: Followed): Response {
  const gone = new AbortController();
  const chunks = follow(followed, gone.signal);
  const body = new ReadableStream<Uint8Array>({
    async pull(controller) {
      const { value } = await chunks.next().catch(() => ({ value: undefined }));
      if (value) controller.enqueue(Buffer.from(value));
      else if (!gone.signal.aborted) controller.close();
    },
    cancel: () => gone.abort(),
  });
  return new Response(body, {
    headers: { "content-type": "text/event-stream", "cache-control": "no-store", "x-accel-buffering": "no" },
  });
}

async function* follow({ journal, after, feed: feedNow }: Followed, signal: AbortSignal): AsyncGenerator<string, void> {
  let offset = 0;
  let finished = false;
  let shown = { live: [] as Entry[], count: 0 };
  // Sends the headers at once.
  yield ": open\n\n";
  for (let quietSince = Date.now();;) {
    // Looked at before the read, so that nothing can be written between the last read and the end.
    const feed = feedNow?.();
    const over = !feed && (finished || !isLocked(dirname(journal)));
    const { entries, end } = readJournal<Entry>(journal, offset, BATCH_BYTES);
    offset = end;
    let fresh = entries.filter((entry) => entry.seq! > after);
    if (entries.length) finished = /^(run|fleet)\.finished$/.test(entries.at(-1)!.type);
    else if (over) return;
    else if (feed) {
      fresh = feed.live.slice(shown.live === feed.live ? shown.count : 0);
      shown = { live: feed.live, count: feed.live.length };
    }

    const untilPing = quietSince + PING_MS - Date.now();
    if (fresh.length || untilPing <= 0) {
      yield fresh.map(frame).join("") || ": ping\n\n";
      quietSince = Date.now();
    } else if (!entries.length) await (feed ? feed.changed.wait(signal, untilPing) : sleep(POLL_MS, signal));
  }
}

function frame(entry: Entry): string {
  return `${entry.seq ? `id: ${entry.seq}\n` : ""}event: ${entry.type}\ndata: ${JSON.stringify(entry)}\n\n`;
}
