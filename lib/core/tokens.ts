import { fullText, type Message } from "./message.ts";
import type { ModelRequest } from "./model.ts";

/** This is near enough for code and prose. Servers' own counts correct it where it matters. */
export const BYTES_PER_TOKEN = 4;
const TOKENS_PER_IMAGE = 1500;
const TOKENS_PER_MESSAGE = 4;

export function estimateTokens(text: string): number {
  return Math.ceil(Buffer.byteLength(text) / BYTES_PER_TOKEN);
}

export function messageTokens(message: Message): number {
  if (message.role === "assistant") {
    const texts = message.parts.map((part) => part.type === "call" ? part.name + part.arguments : part.text);
    return TOKENS_PER_MESSAGE + estimateTokens(texts.join(""));
  }
  const images = message.role === "tool" ? message.images?.length ?? 0 : 0;
  return TOKENS_PER_MESSAGE + estimateTokens(fullText(message)) + images * TOKENS_PER_IMAGE;
}

export function historyTokens(messages: Message[]): number {
  return messages.reduce((sum, message) => sum + messageTokens(message), 0);
}

/** What a provider puts around a request: its chat template, and its own instructions on calling tools. */
const MOST_TOKENS_ADDED = 1000;
/** The dearest model known, gpt-4o-mini, counts a large image as about this many. */
const MOST_TOKENS_PER_IMAGE = 50_000;

/**
 * Returns a number that a request's input tokens cannot exceed. An estimate will not do for a cap, since digits, hashes
 * and minified code have several times the tokens of prose. But no tokenizer makes more than one token of a byte.
 */
export function mostInputTokens(
  { system, messages, tools }: Pick<ModelRequest, "system" | "messages" | "tools">,
): number {
  const images = messages.flatMap((message) => message.role === "tool" && message.images || []);
  const texts = messages.map((message) => ({ ...message, images: undefined }));
  const schemas = tools.map(({ name, description, schema }) => ({ name, description, schema }));
  // The keys and quotes of the JSON stand for the marks that a provider puts between the parts.
  const bytes = Buffer.byteLength(JSON.stringify([system, texts, schemas]));
  return MOST_TOKENS_ADDED + bytes + images.length * MOST_TOKENS_PER_IMAGE;
}
