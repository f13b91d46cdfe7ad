// For wire formats that the scripted model does not speak: a server that plays back responses and records requests.
import { crc32 } from "node:zlib";

/** Each of `responses` is a function that makes one. The last repeats. */
export function startCanned(...responses) {
  const requests = [];
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    async fetch(request) {
      if (request.method !== "POST") return new Response(null, { status: 404 });
      const { pathname, search } = new URL(request.url);
      requests.push({ url: pathname + search, headers: request.headers.toJSON(), body: await request.json() });
      return responses[Math.min(requests.length, responses.length) - 1]();
    },
  });
  return { url: server.url.origin, requests, [Symbol.dispose]: () => server.stop(true) };
}

export const jsonError = (status, body) => () => Response.json(body, { status });

/** Each event is an object, a string to send as its data, or a number of milliseconds to wait. */
export const eventStream = (...events) => () =>
  new Response(async function* () {
    for (const event of events) {
      if (typeof event === "number") await Bun.sleep(event);
      else yield `data: ${typeof event === "string" ? event : JSON.stringify(event)}\n\n`;
    }
  }, { headers: { "content-type": "text/event-stream" } });

/** Bedrock's binary framing, of `[type, payload]` pairs. */
export const awsEventStream = (...events) => () =>
  new Response(Buffer.concat(events.map(awsFrame)), {
    headers: { "content-type": "application/vnd.amazon.eventstream" },
  });

function awsFrame([type, payload]) {
  const kind = type.endsWith("Exception") ? "exception" : "event";
  const headers = Buffer.concat([awsHeader(":message-type", kind), awsHeader(`:${kind}-type`, type)]);
  const body = Buffer.from(JSON.stringify(payload));
  const lengths = Buffer.concat([uint32(16 + headers.length + body.length), uint32(headers.length)]);
  return withChecksum(Buffer.concat([withChecksum(lengths), headers, body]));
}

function awsHeader(name, value) {
  const stringType = 7;
  return Buffer.from([name.length, ...Buffer.from(name), stringType, 0, value.length, ...Buffer.from(value)]);
}

const withChecksum = (bytes) => Buffer.concat([bytes, uint32(crc32(bytes))]);

function uint32(number) {
  const bytes = Buffer.alloc(4);
  bytes.writeUInt32BE(number);
  return bytes;
}
