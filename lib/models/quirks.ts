// Rules that only some servers have. A model's name tells some of them, and helix learns the rest from refusals.
import { isAccountError, type ModelError } from "../core/model.ts";
import { claudeVersion } from "./claude.ts";

export interface Quirks {
  /** Signed reasoning is refused once anything before it has changed. */
  bindsReasoning?: boolean;
  /** A user message may not follow a tool result or another user message. */
  alternatesRoles?: boolean;
  /** Call ids must be nine letters or digits. */
  shortCallIds?: boolean;
  /** A chat server that refuses `reasoning_content` or `reasoning` in a message. */
  refusesReasoning?: boolean;
  /** A chat server that refuses `stream_options`. */
  refusesStreamOptions?: boolean;
  /** A chat server that takes `max_completion_tokens` in place of `max_tokens`. */
  renamesMaxTokens?: boolean;
  /** The model has no flex tier. */
  refusesFlex?: boolean;
  /** The longest reply that the model can be asked for. */
  maxOutputTokens?: number;
}

/** How Anthropic, OpenAI and Google refuse reasoning that they cannot verify. */
export const BAD_SIGNATURE =
  /invalid \W*(signature|data)\W* in \W*(redacted_)?thinking|bound to a different conversation|thinking\W* blocks.*cannot be modified|encrypted.content.*(verified|decrypted)|(corrupted|invalid) thought.signature|thought.signature is not valid/i;

const UNKNOWN_FIELD = "unsupported|not supported|not permitted|extra_forbidden|unrecognized|unknown";

/** The words with which servers refuse a request that breaks each rule. */
const REFUSALS: [Exclude<keyof Quirks, "maxOutputTokens">, RegExp][] = [
  ["bindsReasoning", BAD_SIGNATURE],
  ["alternatesRoles", /role \W*user\W* after role|roles must alternate/i],
  ["shortCallIds", /tool call id.*length of 9/i],
  ["renamesMaxTokens", /use \W*max_completion_tokens/i],
  ["refusesStreamOptions", new RegExp(`^(?=.*stream_options).*(${UNKNOWN_FIELD})`, "i")],
  ["refusesReasoning", new RegExp(`^(?=.*messages.*\\breasoning(_content)?\\b).*(${UNKNOWN_FIELD})`, "i")],
];

const MISTRAL = /mistral|mixtral|ministral|magistral|codestral|devstral|pixtral/i;

/** Well-known models whose longest reply is below the limit that helix asks for under a cap. */
const SHORT_REPLIES: [RegExp, number][] = [
  [/claude-3-(haiku|sonnet|opus)|gpt-3\.5|gpt-4(-|$)/, 4096],
  [/claude-3[-.]5|gemini-(1\.5|2\.0)/, 8192],
  [/gpt-4o|gpt-5.*chat/, 16_384],
];

const ABOUT_OUTPUT_LIMIT =
  /max_?(completion_|output_?|new_)?tokens|maximum tokens you requested|output tokens|(in|for) the (completion|output)|request too large/i;
/** A limit is not halved below this. If that does not fit, the history is what must shrink. */
const LEAST_HALVED_LIMIT = 4000;

export function knownQuirks(id: string): Quirks {
  return {
    bindsReasoning: claudeVersion(id) > 5,
    alternatesRoles: MISTRAL.test(id),
    maxOutputTokens: SHORT_REPLIES.find(([models]) => models.test(id))?.[1],
  };
}

/** Returns the rule that this refusal reveals, unless the refused request already followed it. */
export function quirkIn(error: ModelError, followed: Quirks): Quirks | undefined {
  const [quirk] = REFUSALS.find(([quirk, words]) => !followed[quirk] && words.test(error.message)) ?? [];
  return quirk && { [quirk]: true };
}

/** Returns a lower limit to try, if the request may have been refused for the length of the reply that it allowed. */
export function lowerOutputLimit(error: ModelError, limit: number): number | undefined {
  if (error.retryable || isAccountError(error) || !ABOUT_OUTPUT_LIMIT.test(error.message)) return undefined;
  // A refusal for the model's own limit names it. Google names the first number above it, which is odd.
  const named = error.code === "rejected" ? error.message.match(/\b\d{4,5}\b/g)?.map(Number) ?? [] : [];
  const stated = Math.max(...named.map((number) => number - number % 2).filter((number) => number < limit));
  if (stated >= 2048) return stated;
  return limit / 2 >= LEAST_HALVED_LIMIT ? Math.floor(limit / 2) : undefined;
}
