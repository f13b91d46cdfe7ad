// What the reasons that providers give for the end of a reply mean.
import type { LanguageModelV4FinishReason } from "@ai-sdk/provider";
import { ModelError, type Reply } from "../core/model.ts";
import type { Finish } from "../core/protocol/message.ts";
import { oneLine } from "../util/text.ts";

/** Published reasons, in lower case. A reply that is `broken` is thrown away and asked for again. */
const REASONS: Record<Finish | "broken", string[]> = {
  stop: [
    ...["stop", "stop_sequence", "end_turn", "tool_calls", "tool_call", "tool_use", "function_call"],
    ...["eos", "eos_token", "complete", "completed"],
  ],
  length: [
    ...["length", "max_tokens", "max_output_tokens"],
    "model_context_window_exceeded", // Anthropic, Bedrock, Z.ai
    "model_length", // Mistral
    "continuation", // Google
    "token_limit", // watsonx
  ],
  refused: [
    ...["content_filter", "refusal"],
    ...["content_filtered", "guardrail_intervened"], // Bedrock
    ...["safety", "recitation", "language", "blocklist", "prohibited_content", "spii", "model_armor"], // Google
    ...["image_safety", "image_prohibited_content", "image_recitation", "escalation", "pup_limited_disabled"], // Google
    "sensitive", // Z.ai
  ],
  broken: [
    ...["other", "finish_reason_unspecified", "unexpected_tool_call", "too_many_tool_calls"], // Google
    ...["missing_thought_signature", "no_image", "image_other"], // Google
    ...["pause_turn", "compaction"], // Anthropic, for features that helix does not ask for
    "schema_enforcement_failed", // Anthropic
    ...["max_messages", "steered"], // OpenAI
    ...["abort", "repetition"], // vLLM, SGLang
    ...["insufficient_system_resource", "aborted"], // DeepSeek
    ...["load", "unload"], // Ollama
    ...["cancelled", "timeout", "time_limit", "not_finished"], // Cohere, watsonx
  ],
};

function meaningOf(reason = ""): keyof typeof REASONS | undefined {
  const word = reason.toLowerCase();
  // Such as `network_error`, `MALFORMED_RESPONSE` and `malformed_tool_use`.
  if (/error|malformed/.test(word)) return "broken";
  return (Object.keys(REASONS) as (keyof typeof REASONS)[]).find((meaning) => REASONS[meaning].includes(word));
}

/**
 * Says how a reply ended, or throws if it broke off. `upstream` is the reason that the provider behind a gateway gave,
 * which the gateway may have reported as a normal end.
 */
export function readFinish(
  { unified, raw }: LanguageModelV4FinishReason,
  upstream?: string,
): Pick<Reply, "finish" | "warning"> {
  // The SDK also sees refusals that come with a normal reason.
  if (unified === "content-filter") return { finish: "refused" };
  const reason = (meaningOf(upstream) ?? "stop") === "stop" ? raw : upstream;
  // A whole reply over Responses has no reason of its own.
  if (!reason && (unified === "stop" || unified === "tool-calls")) return { finish: "stop" };
  const meaning = meaningOf(reason);
  if (!reason || meaning === "broken") throw cutOff(reason);
  if (meaning) return { finish: meaning };
  const shown = oneLine(reason, 80);
  return { finish: "stop", warning: `The reply ended for an unknown reason, "${shown}". It is taken as whole.` };
}

export function cutOff(reason?: string): ModelError {
  return new ModelError("unavailable", `The reply was cut off before its end${reason ? ` (${reason})` : ""}.`);
}
