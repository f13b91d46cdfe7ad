import type { JSONObject, LanguageModelV4CallOptions, SharedV4ProviderOptions } from "@ai-sdk/provider";
import type { ModelRequest } from "../core/model.ts";
import type { Effort } from "../core/settings.ts";
import { claudeVersion } from "./claude.ts";
import type { Provider } from "./providers.ts";

/** What one kind of server must be told beyond the conversation itself. */
export interface Dialect
  extends Pick<LanguageModelV4CallOptions, "reasoning" | "providerOptions" | "maxOutputTokens" | "includeRawChunks"> {
  /** Marks a message as the end of a prefix to cache, where caching is not automatic. */
  breakpoint?: SharedV4ProviderOptions;
}

/** OpenAI's models that refuse every reasoning option. */
const CANNOT_REASON = /gpt-[34]|gpt-.*chat|chatgpt/;
/** Claude 5 thinks unasked and by default streams none of it, which looks like a stall on a route without pings. */
const VISIBLE_THINKING = { type: "adaptive", display: "summarized" };
/** Gemini thinks from version 2.5, for minutes at times, and sends nothing meanwhile unless it is asked to. */
const THINKING_GEMINI = /gemini-(2\.5|[3-9]|.*latest)/;
const THINKING_SHARE: Record<Effort, number> = { low: 0.1, medium: 0.3, high: 0.6 };
const MIN_THINKING_BUDGET = 1024;

/** Returns the options for one request. `limit` bounds the reply with its reasoning, and replaces any default. */
export function dialectOf(provider: Provider, id: string, request: ModelRequest, limit?: number): Dialect {
  const dialect = defaultDialect(provider, id, request);
  if (!limit) return dialect;
  const takesBudget = claudeVersion(id) <= 4.5 || provider.api === "messages" && !id.includes("claude-");
  if (!request.effort || !takesBudget || provider.api !== "messages" && provider.api !== "bedrock") {
    return { ...dialect, maxOutputTokens: limit };
  }
  // For these models effort is a budget of tokens, which the SDK adds to the limit. So it is taken out of it first.
  const budgetTokens = Math.max(MIN_THINKING_BUDGET, Math.round(limit * THINKING_SHARE[request.effort]));
  if (budgetTokens >= limit) return { ...dialect, reasoning: undefined, maxOutputTokens: limit };
  const providerOptions = withThinking({ type: "enabled", budgetTokens });
  return { ...dialect, reasoning: undefined, providerOptions, maxOutputTokens: limit - budgetTokens };
}

function withThinking(thinking: JSONObject): SharedV4ProviderOptions {
  return { anthropic: { thinking }, bedrock: { reasoningConfig: thinking } };
}

function defaultDialect({ api, name }: Provider, id: string, { effort, cacheKey }: ModelRequest): Dialect {
  const claude = claudeVersion(id);
  const thinking = claude >= 5 || effort && claude > 4.5 ? withThinking(VISIBLE_THINKING) : undefined;
  switch (api) {
    case "chat": {
      // Only raw chunks hold `reasoning_details`, and the name of the field that reasoning came in.
      if (name !== "openrouter") return { reasoning: effort, includeRawChunks: true };
      const chat = {
        reasoning: effort && { effort },
        // At the top level, this has OpenRouter place the breakpoint at the end of the request.
        cache_control: id.includes("anthropic/") ? { type: "ephemeral" } : undefined,
      };
      return { providerOptions: { chat }, includeRawChunks: true };
    }
    case "responses":
    case "azure": {
      // The SDK sends reasoning options only to models that it knows. An Azure deployment's name says nothing of its
      // model, so there only a requested effort shows that it reasons.
      const reasons = !CANNOT_REASON.test(id) && (api === "responses" || effort !== undefined);
      // Without storage the provider returns its reasoning encrypted, which is the only form that can go back.
      const openai = {
        store: false,
        promptCacheKey: cacheKey.slice(-64),
        // Nothing shows summaries, and OpenAI refuses them to organisations that it has not verified.
        reasoningSummary: null,
        ...reasons && { forceReasoning: true, systemMessageMode: "system" },
      };
      return { reasoning: effort, providerOptions: { openai } };
    }
    case "messages":
      return {
        reasoning: effort,
        providerOptions: thinking,
        breakpoint: { anthropic: { cacheControl: { type: "ephemeral" } } },
        // The SDK knows Claude's limits. It gives other models 4,096 tokens, too few to write a long file.
        maxOutputTokens: id.includes("claude") ? undefined : 16_384,
      };
    case "bedrock":
      // Most other models there refuse a cache point.
      if (!(claude >= 4)) return { reasoning: effort };
      return {
        reasoning: effort,
        providerOptions: thinking,
        breakpoint: { bedrock: { cachePoint: { type: "default" } } },
        // Given no limit, Bedrock stops Claude at 4,096 tokens. Up to 4.5, the SDK adds a thinking budget to this.
        maxOutputTokens: effort && claude <= 4.5 ? 12_000 : 32_000,
      };
    case "google": {
      const google = { thinkingConfig: { includeThoughts: true } };
      return { reasoning: effort, providerOptions: THINKING_GEMINI.test(id) ? { google } : undefined };
    }
  }
}
