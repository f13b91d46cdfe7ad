import type { Message } from "./message.ts";
import type { Finish, ReplyPart } from "./protocol/message.ts";
import type { Effort } from "./settings.ts";
import type { ToolDefinition } from "./tool.ts";

export interface ModelRequest {
  system: string;
  messages: Message[];
  tools: ToolDefinition[];
  effort?: Effort;
  /** The same for every request of a run, for providers that route their cache by a key. */
  cacheKey: string;
}

export interface Tokens {
  /** Includes `cached` and `cacheWritten`. */
  input: number;
  output: number;
  cached: number;
  cacheWritten: number;
}

export interface Reply {
  parts: ReplyPart[];
  finish: Finish;
  /** Absent when the server reports none. */
  tokens?: Tokens;
}

/** Told of output as it streams. `text` is the answer; `other` is reasoning or a call's arguments. */
export type OnOutput = (kind: "text" | "other", delta: string) => void;

export interface Model {
  name: string;
  maxRetries: number;
  /** Runs `work` once the provider has room for one more request. A rate limit that it throws narrows that room. */
  whenAdmitted<T>(signal: AbortSignal, work: () => Promise<T>): Promise<T>;
  /** One attempt. Throws a `ModelError`, or the signal's reason. */
  reply(request: ModelRequest, signal: AbortSignal, onOutput: OnOutput): Promise<Reply>;
  /** In USD; null where the price is unknown. */
  cost(tokens: Tokens): Promise<number | null>;
  contextWindow(): Promise<number | undefined>;
}

export type ModelErrorCode = "unavailable" | "rate_limited" | "context_overflow" | "auth" | "rejected";

export class ModelError extends Error {
  constructor(readonly code: ModelErrorCode, message: string, readonly retryAfterMs?: number) {
    super(message);
  }

  get retryable(): boolean {
    return this.code === "unavailable" || this.code === "rate_limited";
  }
}

export const NO_TOKENS: Tokens = { input: 0, output: 0, cached: 0, cacheWritten: 0 };
