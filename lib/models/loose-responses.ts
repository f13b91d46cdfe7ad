// On the Responses API, llama.cpp and the SDK each insist on fields that the other leaves out.
import { splitLines } from "../util/lines.ts";

interface Event {
  output_index?: number;
  item_id?: string;
  item?: { id?: string; call_id?: string };
  response?: object;
}

/** Quotes inside JSON strings are escaped, so the text of a message cannot match. */
export function withTypedReplies(body: string): string {
  return body.replaceAll('{"role":"assistant",', '{"type":"message","role":"assistant",');
}

export function withMissingFields(response: Response): Response {
  if (!response.ok || !response.body) return response;
  const itemIds: string[] = [];
  const mended = async function* (body: ReadableStream<Uint8Array>): AsyncGenerator<Uint8Array> {
    for await (const line of splitLines(body)) yield Buffer.from(`${mend(line, itemIds)}\n`);
  };
  return new Response(mended(response.body), response);
}

function mend(line: string, itemIds: string[]): string {
  if (!line.startsWith("data: {")) return line;
  const event: Event = JSON.parse(line.slice("data: ".length));
  if (event.response) event.response = { created_at: 0, model: "", ...event.response };
  if (event.item) event.item.id ??= event.item.call_id;
  const itemId = event.item?.id ?? event.item_id;
  if (itemId) {
    if (!itemIds.includes(itemId)) itemIds.push(itemId);
    event.output_index ??= itemIds.indexOf(itemId);
  }
  return `data: ${JSON.stringify(event)}`;
}
