// Turns the errors of providers, the SDK and the network into a `ModelError` with one of helix's own codes.
import { ModelError, NO_CREDIT } from "../core/model.ts";
import { withoutCredentials } from "../core/secrets.ts";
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
  /** OpenRouter puts the words of the provider behind it here. */
  metadata?: { raw?: unknown };
}

interface Detail {
  reason?: string;
  retryDelay?: string;
  error_code?: string;
}

/** A kind of error, known by any of its codes or, where a provider gives it none, by its words. */
interface Signs {
  codes: string[];
  texts: RegExp[];
}

const OVERFLOW: Signs = {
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

/** OpenAI's words for one request that is larger than a whole minute's allowance. It is a 429, but no wait mends it. */
const ABOVE_RATE_LIMIT = /request too large/i;

const LACK_OF_CREDIT: Signs = {
  codes: [
    "402",
    ...["insufficient_quota", "billing_hard_limit_reached", "billing_not_active"], // OpenAI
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

// Google answers a wrong key with 400.
const BAD_KEY_CODES = ["API_KEY_INVALID", "API_KEY_EXPIRED"];
const RATE_LIMIT_CODES = ["429", "rate_limit_error", "rate_limit_exceeded", "throttlingException"];

/** `proxy` names the proxy that the request went through, which is blamed for a failure that may be its own. */
export function classify(error: unknown, provider: Provider, proxy?: string): ModelError {
  const via = proxy ? ` (sent through ${proxy})` : "";
  if (error instanceof ModelError) return via ? new ModelError(error.code, error.message + via) : error;
  const fault: ProviderError = typeof error === "object" && error ? error : { message: String(error) };
  const body = errorIn(fault.responseBody);
  const details = [body?.details ?? []].flat();
  const status = fault.statusCode ?? 0;
  const codes = [status, fault.code, fault.type, body?.code, body?.type]
    .concat(details.map((detail) => detail?.reason ?? detail?.error_code)).map(String);
  const said = wordsOf(fault, body);
  const where = withoutCredentials(provider.name);
  // An error in JSON is the provider's own, so the proxy did its job.
  const message = `${where}${status >= 400 ? ` answered ${status}` : ""}: ${said}${body ? "" : via}`;
  const hasCode = (known: string[]): boolean => codes.some((code) => known.includes(code));
  const shows = (signs: Signs): boolean => hasCode(signs.codes) || signs.texts.some((text) => text.test(said));

  if (shows(LACK_OF_CREDIT)) return new ModelError("rejected", `${message} ${NO_CREDIT}`);
  if (ABOVE_RATE_LIMIT.test(said)) return new ModelError("context_overflow", message);
  const wait = retryAfterMs(fault.responseHeaders ?? {}, details.find((detail) => detail?.retryDelay)?.retryDelay);
  if (status !== 413 && hasCode(RATE_LIMIT_CODES)) return new ModelError("rate_limited", message, wait);
  if (shows(OVERFLOW)) return new ModelError("context_overflow", message);
  if (status === 401 || status === 403 || hasCode(BAD_KEY_CODES)) {
    return new ModelError("auth", `${message} (check ${provider.keyEnv ?? `providers.${where}.apiKeyEnv`})`);
  }
  // Bedrock reports a broken stream as 424, and Groq a lack of capacity as 498.
  const temporary = status === 408 || status === 424 && fault.isRetryable || status === 498;
  if (status >= 400 && status < 500 && !temporary) return new ModelError("rejected", message);
  return new ModelError("unavailable", message, wait);
}

/** Returns the error in a JSON body, or undefined if the body is not JSON. */
function errorIn(body: string | undefined): ProviderError | undefined {
  try {
    // Google's OpenAI-compatible endpoint wraps its error in a list.
    const [parsed] = [JSON.parse(body ?? "")].flat();
    return typeof parsed.error === "string" ? { message: parsed.error } : parsed.error ?? parsed;
  } catch {
    return undefined;
  }
}

function wordsOf(fault: ProviderError, body: ProviderError | undefined): string {
  // For a JSON body that it cannot read, the SDK's message is only the name of the status.
  const unread = body && fault.statusCode ? fault.responseBody : undefined;
  const main = body?.message || unread || fault.message || fault.responseBody || "no reason given";
  const words = [main, (body ?? fault).metadata?.raw].filter(Boolean);
  return oneLine(words.map((part) => typeof part === "string" ? part : JSON.stringify(part)).join(": "), 600);
}

function retryAfterMs(headers: Record<string, string>, retryDelay?: string): number | undefined {
  const exact = parseFloat(headers["retry-after-ms"] ?? "");
  return exact >= 0 ? exact : parseRetryAfter(headers["retry-after"] ?? retryDelay);
}
