import { Stop } from "../core/errors.ts";
import { replyText } from "../core/message.ts";
import {
  type Model,
  ModelError,
  type ModelRequest,
  NO_TOKENS,
  type OutputKind,
  type Reply,
  type ReplyListener,
  type Tokens,
  type ToolDefinition,
} from "../core/model.ts";
import type { Usage } from "../core/protocol/outcome.ts";
import { BYTES_PER_TOKEN, estimateTokens, mostInputTokens } from "../core/tokens.ts";
import { NO_USAGE } from "../core/usage.ts";
import type { Agent } from "./agent.ts";
import { Retries } from "./retries.ts";

/** No model may write this much, so a server that does is looping. */
const MAX_REPLY_BYTES = 8 * 1024 * 1024;
/** An agent that must wait out another's pause says so if the pause is longer than this. */
const NOTABLE_PAUSE_MS = 5000;

interface Prompt extends Pick<ModelRequest, "system" | "messages" | "tools"> {
  /** The estimated number of input tokens. */
  size: number;
  /** Called with the answer and the reasoning as they stream. */
  onText?: (kind: "text" | "reasoning", text: string) => void;
}

/** Stores a reply. It is called before the spend is settled, so that nothing is paid for and not stored. */
type StoreReply<T> = (reply: Reply, usage: Usage) => T;

const toolTokens = new WeakMap<ToolDefinition, number>();

/** Estimates the tokens of the system prompt and tools, which every request carries. */
export function fixedTokens(system: string, tools: ToolDefinition[]): number {
  const sizeOf = ({ name, description, schema }: ToolDefinition): number =>
    estimateTokens(name + description + JSON.stringify(schema));
  return tools.reduce((sum, tool) => sum + toolTokens.getOrInsertComputed(tool, sizeOf), estimateTokens(system));
}

/** Gets one whole, non-empty reply, and retries failures that are temporary. Returns what `store` returns. */
export async function callModel<T>(agent: Agent, prompt: Prompt, store: StoreReply<T>): Promise<T> {
  const { gate, provider } = agent.model;
  const retries = new Retries(agent);
  if (gate.pauseLeftMs > NOTABLE_PAUSE_MS) {
    const reason = `${provider} asked for a pause in all requests.`;
    agent.announce("model.retrying", { attempt: 0, delayMs: Math.round(gate.pauseLeftMs), reason });
  }
  while (true) {
    try {
      // The budget is asked inside the gate, because a cap may be reached while a request queues there.
      const result = await gate.run(agent.signal, () => attempt(agent, prompt, store));
      if (result) return result.stored;
      await retries.afterEmptyReply();
    } catch (error) {
      await retries.afterError(error);
    }
  }
}

/** Makes one attempt, and returns undefined if the reply was empty. Its spend is stored and settled however it ends. */
async function attempt<T>(agent: Agent, prompt: Prompt, store: StoreReply<T>): Promise<{ stored: T } | undefined> {
  const { size, onText, ...conversation } = prompt;
  const { model, budget, signal, state } = agent;
  const maxOutputTokens = await budget.isCapped(signal) ? await model.outputLimit(size) : undefined;
  const most = maxOutputTokens ? await mostUsage(model, prompt, maxOutputTokens) : NO_USAGE;
  const settle = await budget.reserve(most, signal);
  const progress = new ReplyProgress(onText);
  let usage = NO_USAGE;
  /** Prices the server's count. What the server has not counted is estimated. */
  const usageWith = (estimatedOutput: number): Promise<Usage> => {
    const tokens = progress.counted ?? NO_TOKENS;
    return usageOf(model, { ...tokens, input: tokens.input || size, output: tokens.output || estimatedOutput });
  };
  try {
    const { effort, tier } = agent.settings;
    const request = { ...conversation, effort, tier, cacheKey: state.run, maxOutputTokens };
    const reply = await model.reply(request, signal, progress).catch(async (error) => {
      if (!progress.accepted) throw error;
      const streamed = Math.ceil(progress.streamedBytes / BYTES_PER_TOKEN);
      usage = await usageWith(Math.min(streamed, maxOutputTokens ?? Infinity));
      agent.record("usage.recorded", { usage });
      throw error;
    });
    usage = await usageWith(reply.parts.length ? estimateTokens(JSON.stringify(reply.parts)) : 0);
    if (reply.warning) agent.warn(reply.warning);
    const hasContent = replyText(reply.parts).trim() || reply.parts.some((part) => part.type === "call");
    if (hasContent && reply.finish !== "refused") return { stored: store(reply, usage) };
    agent.record("usage.recorded", { usage });
    if (reply.finish === "refused") {
      throw new Stop("failed", "refused", `The model refused to go on. ${replyText(reply.parts)}`.trim());
    }
  } finally {
    await settle(usage);
  }
}

/** Records how far one attempt has come, so that it can be paid for however it ends. */
class ReplyProgress implements ReplyListener {
  accepted = false;
  counted?: Tokens;
  streamedBytes = 0;

  constructor(private readonly onText: Prompt["onText"]) {}

  onAccepted(): void {
    this.accepted = true;
  }

  onOutput(kind: OutputKind, delta: string): void {
    this.streamedBytes += Buffer.byteLength(delta);
    if (this.streamedBytes > MAX_REPLY_BYTES) throw new ModelError("rejected", "The model's reply does not end.");
    if (kind !== "other") this.onText?.(kind, delta);
  }

  onTokens(tokens: Tokens): void {
    this.counted = tokens;
  }
}

async function usageOf(model: Model, tokens: Tokens): Promise<Usage> {
  const costUsd = await model.cost(tokens);
  return { inputTokens: tokens.input, outputTokens: tokens.output, cachedTokens: tokens.cached, costUsd };
}

/** Returns the most that a request can use. Input that is written to a cache costs more than other input. */
async function mostUsage(model: Model, prompt: Prompt, output: number): Promise<Usage> {
  const tokens = { ...NO_TOKENS, input: Math.max(prompt.size, mostInputTokens(prompt)), output };
  const plain = await usageOf(model, tokens);
  const written = await usageOf(model, { ...tokens, cacheWritten: tokens.input });
  return (written.costUsd ?? 0) > (plain.costUsd ?? 0) ? written : plain;
}
