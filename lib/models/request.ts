import type { LanguageModelV4CallOptions, LanguageModelV4Message, SharedV4ProviderOptions } from "@ai-sdk/provider";
import { fullText, inputOf, type Message, type ToolMessage } from "../core/message.ts";
import type { ModelRequest } from "../core/model.ts";
import type { ReplyPart } from "../core/protocol/message.ts";
import type { Dialect } from "./dialect.ts";
import { detailsIn } from "./reasoning-details.ts";

type AssistantPart = Extract<LanguageModelV4Message, { role: "assistant" }>["content"][number];

/** The one pass that turns a history into a request which any provider accepts. */
export function toCallOptions(request: ModelRequest, { breakpoint, ...options }: Dialect): LanguageModelV4CallOptions {
  const prompt: LanguageModelV4Message[] = [
    { role: "system", content: request.system.toWellFormed() },
    ...toMessages(request.messages),
  ];
  for (const message of breakpoint ? breakpoints(prompt) : []) message.providerOptions = breakpoint;
  const tools = request.tools.map(({ name, description, schema }) => (
    { type: "function" as const, name, description, inputSchema: schema }
  ));
  return { ...options, prompt, tools: tools.length ? tools : undefined };
}

/** The system prompt, where the last request ended, and where this one does. */
function breakpoints(prompt: LanguageModelV4Message[]): LanguageModelV4Message[] {
  const lastReply = prompt.findLastIndex((message) => message.role === "assistant");
  return [prompt[0], prompt[lastReply - 1], prompt.at(-1)].filter((message) => message !== undefined);
}

function toMessages(messages: Message[]): LanguageModelV4Message[] {
  const converted: LanguageModelV4Message[] = [];
  let results: ToolMessage[] = [];
  for (const [index, message] of messages.entries()) {
    if (message.role === "user") converted.push({ role: "user", content: [{ type: "text", text: fullText(message) }] });
    else if (message.role === "tool") results.push(message);
    // Providers refuse a reply that holds nothing, or only reasoning.
    else if (message.parts.some((part) => part.type !== "reasoning")) converted.push(toReply(message.parts));
    if (results.length && messages[index + 1]?.role !== "tool") {
      converted.push(...toResults(results));
      results = [];
    }
  }
  return converted;
}

function toReply(parts: ReplyPart[]): LanguageModelV4Message {
  return { role: "assistant", content: parts.map(toPart), providerOptions: detailsIn(parts) };
}

function toPart(part: ReplyPart): AssistantPart {
  const providerOptions = part.provider as SharedV4ProviderOptions | undefined;
  if (part.type !== "call") return { type: part.type, text: part.text, providerOptions };
  // Servers refuse a history with broken arguments. The call's result tells the model what it sent.
  return {
    type: "tool-call",
    toolCallId: part.id,
    toolName: legal(part.name),
    input: inputOf(part) ?? {},
    providerOptions,
  };
}

/** A model can call a tool that does not exist, by a name that providers refuse in a history. */
function legal(name: string): string {
  return name.replace(/[^\w-]/g, "_").slice(0, 64) || "unnamed";
}

/** Not every protocol has images in tool results, so they follow in a message of their own. */
function toResults(results: ToolMessage[]): LanguageModelV4Message[] {
  const tool: LanguageModelV4Message = {
    role: "tool",
    content: results.map((result) => ({
      type: "tool-result",
      toolCallId: result.call,
      toolName: legal(result.name),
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
