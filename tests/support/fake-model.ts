// A scripted model server on loopback. It speaks chat completions, Responses and Messages, and is as strict as the
// hosted providers: what they would refuse gets a 400 and a line in `violations`, which fails the test.
// A rule that a client can only learn from a refusal gets the provider's own 400, and a line in `refusals`.
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { chat } from "./fake-model/chat.ts";
import { messages } from "./fake-model/messages.ts";
import { describeRequest, sign } from "./fake-model/request.ts";
import { responses } from "./fake-model/responses.ts";
import { findViolations } from "./fake-model/rules.ts";

export * from "./fake-model/replies.ts";

const PROTOCOLS = [chat, responses, messages];

/** `answer(request, model)` gives the reply to each request. It may be async, or be the reply itself. */
export function startModel(answer) {
  const reasoningByCallId = new Map();
  let open = 0;

  const server = createServer({ requestTimeout: 0, keepAliveTimeout: 0 }, async (incoming, response) => {
    const path = incoming.url.split("?")[0];
    const protocol = PROTOCOLS.find((candidate) => path.endsWith(candidate.path));
    if (!protocol || incoming.method !== "POST") return sendError(response, chat, { status: 404, message: "No route" });

    model.mostOpen = Math.max(model.mostOpen, ++open);
    response.once("close", () => open--);
    try {
      await handle(protocol, incoming, response);
    } catch (error) {
      if (incoming.socket.destroyed) return;
      // A script that throws must fail its test, and not be retried as a 500 would be.
      model.violations.push(`the fake model threw: ${error.stack}`);
      sendError(response, protocol, { status: 400, message: String(error) });
    }
  });

  async function handle(protocol, incoming, response) {
    const body = await json(incoming);
    const conversation = protocol.read(body);
    const request = describeRequest(protocol.api, incoming, body, conversation);
    const refusal = protocol.refusal?.(body);
    if (refusal) {
      model.refusals.push(refusal);
      // After a refused signature, a client may leave out any reasoning.
      if (refusal.includes("signature")) reasoningByCallId.clear();
      return sendError(response, protocol, { status: 400, message: refusal });
    }
    model.requests.push(request);

    const violations = [...findViolations(body, conversation, reasoningByCallId), ...protocol.violations(request)];
    model.violations.push(...violations);
    if (violations.length > 0) return sendError(response, protocol, { status: 400, message: violations.join("; ") });

    let scripted = answer;
    while (typeof scripted === "function") scripted = await scripted(request, model);
    if (scripted === undefined) throw new Error("the script gave no reply");
    if (scripted.error) return sendError(response, protocol, scripted.error);
    if (scripted.fault === "never") return;
    if (scripted.fault === "reset") return incoming.socket.destroy();

    const reply = withDefaults(scripted);
    // No provider writes, or bills, more than the request allows.
    const limit = body.max_tokens ?? body.max_completion_tokens ?? body.max_output_tokens;
    if (reply.usage?.[1] > limit) reply.usage = [reply.usage[0], limit];
    if (reply.reasoning) {
      reply.signature = sign(reply.reasoning, conversation.prefix);
      const sent = { text: reply.reasoning, field: reply.reasoningField, prefix: conversation.prefix };
      for (const { id } of reply.calls) reasoningByCallId.set(id, sent);
    }
    sendStream(response, protocol, reply, body);
  }

  server.listen({ port: 0, host: "127.0.0.1", backlog: 2048 });
  const model = {
    url: `http://127.0.0.1:${server.address().port}/v1`,
    requests: [],
    violations: [],
    refusals: [],
    mostOpen: 0,
    close() {
      server.closeAllConnections();
      server.close();
    },
  };
  return model;
}

function withDefaults(scripted) {
  const reply = typeof scripted === "string" ? { text: scripted } : scripted;
  // Random, so that a run resumed against a second server never sees an id twice.
  const newId = () => crypto.randomUUID().replaceAll("-", "").slice(0, 16);
  return {
    usage: [100, 10],
    cached: 0,
    reasoningField: "reasoning_content",
    ...reply,
    id: newId(),
    calls: (reply.calls ?? []).map(([name, input = {}]) => ({
      id: `call_${newId()}`,
      name,
      arguments: typeof input === "string" ? input : JSON.stringify(input),
    })),
  };
}

function sendError(response, protocol, error) {
  response.writeHead(error.status, { "content-type": "application/json", ...error.headers });
  response.end(JSON.stringify(protocol.errorBody(error)));
}

function sendStream(response, protocol, reply, body) {
  const encode = (events) => [...events].map(serverSentEvent).join("");
  const content = encode(protocol.content(reply, body));
  response.writeHead(200, { "content-type": "text/event-stream" });
  switch (reply.fault) {
    case "cut":
      // Without the pause, a client learns of the cut before it has read the text.
      return response.write(content, () => setTimeout(() => response.destroy(), 30));
    case "stall": {
      // Bytes keep coming, so only a timer that counts model output notices.
      const pings = setInterval(() => response.write(protocol.ping), 100);
      response.once("close", () => clearInterval(pings));
      return response.write(content);
    }
    case "error-in-200":
      return response.end(content + encode([protocol.streamError]));
    case "no-end-marker":
      return response.end(content);
    default:
      return response.end(content + encode(protocol.ending(reply, body)));
  }
}

function serverSentEvent(event) {
  const name = event.type ? `event: ${event.type}\n` : "";
  return `${name}data: ${typeof event === "string" ? event : JSON.stringify(event)}\n\n`;
}
