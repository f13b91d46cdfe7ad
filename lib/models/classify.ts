import { ModelError, NO_CREDIT } from "../core/model.ts";
import { withoutCredentials } from "../core/secrets.ts";
import { parseRetryAfter } from "../util/gate.ts";
import { oneLine } from "../util/text.ts";
import type { Provider } from "./providers.ts";

/** What the SDK throws, or passes on from inside a stream. */
interface ProviderError {
  message?: string;
  code?: string | number;
  type?: string;
  statusCode?: number;
  isRetryable?: boolean;
  responseHeaders?: Record<string, string>;
  responseBody?: string;
  /** Google's. */
  details?: { reason?: string; retryDelay?: string }[];
  /** OpenRouter's: what the provider behind it said. */
  metadata?: { raw?: unknown };
}

const OVERFLOW_CODES = ["context_length_exceeded", "exceed_context_size_error", "request_too_large"];
/** The providers that give overflow no code of its own. */
const OVERFLOW_TEXTS = [
  /prompt is too long|exceed context limit/i, // Anthropic
  /input is too long/i, // Bedrock
  /input token count.*exceeds/i, // Google
  /maximum context length|exceeds the context window/i, // OpenRouter, vLLM
];
/** OpenAI, Anthropic, Moonshot and Z.ai. Some of them come as a 429, which no wait mends. */
const NO_CREDIT_CODES = [
  "insufficient_quota",
  "billing_hard_limit_reached",
  "billing_not_active",
  "billing_error",
  "exceeded_current_quota_error",
  "1113",
];
const NO_CREDIT_TEXTS = [
  /credit balance is too low|reached your specified (workspace )?API usage limits/i, // Anthropic
  /prepayment credits are depleted|exceeded its (monthly )?spending cap/i, // Google
  /insufficient (balance|credits)/i, // DeepSeek, OpenRouter
  /used all available credits/i, // xAI
];

export function classify(error: unknown, provider: Provider): ModelError {
  if (error instanceof ModelError) return error;
  const fault: ProviderError = typeof error === "object" && error ? error : { message: String(error) };
  const body = errorIn(fault.responseBody);
  const details = Array.isArray(body.details) ? body.details : [];
  const codes = [fault.code, fault.type, body.code, body.type, ...details.map((detail) => detail?.reason)].map(String);
  const status = fault.statusCode ?? 0;
  const reasons = [body.message || fault.message || fault.responseBody || "no reason given", body.metadata?.raw];
  const said = oneLine(reasons.filter((reason) => typeof reason === "string").join(": "), 600);
  const where = withoutCredentials(provider.name);
  const message = status >= 400 ? `${where} answered ${status}: ${said}` : `${where}: ${said}`;

  const lacksCredit = status === 402 || codes.some((code) => code === "402" || NO_CREDIT_CODES.includes(code)) ||
    NO_CREDIT_TEXTS.some((text) => text.test(said));
  if (lacksCredit) return new ModelError("rejected", `${message} ${NO_CREDIT}`);
  const wait = retryAfterMs(fault.responseHeaders ?? {}, details.find((detail) => detail?.retryDelay)?.retryDelay);
  if (status === 429 || codes.includes("429")) return new ModelError("rate_limited", message, wait);
  const overflows = codes.some((code) => OVERFLOW_CODES.includes(code)) ||
    OVERFLOW_TEXTS.some((text) => text.test(said));
  if (status === 413 || overflows) return new ModelError("context_overflow", message);
  // Google answers a wrong key with 400.
  if (status === 401 || status === 403 || codes.includes("API_KEY_INVALID")) {
    return new ModelError("auth", `${message} (check ${provider.keyEnv ?? `providers.${where}.apiKeyEnv`})`);
  }
  // Bedrock reports a broken stream as 424.
  const passing = status === 408 || status === 424 && fault.isRetryable;
  if (status >= 400 && status < 500 && !passing) return new ModelError("rejected", message);
  return new ModelError("unavailable", message, wait);
}

function errorIn(body: string | undefined): ProviderError {
  try {
    const parsed = JSON.parse(body ?? "");
    return typeof parsed.error === "string" ? { message: parsed.error } : parsed.error ?? parsed;
  } catch {
    return {};
  }
}

function retryAfterMs(headers: Record<string, string>, retryDelay = ""): number | undefined {
  const exact = parseFloat(headers["retry-after-ms"] ?? "");
  return exact >= 0 ? exact : parseRetryAfter(headers["retry-after"] ?? retryDelay);
}
