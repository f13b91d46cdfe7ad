// Turns the errors of providers, the SDK and the network into a `ModelError` with one of helix's own codes.
import { ModelError, NO_CREDIT } from "../core/model.ts";
import { withoutCredentials } from "../core/secrets.ts";
import { parseDuration } from "../util/duration.ts";
import { attempt } from "../util/errors.ts";
import { parseRetryAfter } from "../util/gate.ts";
import { oneLine } from "../util/text.ts";
import type { Provider } from "./providers.ts";

/** What the SDK throws, what it passes on from inside a stream, or the error in a response's body. */
interface ProviderError {
  /** Mistral sends an object here for a request that fails validation. */
  message?: unknown;
  code?: string | number;
  type?: string;
  statusCode?: number;
  isRetryable?: boolean;
  responseHeaders?: Record<string, string>;
  responseBody?: string;
  /** Google sends a list, and Anthropic one object. */
  details?: Detail[] | Detail;
  /** OpenRouter's details. `raw` is the error of the provider behind it. */
  metadata?: { raw?: unknown; error_type?: string; limit_source?: string };
}

interface Detail {
  reason?: string;
  retryDelay?: string;
  error_code?: string;
}

/** A kind of error, known by any of its codes or, where a provider gives it none, by its text. */
interface ErrorKind {
  codes: string[];
  texts: RegExp[];
}

const OVERFLOW: ErrorKind = {
  codes: ["413", "context_length_exceeded", "exceed_context_size_error", "request_too_large"],
  texts: [
    /prompt is too long|exceed context limit/i, // Anthropic
    /input is too long/i, // Bedrock
    /input token count.*exceeds/i, // Google
    /maximum context length|exceeds the context window|longer than the maximum model length/i, // OpenRouter, vLLM
    /(does not fit in|greater than the) context length|context the overflows|context size has been exceeded/i, // LM Studio
    /input length exceeds the context length|prompt too long/i, // Ollama
    /exceeds the available context size/i, // llama.cpp
    /longer than the model's context length/i, // SGLang, Together
    /maximum prompt length/i, // xAI
    /reduce the length of the messages/i, // Groq, Cerebras
    /exceeded model token limit|context window exceeds limit/i, // Moonshot, MiniMax
  ],
};

/** OpenAI's text for one request that is larger than a whole minute's allowance. It is a 429, but waiting cannot help. */
const ABOVE_RATE_LIMIT = /request too large/i;

const LACK_OF_CREDIT: ErrorKind = {
  codes: [
    "402",
    ...["insufficient_quota", "credit_balance_exhausted", "billing_hard_limit_reached", "billing_not_active"], // OpenAI
    ...["organization_usage_limit_exceeded", "organization_spend_limit_exceeded", "project_spend_limit_exceeded"],
    ...["billing_error", "enforced_spend_limit_reached"], // Anthropic
    "exceeded_current_quota_error", // Moonshot
  ],
  texts: [
    /credit balance is too low|reached your specified (workspace )?API usage limits/i, // Anthropic
    /prepayment credits are depleted|exceeded its (monthly )?spending cap/i, // Google
    /insufficient (balance|credits)/i, // DeepSeek, Z.ai, OpenRouter
    /used all available credits/i, // xAI
  ],
};

/** OpenRouter answers 402 while the requests in flight might use up the balance. That passes when they end. */
const IN_FLIGHT_BUDGET = "openrouter_in_flight_budget";
const RATE_LIMIT_CODES = ["429", "rate_limit_error", "rate_limit_exceeded", "throttlingException"];
/** Google answers a wrong key with 400. */
const BAD_KEY_CODES = ["API_KEY_INVALID", "API_KEY_EXPIRED"];
/** OpenRouter answers 403 to a prompt that moderation or a guardrail blocks, though the key is good. */
const BLOCKED_PROMPT = /moderation|flagged|guardrail|request blocked:/i;

