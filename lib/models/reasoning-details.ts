// OpenRouter carries signed and encrypted reasoning in `reasoning_details`, which the SDK's chat package drops.
// Gemini and Claude refuse a tool loop that does not send them back.
import type { SharedV4ProviderOptions } from "@ai-sdk/provider";
import type { ReplyPart } from "../core/protocol/message.ts";

export type Detail = Record<string, string | number | null | undefined>;

interface Chunk {
  choices?: { delta?: { reasoning_details?: Detail[] } }[];
}

/** Text and summaries stream in fragments, with the signature last. Encrypted blocks arrive whole. */
export function gatherDetails(details: Detail[], chunk: unknown): void {
  for (const fragment of (chunk as Chunk | undefined)?.choices?.[0]?.delta?.reasoning_details ?? []) {
    const last = details.at(-1);
    const continues = last && last.type === fragment.type && last.index === fragment.index && !last.signature &&
      !fragment.data;
    if (!continues) {
      details.push({ ...fragment });
      continue;
    }
    for (const [key, value] of Object.entries(fragment)) {
      if (key === "text" || key === "summary") last[key] = `${last[key] ?? ""}${value ?? ""}`;
      else last[key] ||= value;
    }
  }
}

export function detailsToPart(details: Detail[]): ReplyPart {
  return { type: "reasoning", text: "", provider: { openaiCompatible: { reasoning_details: details } } };
}

/** The SDK copies these options into the message, but only from the message itself and not from one of its parts. */
export function detailsIn(parts: ReplyPart[]): SharedV4ProviderOptions | undefined {
  return parts.find((part) => part.provider?.openaiCompatible?.reasoning_details)?.provider as SharedV4ProviderOptions;
}
