import { fullText, type Message } from "./message.ts";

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
