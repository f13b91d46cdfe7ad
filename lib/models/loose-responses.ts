// Servers other than OpenAI follow the Responses API loosely. This fills in what they or the SDK leave out.
import { splitLines } from "../util/lines.ts";

export type Fetch = (url: string, init: RequestInit) => Promise<Response>;

interface Item {
  type?: string;
  id?: string;
  call_id?: string;
  content?: { text?: string }[];
}

interface Event {
  type?: string;
  sequence_number?: number;
  output_index?: number;
  item_id?: string;
  item?: Item;
  delta?: string;
  response?: { status?: string; output?: Item[]; incomplete_details?: object; [field: string]: unknown };
}

export function withLooseResponses(send: Fetch): Fetch {
  return async (url, init) => {
    // llama.cpp needs the type. Quotes inside JSON strings are escaped, so the text of a message cannot match.
    const body = (init.body as string).replaceAll('{"role":"assistant",', '{"type":"message","role":"assistant",');
    const response = await send(url, { ...init, body });
    return response.ok && response.body ? new Response(completeStream(response.body), response) : response;
  };
}

async function* completeStream(body: ReadableStream<Uint8Array>): AsyncGenerator<Uint8Array> {
  const completer = new EventCompleter();
  for await (const line of splitLines(body)) {
    const events = /^data: ?\{/.test(line) && [...completer.complete(JSON.parse(line.slice("data:".length)))];
    yield Buffer.from(`${events ? events.map((event) => `data: ${JSON.stringify(event)}`).join("\n\n") : line}\n`);
  }
}

class EventCompleter {
  readonly #itemIds: string[] = [];
  #streamedText = false;

  /** Yields the events that the server skipped before this one, and then this one with its missing fields. */
  *complete(event: Event): Generator<Event> {
    if (event.response) {
      event.response = { created_at: 0, model: "", ...event.response };
      event.sequence_number ??= 0;
      // Some servers end every stream with the same event, and put the real ending in its status.
      const { status } = event.response;
      if (status === "incomplete" || status === "failed") event.type = `response.${status}`;
      if (event.type === "response.incomplete") event.response.incomplete_details ??= { reason: "max_output_tokens" };
      // Some servers send the whole reply in the last event alone.
      const unsent = event.type === "response.completed" && !this.#itemIds.length && event.response.output;
      for (const item of unsent || []) yield* this.complete({ type: "response.output_item.done", item });
    }
    if (event.item) event.item.id ??= event.item.call_id;
    const itemId = event.item?.id ?? event.item_id;
    const isNew = itemId !== undefined && !this.#itemIds.includes(itemId);
    if (isNew) this.#itemIds.push(itemId);
    if (itemId) event.output_index ??= this.#itemIds.indexOf(itemId);
    if (event.type === "response.output_text.delta" && event.delta) this.#streamedText = true;
    if (event.type === "response.output_item.done") {
      if (isNew) yield { ...event, type: "response.output_item.added" };
      if (event.item?.type === "message") yield* this.#unstreamedText(event.item, event.output_index);
    }
    yield event;
  }

  /** The SDK reads a message's text from deltas alone, and some servers send it only with the finished item. */
  *#unstreamedText({ id, content }: Item, output_index?: number): Generator<Event> {
    const delta = this.#streamedText ? "" : content?.map((block) => block.text ?? "").join("");
    this.#streamedText = false;
    if (delta) yield { type: "response.output_text.delta", item_id: id, output_index, delta };
  }
}
