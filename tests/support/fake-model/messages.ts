// Anthropic's Messages API. Like current Claude models, it binds each thinking block to all that came before it.
import { blocksOf, halves, ofType, sign, textOf } from "./request.ts";

const ERROR_TYPES = {
  401: "authentication_error",
  402: "billing_error",
  403: "permission_error",
  404: "not_found_error",
  413: "request_too_large",
  429: "rate_limit_error",
  529: "overloaded_error",
};

const imagesOf = (blocks) =>
  ofType(blocks, "image").map(({ source }) => `data:${source.media_type};base64,${source.data}`);

/** Returns a digest of all that comes before each message, and last one of the whole request. */
function prefixesOf({ system, tools, messages }) {
  const encode = (value) => JSON.stringify(value, (key, value) => key === "cache_control" ? undefined : value);
  const prefixes = [sign(encode([blocksOf(system), tools]))];
  for (const { role, content } of messages) prefixes.push(sign(encode([role, blocksOf(content)]), prefixes.at(-1)));
  return prefixes;
}

/** Results and user messages arrive merged into one message; each block becomes a turn, as in the other protocols. */
function readTurns({ role, content }, prefix) {
  const blocks = blocksOf(content);
  if (role === "assistant") {
    return {
      role,
      prefix,
      text: textOf(blocks),
      calls: ofType(blocks, "tool_use").map(({ id, name, input }) => ({ id, name, arguments: JSON.stringify(input) })),
      reasoning: ofType(blocks, "thinking").map(({ thinking, signature }) => ({ text: thinking, signature })),
    };
  }
  return blocks.map((block) =>
    block.type === "tool_result"
      ? { role: "tool", id: block.tool_use_id, text: textOf(block.content), images: imagesOf(blocksOf(block.content)) }
      : { role: "user", text: textOf([block]), images: imagesOf([block]) }
  );
}

/** Each content block as it starts, and its deltas. */
function* contentBlocks(reply) {
  if (reply.reasoning) {
    yield [{ type: "thinking", thinking: "" }, [
      ...halves(reply.reasoning).map((thinking) => ({ type: "thinking_delta", thinking })),
      { type: "signature_delta", signature: reply.signature },
    ]];
  }
  if (reply.text) yield [{ type: "text", text: "" }, halves(reply.text).map((text) => ({ type: "text_delta", text }))];
  for (const { id, name, arguments: input } of reply.calls) {
    const deltas = halves(input).map((partial_json) => ({ type: "input_json_delta", partial_json }));
    yield [{ type: "tool_use", id, name, input: {} }, deltas];
  }
}

export const messages = {
  api: "messages",
  path: "/messages",
  ping: 'event: ping\ndata: {"type":"ping"}\n\n',
  streamError: { type: "error", error: { type: "overloaded_error", message: "Overloaded" } },

  errorBody: ({ status, message, code }) => ({
    type: "error",
    error: { type: code ?? ERROR_TYPES[status] ?? (status >= 500 ? "api_error" : "invalid_request_error"), message },
  }),

  read(body) {
    const prefixes = prefixesOf(body);
    return {
      system: textOf(body.system),
      tools: (body.tools ?? []).map((tool) => ({ name: tool.name, schema: tool.input_schema })),
      turns: body.messages.flatMap((message, at) => readTurns(message, prefixes[at])),
      prefix: prefixes.at(-1),
    };
  },

  refusal(body) {
    const prefixes = prefixesOf(body);
    const at = body.messages.findIndex(({ content }, at) =>
      ofType(blocksOf(content), "thinking").some((block) => block.signature !== sign(block.thinking, prefixes[at]))
    );
    if (at < 0) return undefined;
    return `messages.${at}.content.0: Invalid \`signature\` in \`thinking\` block. The block is bound to a different conversation.`;
  },

  *violations({ body, headers }) {
    if (!headers["anthropic-version"]) yield "no anthropic-version header";
    if (!(body.max_tokens > 0)) yield "no max_tokens";
    if (body.thinking?.budget_tokens < 1024) yield "a thinking budget below 1024";
    if (body.thinking?.budget_tokens >= body.max_tokens) yield "a thinking budget that is not below max_tokens";
    for (const { content } of body.messages) {
      if (content.length === 0) yield "a message with no content";
    }
    const blocks = [body.system, ...body.messages.map((message) => message.content)].flatMap(blocksOf);
    const inResults = ofType(blocks, "tool_result").flatMap(({ content }) => Array.isArray(content) ? content : []);
    for (const block of [...blocks, ...inResults]) {
      if (block.type === "text" && !block.text.trim()) yield "an empty text block";
      if (block.type === "thinking" && block.cache_control) yield "a cache breakpoint on a thinking block";
      if (block.is_error && !block.content?.length) yield "an error result with no content";
    }
  },

  *content(reply, body) {
    // This protocol has no way to leave usage out: servers that do not count send zeros.
    const usage = {
      input_tokens: (reply.usage?.[0] ?? 0) - reply.cached,
      cache_read_input_tokens: reply.cached,
      cache_creation_input_tokens: 0,
      output_tokens: 0,
    };
    const message = {
      id: `msg_${reply.id}`,
      type: "message",
      role: "assistant",
      model: body.model,
      content: [],
      usage,
    };
    yield { type: "message_start", message };
    for (const [index, [content_block, deltas]] of [...contentBlocks(reply)].entries()) {
      yield { type: "content_block_start", index, content_block };
      for (const delta of deltas) yield { type: "content_block_delta", index, delta };
      yield { type: "content_block_stop", index };
    }
  },

  *ending(reply) {
    const stop_reason = reply.finish === "length" ? "max_tokens" : reply.calls.length > 0 ? "tool_use" : "end_turn";
    yield { type: "message_delta", delta: { stop_reason }, usage: { output_tokens: reply.usage?.[1] ?? 0 } };
    yield { type: "message_stop" };
  },
};
