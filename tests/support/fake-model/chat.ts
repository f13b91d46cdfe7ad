// OpenAI's chat completions. Reasoning travels in the reply's `reasoningField`, and is signed on the first call as
// Gemini does. A model with a name of Mistral's gets Mistral's rules.
import { blocksOf, halves, ofType, textOf } from "./request.ts";

const isSystem = (message) => message.role === "system" || message.role === "developer";

function readTurn(message) {
  const text = textOf(message.content);
  if (message.role === "tool") return { role: "tool", id: message.tool_call_id, text };
  if (message.role === "user") {
    const images = ofType(blocksOf(message.content), "image_url").map((block) => block.image_url.url);
    return { role: "user", text, images };
  }
  const calls = message.tool_calls ?? [];
  const signed = calls.length > 0 && { signature: calls[0].extra_content?.google?.thought_signature };
  return {
    role: "assistant",
    text,
    calls: calls.map((call) => ({ id: call.id, ...call.function })),
    reasoning: ["reasoning_content", "reasoning"].filter((field) => message[field])
      .map((field) => ({ text: message[field], field, ...signed })),
  };
}

const chunk = (reply, fields) => ({ id: `chatcmpl-${reply.id}`, object: "chat.completion.chunk", ...fields });
const delta = (reply, delta, finish_reason = null) => chunk(reply, { choices: [{ index: 0, delta, finish_reason }] });

export const chat = {
  api: "chat",
  path: "/chat/completions",
  ping: ": ping\n\n",
  streamError: { error: { message: "The server had an error", type: "server_error", param: null, code: null } },

  errorBody: ({ status, message, code = null }) => ({
    error: { message, type: status >= 500 ? "server_error" : "invalid_request_error", param: null, code },
  }),

  read: (body) => ({
    system: body.messages.filter(isSystem).map((message) => textOf(message.content)).join("\n"),
    tools: (body.tools ?? []).map((tool) => ({ name: tool.function.name, schema: tool.function.parameters })),
    turns: body.messages.filter((message) => !isSystem(message)).map(readTurn),
  }),

  refusal({ model, messages }) {
    if (!/stral/.test(model)) return undefined;
    const roles = messages.map((message) => message.role).join();
    if (roles.includes("tool,user")) return "Unexpected role 'user' after role 'tool'";
    if (roles.includes("user,user")) return "Conversation roles must alternate user and assistant roles.";
    const id = messages.map((message) => message.tool_call_id).find((id) => id && !/^[a-zA-Z0-9]{9}$/.test(id));
    return id && `Tool call id was ${id} but must be a-z, A-Z, 0-9, with a length of 9.`;
  },

  *violations({ body }) {
    if (body.tools?.length === 0) yield "an empty list of tools";
    if (body.tool_choice && !body.tools) yield "tool_choice without tools";
    for (const { role, content, tool_calls } of body.messages) {
      if (tool_calls?.length === 0) yield "an empty list of calls";
      if (role !== "user" && ofType(blocksOf(content), "image_url").length > 0) yield `an image in a ${role} message`;
    }
  },

  *content(reply) {
    yield delta(reply, { role: "assistant", content: "" });
    for (const half of halves(reply.reasoning ?? "")) yield delta(reply, { [reply.reasoningField]: half });
    for (const content of halves(reply.text ?? "")) yield delta(reply, { content });
    for (const [index, { id, name, arguments: input }] of reply.calls.entries()) {
      const signed = index === 0 && reply.signature &&
        { extra_content: { google: { thought_signature: reply.signature } } };
      yield delta(reply, {
        tool_calls: [{ index, id, type: "function", function: { name, arguments: "" }, ...signed }],
      });
      for (const half of halves(input)) yield delta(reply, { tool_calls: [{ index, function: { arguments: half } }] });
    }
  },

  *ending(reply, body) {
    yield delta(reply, {}, reply.finish ?? (reply.calls.length > 0 ? "tool_calls" : "stop"));
    if (reply.usage && body.stream_options?.include_usage) {
      const [input, output] = reply.usage;
      const usage = {
        prompt_tokens: input,
        completion_tokens: output,
        total_tokens: input + output,
        prompt_tokens_details: { cached_tokens: reply.cached },
      };
      yield chunk(reply, { choices: [], usage });
    }
    yield "[DONE]";
  },
};
