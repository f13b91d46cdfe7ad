import { isJsonObject } from "../util/objects.ts";
import type { Attachment, Call, Image, ReplyPart } from "./protocol/message.ts";

export interface UserMessage {
  role: "user";
  text: string;
  attachments?: Attachment[];
}

export interface ToolMessage {
  role: "tool";
  call: string;
  name: string;
  text: string;
  isError: boolean;
  images?: Image[];
  attachments?: Attachment[];
}

export type Message = UserMessage | ToolMessage | { role: "assistant"; parts: ReplyPart[] };

export function replyText(parts: ReplyPart[]): string {
  return parts.map((part) => part.type === "text" ? part.text : "").join("");
}

/** Returns a message's text with its attachments, as the model reads it. */
export function fullText({ text, attachments = [] }: UserMessage | ToolMessage): string {
  return [text, ...attachments.map((attachment) => attachment.text)].join("\n\n");
}

/** Removes a reply's reasoning, and the signatures on its other parts. Other messages are returned as they are. */
export function withoutReasoning(message: Message): Message {
  if (message.role !== "assistant") return message;
  const kept = message.parts.filter((part) => part.type !== "reasoning");
  return { role: "assistant", parts: kept.map((part) => ({ ...part, provider: undefined })) };
}

/** Parses a call's arguments. Returns undefined if they are not a JSON object. */
export function inputOf(call: Call): Record<string, unknown> | undefined {
  try {
    const text = call.arguments.trim() || "{}";
    const input = JSON.parse(text, (_, value) => typeof value === "string" ? value.toWellFormed() : value);
    return isJsonObject(input) ? input : undefined;
  } catch {
    return undefined;
  }
}
