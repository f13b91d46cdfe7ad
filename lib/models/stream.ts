import type { LanguageModelV4StreamPart, LanguageModelV4Usage } from "@ai-sdk/provider";
import { NO_TOKENS, type Reply, type ReplyListener, type Tokens } from "../core/model.ts";
import type { ReplyPart } from "../core/protocol/message.ts";
import { messageOf } from "../util/errors.ts";
import { ChatExtras } from "./chat-extras.ts";
import { cutOff, readFinish } from "./finish.ts";

type TextPart = Extract<ReplyPart, { text: string }>;

export interface StreamWatcher extends Pick<ReplyListener, "onOutput"> {
  /** `tier` is the one that served the request, where the reply names it. */
  onTokens(tokens: Tokens, tier?: string): void;
  /** Called when a block of reasoning opens or closes. */
  onThinking(isOpen: boolean): void;
  /** Whether the stream has carried `[DONE]`, which the SDK does not pass on. */
  readonly sawDone: boolean;
}

/** Gathers a stream into a whole reply. Throws if the stream fails, or stops without an end marker. */
export async function readReply(
  stream: AsyncIterable<LanguageModelV4StreamPart>,
  watcher: StreamWatcher,
): Promise<Reply> {
  const parts: ReplyPart[] = [];
  const open = new Map<string, TextPart>();
  const extras = new ChatExtras((delta) => watcher.onOutput("other", delta));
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
          watcher.onOutput(type, event.delta);
        }
        if (type === "reasoning" && !("delta" in event)) watcher.onThinking(event.type === "reasoning-start");
        break;
      }
      case "tool-input-delta":
        if (event.delta) watcher.onOutput("other", event.delta);
        break;
      case "tool-call": {
        const { toolCallId: id, toolName: name, input, providerMetadata: provider } = event;
        parts.push({ type: "call", id, name, arguments: input, provider });
        break;
      }
      case "raw":
        extras.read(event.rawValue);
        break;
      case "error":
        // The SDK reports a chat stream with no finish reason as an error, and then finishes it.
        if (watcher.sawDone && /without a finish reason/.test(messageOf(event.error))) break;
        throw event.error;
      case "finish": {
        const tokens = toTokens(event.usage);
        const tier = Object.values(event.providerMetadata ?? {}).find((data) => data.serviceTier)?.serviceTier;
        if (tokens) watcher.onTokens(tokens, tier?.toString());
        const endedByDone = watcher.sawDone && extras.isChat && !event.finishReason.raw;
        const ending = readFinish(
          endedByDone ? { unified: "stop", raw: undefined } : event.finishReason,
          extras.upstreamFinish,
        );
        // Providers refuse a history that holds a blank text block.
        const kept = parts.filter((part) => part.type !== "text" || part.text.trim());
        return { parts: extras.addTo(kept), ...ending };
      }
    }
  }
  throw cutOff();
}

function toTokens({ inputTokens, outputTokens }: LanguageModelV4Usage): Tokens | undefined {
  // Some servers report 0 or -1 for what they do not count.
  const output = Math.max(0, outputTokens.total ?? 0);
  if (!inputTokens.total || inputTokens.total < 0) return output ? { ...NO_TOKENS, output } : undefined;
  const cached = inputTokens.cacheRead ?? 0;
  const cacheWritten = inputTokens.cacheWrite ?? 0;
  return {
    // Some gateways leave cached tokens out of the total.
    input: inputTokens.total + (inputTokens.total < cached + cacheWritten ? cached + cacheWritten : 0),
    output,
    cached,
    cacheWritten,
  };
}
