// Claude binds signed reasoning to the system prompt, tools and messages before it, and refuses it once they change.
// helix stores a digest of those with the reasoning, and leaves the reasoning out when the digest no longer matches.
// Anthropic can do that itself (`drop_block`), but only with a beta header that not every route passes on.
import { fullText, type Message, withoutReasoning } from "../core/message.ts";
import type { ModelRequest } from "../core/model.ts";
import type { ReplyPart } from "../core/protocol/message.ts";

/** The keys under which the SDK keeps Claude's signatures, on Messages, Bedrock and chat completions. */
const SIGNERS = ["anthropic", "bedrock", "openaiCompatible"];

/** Returns a reply's parts, with its signed reasoning marked as bound to `request`. */
export function bindReasoning(parts: ReplyPart[], request: ModelRequest): ReplyPart[] {
  const isSigned = (part: ReplyPart): boolean =>
    part.type === "reasoning" && SIGNERS.some((signer) => part.provider?.[signer]);
  if (!parts.some(isSigned)) return parts;
  const binding = bindingOf(request.messages.reduce(addMessage, digestOfOpening(request)), parts);
  return parts.map((part) => isSigned(part) ? { ...part, binding } : part);
}

/** Returns the request's messages without the reasoning that was altered, or is bound to something else. */
export function withoutStaleReasoning(request: ModelRequest): Message[] {
  let digest = digestOfOpening(request);
  return request.messages.map((message) => {
    const kept = message.role === "assistant" && isStale(message.parts, digest) ? withoutReasoning(message) : message;
    digest = addMessage(digest, kept);
    return kept;
  });
}

/** Reasoning that was stored without a binding is not known to be stale, so the provider gets to judge it. */
function isStale(parts: ReplyPart[], digest: bigint): boolean {
  return parts.some((part) => part.type === "reasoning" && part.binding && part.binding !== bindingOf(digest, parts));
}

/** Covers the reasoning itself too, because redaction may alter it in the log. */
function bindingOf(digest: bigint, parts: ReplyPart[]): string {
  return add(digest, parts.filter((part) => part.type === "reasoning").map(contentOf)).toString(36);
}

function digestOfOpening({ system, tools }: ModelRequest): bigint {
  return add(0n, [system, tools.map(({ name, description, schema }) => [name, description, schema])]);
}

function addMessage(digest: bigint, message: Message): bigint {
  if (message.role === "assistant") return add(digest, message.parts.map(contentOf));
  const result = message.role === "tool" && [message.call, message.isError, message.images];
  return add(digest, [fullText(message), result]);
}

function contentOf(part: ReplyPart): unknown {
  if (part.type === "call") return [part.id, part.name, part.arguments];
  return part.type === "text" ? part.text : [part.text, part.provider];
}

function add(digest: bigint, value: unknown): bigint {
  return Bun.hash.xxHash64(JSON.stringify(value), digest);
}
