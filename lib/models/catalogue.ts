// The list prices and context windows of hosted models.
import type { ModelConfig } from "../config/config.ts";
import type { Tokens } from "../core/model.ts";

type Price = NonNullable<ModelConfig["price"]>;

interface Entry {
  cost: number;
  contextWindow?: number;
}

/** List prices of the models that `@pydantic/genai-prices` lacks, by their makers' ids. */
const RECENT_MODELS = new Map<string, Price>([
  ["claude-fable-5-2", { input: 8, output: 40, cachedInput: 0.2, cacheWrite: 10 }],
  ["claude-opus-5-6", { input: 4, output: 20, cachedInput: 0.2, cacheWrite: 5 }],
  ["claude-sonnet-5-6", { input: 2, output: 10, cachedInput: 0.1, cacheWrite: 2.5 }],
  ["claude-mythos-5", { input: 10, output: 50, cachedInput: 1, cacheWrite: 12.5 }],
  ["claude-mythos-5-1", { input: 10, output: 50, cachedInput: 0.25, cacheWrite: 12.5 }],
  ["gpt-6.1-terra", { input: 1, output: 5, cachedInput: 0.05, cacheWrite: 1.25 }],
  ["gpt-6.2-sol", { input: 2, output: 10, cachedInput: 0.1, cacheWrite: 2.5 }],
  ["gpt-6.2-astra", { input: 8, output: 40, cachedInput: 0.4, cacheWrite: 10 }],
  ["gemini-4-hydrogen", { input: 1.5, output: 7.5, cachedInput: 0.075 }],
  ["gemini-4-neon", { input: 3, output: 15, cachedInput: 0.15 }],
  ["gemini-4-carbon", { input: 4, output: 20, cachedInput: 0.2 }],
]);
/** Each of those has a window of at least this many tokens. */
const RECENT_WINDOW = 1_000_000;
/** Above this many input tokens, OpenAI charges double for a request's input, and half as much again for its output. */
const OPENAI_LONG_INPUT = 272_000;

/** Bedrock charges this many times the maker's price, except at its global endpoints. */
const BEDROCK_REGIONAL_FACTOR = 1.1;

/** Returns the cost in USD of these tokens at a price per million. */
export function costAt(price: Price, tokens: Tokens): number {
  const fresh = Math.max(0, tokens.input - tokens.cached - tokens.cacheWritten);
  return (fresh * price.input + tokens.cached * (price.cachedInput ?? price.input) +
    tokens.cacheWritten * (price.cacheWrite ?? price.input) + tokens.output * price.output) / 1e6;
}

/** Returns what these tokens cost on a hosted model, and its window. Returns undefined for an unknown model. */
export async function lookUp(providerId: string, id: string, tokens: Tokens): Promise<Entry | undefined> {
  return lookUpRecent(id, tokens) ?? await lookUpInPackage(providerId, id, tokens);
}

function lookUpRecent(id: string, tokens: Tokens): Entry | undefined {
  // OpenRouter and Bedrock put a prefix before the maker's id.
  const bare = id.replace(/^(anthropic|openai|google)\/|^([\w-]+\.)?anthropic\./, "");
  const price = RECENT_MODELS.get(bare.startsWith("claude") ? bare.replace(".", "-") : bare);
  if (!price) return undefined;
  const isLong = bare.startsWith("gpt") && tokens.input > OPENAI_LONG_INPUT;
  const cost = isLong ? 2 * costAt({ ...price, output: price.output * 0.75 }, tokens) : costAt(price, tokens);
  const isRegional = id.includes("anthropic.") && !id.startsWith("global.");
  return { cost: isRegional ? cost * BEDROCK_REGIONAL_FACTOR : cost, contextWindow: RECENT_WINDOW };
}

/** The package is large, so it loads only when it is needed. */
async function lookUpInPackage(providerId: string, id: string, tokens: Tokens): Promise<Entry | undefined> {
  const { calcPrice } = await import("@pydantic/genai-prices");
  const usage = {
    input_tokens: tokens.input,
    output_tokens: tokens.output,
    cache_read_tokens: tokens.cached,
    cache_write_tokens: tokens.cacheWritten,
  };
  const found = calcPrice(usage, id, { providerId });
  return found ? { cost: found.total_price, contextWindow: found.model.context_window } : undefined;
}
