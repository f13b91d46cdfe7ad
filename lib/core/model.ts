import type { Gate } from "../util/gate.ts";
import type { Message } from "./message.ts";
import type { Finish, ReplyPart } from "./protocol/message.ts";
import type { Effort, Tier } from "./settings.ts";

/** What a model is shown of a tool. */
export interface ToolDefinition {
  name: string;
  description: string;
  schema: Record<string, unknown>;
}

export interface ModelRequest {
  system: string;
  messages: Message[];
  tools: ToolDefinition[];
  effort?: Effort;
  tier?: Tier;
  /** The same for every request of a run, for providers that route their cache by a key. */
  cacheKey: string;
  /** The longest reply, reasoning included. Without it, the model's configured or default limit applies. */
  maxOutputTokens?: number;
}

export interface Tokens {
  /** Includes `cached` and `cacheWritten`. */
  input: number;
  output: number;
  cached: number;
  cacheWritten: number;
  /** They are billed at the flex tier's prices. */
  isFlex?: boolean;
}

export interface Reply {
  parts: ReplyPart[];
  finish: Finish;
  /** Something doubtful about the reply, to tell the user. */
  warning?: string;
}

/** `text` is the answer. `other` is not for people to read, such as a call's arguments or encrypted reasoning. */
export type OutputKind = "text" | "reasoning" | "other";

/** Follows one attempt at a reply. */
export interface ReplyListener {
  /** Called when the provider answers 200, from which point it may bill the request. */
  onAccepted(): void;
  /** Called with output as it streams. */
  onOutput(kind: OutputKind, delta: string): void;
  /** Called with the server's count of tokens, if it gives one, even for a reply that then proves to be broken. */
  onTokens(tokens: Tokens): void;
}

export interface Model {
  name: string;
  /** The name of its provider, or the address given with `--base-url`. */
  provider: string;
  maxRetries: number;
  /** How long a fleet waits for the provider to come back from an outage. */
  maxWaitSeconds: number;
  /** Paces all of this process's requests to the provider. `reply` is called inside its `run`. */
  gate: Gate;
  /** Sends one tiny request, without retries, to learn whether the provider answers. Throws as `reply` does. */
  probe(signal: AbortSignal): Promise<void>;
  /** Makes one attempt. Throws a `ModelError`, or the signal's reason. */
  reply(request: ModelRequest, signal: AbortSignal, listener: ReplyListener): Promise<Reply>;
  /** Returns the limit to put on the reply to a request of this size, where its cost must have a bound. */
  outputLimit(inputTokens: number): Promise<number>;
  /** Returns the cost in USD, or null if the model's price is unknown. */
  cost(tokens: Tokens): Promise<number | null>;
  contextWindow(): Promise<number | undefined>;
}

export type ModelErrorCode = "unavailable" | "rate_limited" | "context_overflow" | "auth" | "rejected";

/** A provider that asks for a longer wait than this fails the request at once. */
const MAX_RETRY_AFTER_MS = 15 * 60_000;

/** Marks the message of a `rejected` error whose cause is lack of credit. Outcomes store only a code and a message. */
export const NO_CREDIT = "(the account is out of credit)";

/** Whether an error, live or stored, means that no request can succeed until someone mends the key or the account. */
export function isAccountError({ code, message }: { code: string; message: string }): boolean {
  return code === "auth" || code === "rejected" && message.includes(NO_CREDIT);
}

export class ModelError extends Error {
  constructor(readonly code: ModelErrorCode, message: string, readonly retryAfterMs?: number) {
    super(message);
  }

  get retryable(): boolean {
    const temporary = this.code === "unavailable" || this.code === "rate_limited";
    return temporary && (this.retryAfterMs ?? 0) <= MAX_RETRY_AFTER_MS;
  }
}

export const NO_TOKENS: Tokens = { input: 0, output: 0, cached: 0, cacheWritten: 0 };
