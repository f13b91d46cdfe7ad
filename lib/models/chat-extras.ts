// What chat servers send beyond OpenAI's own protocol, which the SDK drops or renames, and how it goes back to them.
import type { JSONObject } from "@ai-sdk/provider";
import { replyText } from "../core/message.ts";
import type { ReplyPart } from "../core/protocol/message.ts";

/** A piece of OpenRouter's `reasoning_details`. Gemini and Claude refuse a tool loop that does not send them back. */
type Detail = Record<string, string | number | null | undefined>;

interface Chunk {
  error?: unknown;
  object?: string;
  choices?: {
    error?: unknown;
    delta?: { content?: unknown; reasoning?: string; reasoning_content?: string; reasoning_details?: Detail[] };
    native_finish_reason?: string | null;
  }[];
}

/** Gathers the extras from the raw chunks of one reply. */
export class ChatExtras {
  /** Whether any chunk of a chat completion has come. */
  isChat = false;
  /** The finish reason of the provider behind OpenRouter. */
  upstreamFinish?: string;
  #reasoningField?: string;
  readonly #details: Detail[] = [];

  /** `onReasoning` is called for reasoning that the SDK does not report. */
  constructor(private readonly onReasoning: (delta: string) => void) {}

  /** Takes in one chunk. Throws the error that it holds, since the SDK misses or garbles some servers' errors. */
  read(raw: unknown): void {
    const chunk = raw as Chunk | undefined;
    const choice = chunk?.choices?.[0];
    const error = chunk?.object === "error" ? chunk.error ?? chunk : chunk?.error ?? choice?.error;
    if (error) throw error;
    if (!choice) return;
    this.isChat = true;
    this.upstreamFinish = choice.native_finish_reason ?? this.upstreamFinish;
    const { delta } = choice;
    if (delta?.reasoning_content) this.#reasoningField ??= "reasoning_content";
    if (delta?.reasoning) this.#reasoningField ??= "reasoning";
    // Mistral sends reasoning as blocks of the content.
    if (Array.isArray(delta?.content)) this.#reasoningField ??= "content";
    for (const fragment of delta?.reasoning_details ?? []) {
      this.#addDetail(fragment);
      const content = fragment.text || fragment.summary || fragment.data;
      if (content && !delta?.reasoning) this.onReasoning(String(content));
    }
  }

  /** Returns the reply's parts with all that is needed to send its reasoning back. */
  addTo(parts: ReplyPart[]): ReplyPart[] {
    const named = parts.map((part) => part.type === "reasoning" ? { ...part, field: this.#reasoningField } : part);
    if (!this.#details.length) return named;
    return [...named, {
      type: "reasoning",
      text: "",
      provider: { openaiCompatible: { reasoning_details: this.#details } },
    }];
  }

  /** Text and summaries stream in fragments, with the signature last. Encrypted blocks arrive whole. */
  #addDetail(fragment: Detail): void {
    const last = this.#details.at(-1);
    const continues = last && last.type === fragment.type && last.index === fragment.index && !last.signature &&
      !fragment.data;
    if (!continues) return void this.#details.push({ ...fragment });
    for (const [key, value] of Object.entries(fragment)) {
      if (key === "text" || key === "summary") last[key] = `${last[key] ?? ""}${value ?? ""}`;
      else last[key] ||= value;
    }
  }
}

/** Returns the fields of a chat message that carry a reply's reasoning, under the names that it came in. */
export function reasoningFields(parts: ReplyPart[]): JSONObject {
  const reasoning = parts.flatMap((part) => part.type === "reasoning" ? part : []);
  const details = reasoning.find((part) => part.provider?.openaiCompatible)?.provider?.openaiCompatible as JSONObject;
  const text = reasoning.map((part) => part.text).join("");
  if (!text) return { ...details };
  // Reasoning from another protocol, or from an older log, has no field.
  const field = reasoning.find((part) => part.field)?.field ?? "reasoning_content";
  if (field !== "content") return { ...details, [field]: text };
  const answer = replyText(parts);
  return {
    content: [
      { type: "thinking", thinking: [{ type: "text", text }] },
      ...answer ? [{ type: "text", text: answer }] : [],
    ],
  };
}
