import type { Subscription } from "../service/subscriptions.ts";

interface Event {
  type: string;
  seq?: number;
}

/** Sends a subscription as server-sent events. The next batch is read only when the client has taken the last. */
export function eventStream(subscription: Subscription<Event>): Response {
  const gone = new AbortController();
  const batches = subscription(gone.signal);
  const body = new ReadableStream<Uint8Array>({
    // This sends the headers at once.
    start: (controller) => controller.enqueue(Buffer.from(": open\n\n")),
    async pull(controller) {
      const { value } = await batches.next().catch(() => ({ value: undefined }));
      if (value) controller.enqueue(Buffer.from(value.map(frame).join("") || ": ping\n\n"));
      else if (!gone.signal.aborted) controller.close();
    },
    cancel: () => gone.abort(),
  });
  return new Response(body, {
    headers: { "content-type": "text/event-stream", "cache-control": "no-store", "x-accel-buffering": "no" },
  });
}

function frame(event: Event): string {
  return `${event.seq ? `id: ${event.seq}\n` : ""}event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`;
}
