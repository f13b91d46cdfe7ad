import type { LanguageModelV4FinishReason, LanguageModelV4StreamPart, LanguageModelV4Usage } from "@ai-sdk/provider";
import { ModelError, type OnOutput, type Reply, type Tokens } from "../core/model.ts";
import type { ReplyPart } from "../core/protocol/message.ts";
import { type Detail, detailsToPart, gatherDetails } from "./reasoning-details.ts";

type TextPart = Extract<ReplyPart, { text: string }>;

/** Gathers a stream into a whole reply, or throws: a stream that stops without its end marker is not a reply. */
export async function readReply(stream: AsyncIterable<LanguageModelV4StreamPart>, onOutput: OnOutput): Promise<Reply> {
  const parts: ReplyPart[] = [];
  const open = new Map<string, TextPart>();
  const details: Detail[] = [];
  for await (const event of stream) {
    switch (event.type) {
      case "text-start":
      case "text-delta":
      case "text-end":
      case "reasoning-start":
      case "reasoning-delta":
      case "reasoning-end": {
        const type = event.type.startsWith("text") ? "text" : "reasoning";
        let part = open.get(type + event.id);
        if (!part || event.type.endsWith("start")) {
          open.set(type + event.id, part = { type, text: "" });
          parts.push(part);
        }
        for (const [provider, data] of Object.entries(event.providerMetadata ?? {})) {
          part.provider = { ...part.provider, [provider]: { ...part.provider?.[provider], ...data } };
        }
        if ("delta" in event && event.delta) {
          part.text += event.delta;
          onOutput(type === "text" ? "text" : "other", event.delta);
        } else if (event.type === "reasoning-end") {
          // A model that hides its reasoning gives no other sign of life.
          onOutput("other", "");
        }
        break;
      }
      case "tool-input-delta":
        if (event.delta) onOutput("other", event.delta);
        break;
      case "tool-call": {
        const { toolCallId: id, toolName: name, input, providerMetadata: provider } = event;
        parts.push({ type: "call", id, name, arguments: input, provider });
        break;
      }
      case "raw":
        gatherDetails(details, event.rawValue);
        break;
      case "error":
        throw event.error;
      case "finish": {
        const finish = toFinish(event.finishReason);
        if (details.length) parts.push(detailsToPart(details));
        // Providers refuse a history that holds a blank text block.
        const kept = parts.filter((part) => part.type !== "text" || part.text.trim());
        return { parts: kept, finish, tokens: toTokens(event.usage) };
      }
    }
  }
  throw cutOff();
}

function toFinish({ unified, raw }: LanguageModelV4FinishReason): Reply["finish"] {
  if (unified === "length" || raw === "model_context_window_exceeded") return "length";
  if (unified === "content-filter") return "refused";
  if (unified === "stop" || unified === "tool-calls") return "stop";
  // Servers have their own words for a normal end, such as "eos".
  if (unified === "other" && raw && !/error|malformed/.test(raw)) return "stop";
  throw cutOff(raw);
}

function cutOff(reason?: string): ModelError {
  return new ModelError("unavailable", `The reply was cut off before its end${reason ? ` (${reason})` : ""}.`);
}

function toTokens({ inputTokens, outputTokens }: LanguageModelV4Usage): Tokens | undefined {
  // Some servers report 0 or -1 for what they do not count.
  if (!inputTokens.total || inputTokens.total < 0) return undefined;
  const cached = inputTokens.cacheRead ?? 0;
  const cacheWritten = inputTokens.cacheWrite ?? 0;
  return {
    // Some gateways leave cached tokens out of the total.
    input: inputTokens.total + (inputTokens.total < cached + cacheWritten ? cached + cacheWritten : 0),
    output: Math.max(0, outputTokens.total ?? 0),
    cached,
    cacheWritten,
  };
}
