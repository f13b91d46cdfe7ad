import type { LanguageModelV4CallOptions, LanguageModelV4Message, SharedV4ProviderOptions } from "@ai-sdk/provider";
import { fullText, inputOf, type Message, type ToolMessage } from "../core/message.ts";
import type { ModelRequest } from "../core/model.ts";
import type { ReplyPart } from "../core/protocol/message.ts";
import { reasoningFields } from "./chat-extras.ts";
import type { Dialect } from "./dialect.ts";
import type { Api } from "./providers.ts";
import type { Quirks } from "./quirks.ts";

type AssistantPart = Extract<LanguageModelV4Message, { role: "assistant" }>["content"][number];

/** The protocol and the rules of the server that a request is for. */
type Target = Quirks & { api: Api };

/** Goes between a tool result and a user message, for servers that want a reply there. */
const FILLER_REPLY = "I have the results.";

/** Every request repeats all earlier calls, and parsing them each time was a tenth of a step. */
const inputs = new WeakMap<ReplyPart, object>();

/** Turns a history into a request that the server accepts. */
export function toCallOptions(
  request: ModelRequest,
  { breakpoint, ...options }: Dialect,
  target: Target,
): LanguageModelV4CallOptions {
  const messages = toMessages(request.messages, target);
  const prompt: LanguageModelV4Message[] = [
    { role: "system", content: request.system.toWellFormed() },
    ...target.alternatesRoles ? withAlternatingRoles(messages) : messages,
  ];
  for (const message of breakpoint ? breakpoints(prompt) : []) message.providerOptions = breakpoint;
  const tools = request.tools.map(({ name, description, schema }) => (
    { type: "function" as const, name, description, inputSchema: schema }
  ));
  return { ...options, prompt, tools: tools.length ? tools : undefined };
}

/** Returns the messages that end a prefix to cache: the system prompt, the previous request and this one. */
function breakpoints(prompt: LanguageModelV4Message[]): LanguageModelV4Message[] {
  const lastReply = prompt.findLastIndex((message) => message.role === "assistant");
  return [prompt[0], prompt[lastReply - 1], prompt.at(-1)].filter((message) => message !== undefined);
}

function toMessages(messages: Message[], target: Target): LanguageModelV4Message[] {
  const converted: LanguageModelV4Message[] = [];
  let results: ToolMessage[] = [];
  for (const [index, message] of messages.entries()) {
    if (message.role === "user") converted.push({ role: "user", content: [{ type: "text", text: fullText(message) }] });
    else if (message.role === "tool") results.push(message);
    // Providers refuse a reply that holds nothing, or only reasoning.
    else if (message.parts.some((part) => part.type !== "reasoning")) converted.push(toReply(message.parts, target));
    if (results.length && messages[index + 1]?.role !== "tool") {
      converted.push(...toResults(results, target));
      results = [];
    }
  }
  return converted;
}

/** Joins user messages that follow each other, and puts a short reply between a tool result and a user message. */
function withAlternatingRoles(messages: LanguageModelV4Message[]): LanguageModelV4Message[] {
  const alternating: LanguageModelV4Message[] = [];
  for (const message of messages) {
    const previous = alternating.at(-1);
    if (message.role === "user" && previous?.role === "user") {
      previous.content.push(...message.content);
      continue;
    }
    if (message.role === "user" && previous?.role === "tool") {
      alternating.push({ role: "assistant", content: [{ type: "text", text: FILLER_REPLY }] });
    }
    alternating.push(message);
  }
  return alternating;
}

function toReply(parts: ReplyPart[], target: Target): LanguageModelV4Message {
  if (target.api !== "chat") return { role: "assistant", content: parts.map((part) => toPart(part, target)) };
  // The SDK would send all reasoning as `reasoning_content`. It copies these options into the message as they are.
  const providerOptions = target.refusesReasoning ? undefined : { openaiCompatible: reasoningFields(parts) };
  const content = parts.filter((part) => part.type !== "reasoning").map((part) => toPart(part, target));
  return { role: "assistant", content, providerOptions };
}

function toPart(part: ReplyPart, target: Target): AssistantPart {
  const providerOptions = part.provider as SharedV4ProviderOptions | undefined;
  if (part.type !== "call") return { type: part.type, text: part.text, providerOptions };
  // Servers refuse a history with broken arguments. The call's result tells the model what it sent.
  return {
    type: "tool-call",
    toolCallId: legalId(part.id, target),
    toolName: legalName(part.name),
    input: inputs.getOrInsertComputed(part, () => inputOf(part) ?? {}),
    providerOptions,
  };
}

/** A model can call a tool that does not exist, by a name that providers refuse in a history. */
function legalName(name: string): string {
  return name.replace(/[^\w-]/g, "_").slice(0, 64) || "unnamed";
}

/** An id from another model, or one of helix's own, may not suit this server. */
function legalId(id: string, { api, shortCallIds }: Target): string {
  if (shortCallIds && !/^[a-zA-Z0-9]{9}$/.test(id)) return Bun.hash(id).toString(36).padStart(9, "0").slice(-9);
  return api === "messages" || api === "bedrock" ? id.replace(/[^\w-]/g, "_") : id;
}

/** Not every protocol has images in tool results, so they follow in a message of their own. */
function toResults(results: ToolMessage[], target: Target): LanguageModelV4Message[] {
  const tool: LanguageModelV4Message = {
    role: "tool",
    content: results.map((result) => ({
      type: "tool-result",
      toolCallId: legalId(result.call, target),
      toolName: legalName(result.name),
      output: { type: result.isError ? "error-text" : "text", value: fullText(result) },
    })),
  };
  const images = results.flatMap((result) => result.images ?? []);
  if (!images.length) return [tool];
  return [tool, {
    role: "user",
    content: images.map(({ mediaType, base64 }) => ({ type: "file", mediaType, data: { type: "data", data: base64 } })),
  }];
}
