import { isJsonObject } from "../util/objects.ts";

/** Signatures and the like, which go back to the provider unchanged. */
export type ProviderData = Record<string, Record<string, unknown>>;

export interface Call {
  type: "call";
  id: string;
  name: string;
  /** As the model sent them: possibly not JSON. */
  arguments: string;
  provider?: ProviderData;
}

export type ReplyPart = Call | { type: "text" | "reasoning"; text: string; provider?: ProviderData };

/** A nested rule or an active skill. It rides on a message, and outlives that message's compaction. */
export interface Attachment {
  /** The path of the file that it came from. */
  key: string;
  text: string;
}

export interface Image {
  mediaType: string;
  base64: string;
}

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

/** A message's text as the model reads it. */
export function fullText({ text, attachments = [] }: UserMessage | ToolMessage): string {
  return [text, ...attachments.map((attachment) => attachment.text)].join("\n\n");
}

/** A call's arguments, or nothing if they are not a JSON object. */
export function inputOf(call: Call): Record<string, unknown> | undefined {
  try {
    const text = call.arguments.trim() || "{}";
    const input = JSON.parse(text, (_, value) => typeof value === "string" ? value.toWellFormed() : value);
    return isJsonObject(input) ? input : undefined;
  } catch {
    return undefined;
  }
}
