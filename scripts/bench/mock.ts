// An instant model that checks nothing, so that its own cost stays out of the figures.
export type Answer = string | { calls: [name: string, input: unknown][] };

export interface Seen {
  /** When the request arrived, by `performance.now()`. */
  at: number;
  body: string;
}

export interface Mock {
  /** Without the /v1. */
  origin: string;
  answer: (request: Seen) => Answer | Promise<Answer>;
  stop(): void;
}

type Call = { id: string; name: string; arguments: string };
type Writer = (text: string, calls: Call[]) => Record<string, unknown>[];

const chat: Writer = (text, calls) => {
  const tool_calls = calls.map(({ id, ...rest }, index) => ({ index, id, type: "function", function: rest }));
  const usage = { prompt_tokens: 2000, completion_tokens: 10, total_tokens: 2010 };
  return [
    {
      id: "c",
      choices: [{ index: 0, delta: { role: "assistant", ...calls.length ? { tool_calls } : { content: text } } }],
    },
    { id: "c", choices: [{ index: 0, delta: {}, finish_reason: calls.length ? "tool_calls" : "stop" }], usage },
  ];
};

const messages: Writer = (text, calls) => {
  const blocks = calls.length
    ? calls.map((
      { id, name, arguments: partial_json },
    ) => [{ type: "tool_use", id, name, input: {} }, { type: "input_json_delta", partial_json }])
    : [[{ type: "text", text: "" }, { type: "text_delta", text }]];
  const message = { id: `msg_${crypto.randomUUID()}`, type: "message", role: "assistant", model: "m1", content: [] };
  return [
    { type: "message_start", message: { ...message, usage: { input_tokens: 2000, output_tokens: 1 } } },
    ...blocks.flatMap(([content_block, delta], index) => [
      { type: "content_block_start", index, content_block },
      { type: "content_block_delta", index, delta },
      { type: "content_block_stop", index },
    ]),
    {
      type: "message_delta",
      delta: { stop_reason: calls.length ? "tool_use" : "end_turn" },
      usage: { output_tokens: 10 },
    },
    { type: "message_stop" },
  ];
};

const responses: Writer = (text, calls) => {
  const items = calls.length
    ? calls.map((call) => ({ ...call, type: "function_call", call_id: call.id, status: "completed" }))
    : [{ type: "message", id: "m", role: "assistant", content: [{ type: "output_text", text }] }];
  return [
    { type: "response.created", response: { id: "r" } },
    ...items.map((item, output_index) => ({ type: "response.output_item.done", output_index, item })),
    {
      type: "response.completed",
      response: { id: "r", usage: { input_tokens: 2000, output_tokens: 10, total_tokens: 2010 } },
    },
  ];
};

const WRITERS: Record<string, Writer> = {
  "/v1/chat/completions": chat,
  "/v1/messages": messages,
  "/v1/responses": responses,
};

export function startMock(): Mock {
  let made = 0;
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    idleTimeout: 0,
    async fetch(request) {
      const at = performance.now();
      const write = WRITERS[new URL(request.url).pathname];
      if (!write || request.method !== "POST") return new Response("{}", { status: 404 });
      const answer = await mock.answer({ at, body: await request.text() });
      const calls = typeof answer === "string"
        ? []
        : answer.calls.map(([name, input]) => ({ id: `call_${++made}`, name, arguments: JSON.stringify(input) }));
      const frames = write(String(answer), calls).map((event) =>
        `${event.type ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`
      );
      return new Response(frames.join("") + (write === chat ? "data: [DONE]\n\n" : ""), {
        headers: { "content-type": "text/event-stream" },
      });
    },
  });
  const mock: Mock = { origin: server.url.origin, answer: () => "done", stop: () => server.stop(true) };
  return mock;
}