/** Classifies an error. `proxy` names the proxy that the request went through, in case the failure is the proxy's. */
export function classify(error: unknown, provider: Provider, proxy?: string): ModelError {
  const via = proxy ? ` (sent through ${proxy})` : "";
  if (error instanceof ModelError) return via ? new ModelError(error.code, error.message + via) : error;
  const thrown: ProviderError = typeof error === "object" && error ? error : { message: String(error) };
  const body = errorIn(thrown.responseBody);
  const details = [body?.details ?? []].flat();
  const { metadata } = body ?? thrown;
  const status = thrown.statusCode ?? 0;
  const codes = [status, thrown.code, thrown.type, body?.code, body?.type, metadata?.error_type]
    .concat(details.map((detail) => detail?.reason ?? detail?.error_code)).map(String);
  const text = textOf(thrown, body);
  const name = withoutCredentials(provider.name);
  // An error in JSON is the provider's own, so the proxy did its job.
  const message = `${name}${status >= 400 ? ` answered ${status}` : ""}: ${text}${body ? "" : via}`;
  const hasCode = (known: string[]): boolean => codes.some((code) => known.includes(code));
  const is = (kind: ErrorKind): boolean => hasCode(kind.codes) || kind.texts.some((pattern) => pattern.test(text));
  const wait = retryAfterMs(thrown.responseHeaders ?? {}, details, text);

  if (metadata?.limit_source === IN_FLIGHT_BUDGET) return new ModelError("rate_limited", message, wait);
  if (is(LACK_OF_CREDIT)) return new ModelError("rejected", `${message} ${NO_CREDIT}`);
  if (ABOVE_RATE_LIMIT.test(text)) return new ModelError("context_overflow", message);
  if (status !== 413 && hasCode(RATE_LIMIT_CODES)) return new ModelError("rate_limited", message, wait);
  if (is(OVERFLOW)) return new ModelError("context_overflow", message);
  if (status === 401 || status === 403 && !BLOCKED_PROMPT.test(text) || hasCode(BAD_KEY_CODES)) {
    return new ModelError("auth", `${message} (check ${provider.keyEnv ?? `providers.${name}.apiKeyEnv`})`);
  }
  // Bedrock reports a broken stream as 424, and Groq a lack of capacity as 498.
  const temporary = status === 408 || status === 424 && thrown.isRetryable || status === 498;
  if (status >= 400 && status < 500 && !temporary) return new ModelError("rejected", message);
  return new ModelError("unavailable", message, wait);
}

/** Returns the error in a JSON body, or undefined if the body is not JSON. */
function errorIn(body = ""): ProviderError | undefined {
  return attempt(() => {
    // Google's OpenAI-compatible endpoint wraps its error in a list, and a Responses stream in a response.
    const [parsed] = [JSON.parse(body)].flat();
    const error = parsed.error ?? parsed.response?.error ?? parsed;
    return typeof error === "string" ? { message: error } : error;
  });
}

function textOf(thrown: ProviderError, body: ProviderError | undefined): string {
  // For a JSON body that it cannot read, the SDK's message is only the name of the status.
  const unread = body && thrown.statusCode ? thrown.responseBody : undefined;
  const main = body?.message || unread || thrown.message || thrown.responseBody || "no reason given";
  const parts = [main, (body ?? thrown).metadata?.raw].filter(Boolean);
  return oneLine(parts.map((part) => typeof part === "string" ? part : JSON.stringify(part)).join(": "), 600);
}

/** Returns the wait that the provider asks for. An error inside a stream has no headers, so only its text can say. */
function retryAfterMs(headers: Record<string, string>, details: Detail[], text: string): number | undefined {
  const exact = parseFloat(headers["retry-after-ms"] ?? "");
  if (exact >= 0) return exact;
  return parseRetryAfter(headers["retry-after"] ?? details.find((detail) => detail?.retryDelay)?.retryDelay) ??
    parseDuration(text.match(/try again in ([\d.]+ ?m?s)/i)?.[1] ?? "");
}
