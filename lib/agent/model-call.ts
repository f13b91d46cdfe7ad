import { Stop } from "../core/errors.ts";
import { replyText } from "../core/message.ts";
import { ModelError, type ModelRequest, NO_TOKENS, type OnOutput, type Reply, type Tokens } from "../core/model.ts";
import type { Usage } from "../core/protocol/outcome.ts";
import { estimateTokens } from "../core/tokens.ts";
import type { ToolDefinition } from "../core/tool.ts";
import { NO_USAGE } from "../core/usage.ts";
import { sleep } from "../util/waiting.ts";
import type { Agent } from "./agent.ts";

/** What a request reserves for a reply whose length nobody knows yet. */
const RESERVED_OUTPUT_TOKENS = 8192;
/** Empty replies are paid for, and seldom mend themselves. */
const MAX_EMPTY_RETRIES = 2;
/** No model may write this much, so a server that does is looping. */
const MAX_REPLY_CHARS = 8 * 1024 * 1024;
const FIRST_DELAY_MS = 500;
const MAX_DELAY_MS = 30_000;

interface Question extends Pick<ModelRequest, "system" | "messages" | "tools"> {
  /** Its estimated tokens. */
  size: number;
  /** Told of the answer as it streams. */
  onText?: (text: string) => void;
}

/** Stores a reply. It is called before the spend is settled, so that nothing is paid for and not stored. */
type Keep<T> = (reply: Reply, usage: Usage) => T;

const toolTokens = new WeakMap<ToolDefinition, number>();

/** The size of what every request carries. */
export function fixedTokens(system: string, tools: ToolDefinition[]): number {
  const sizeOf = ({ name, description, schema }: ToolDefinition): number =>
    estimateTokens(name + description + JSON.stringify(schema));
  return tools.reduce((sum, tool) => sum + toolTokens.getOrInsertComputed(tool, sizeOf), estimateTokens(system));
}

/** Gets one whole, non-empty reply, retrying what may pass. */
export async function callModel<T>(agent: Agent, question: Question, keep: Keep<T>): Promise<T> {
  for (let attempt = 1, empties = 0;; attempt++) {
    const retriesLeft = attempt <= agent.model.maxRetries;
    let failure: ModelError | undefined;
    try {
      // The budget is asked last: a cap may be reached while a request queues for the provider.
      const result = await agent.model.gate.run(agent.signal, () => attemptOnce(agent, question, keep));
      if (result) return result.kept;
      if (!retriesLeft || ++empties > MAX_EMPTY_RETRIES) {
        throw new Stop("failed", "empty_reply", "The model's reply was empty.");
      }
    } catch (error) {
      const worthRetrying = error instanceof ModelError && error.retryable;
      if (!worthRetrying || !retriesLeft) throw error;
      failure = error;
    }
    const backoff = Math.min(MAX_DELAY_MS, FIRST_DELAY_MS * 2 ** (attempt - 1));
    const asked = failure?.retryAfterMs;
    const delayMs = Math.round(asked === undefined ? backoff * (0.5 + Math.random()) : asked + Math.random() * 100);
    agent.announce("model.retrying", { attempt, delayMs, reason: failure?.message ?? "The reply was empty." });
    await sleep(delayMs, agent.signal);
  }
}

/** Nothing if the reply was empty. Whatever happens, what the attempt used is stored and settled. */
async function attemptOnce<T>(agent: Agent, question: Question, keep: Keep<T>): Promise<{ kept: T } | undefined> {
  const { size, onText, ...request } = question;
  const { model, budget, signal, state } = agent;
  const estimate = (output: number): Tokens => ({ ...NO_TOKENS, input: size, output });
  const priced = async (tokens: Tokens): Promise<Usage> => ({
    inputTokens: tokens.input,
    outputTokens: tokens.output,
    cachedTokens: tokens.cached,
    costUsd: await model.cost(tokens),
  });
  // The server's last count corrects a low estimate, and unlike the budget's own memory it outlives a resume.
  const expected = { ...estimate(RESERVED_OUTPUT_TOKENS), input: Math.max(size, state.measured?.inputTokens ?? 0) };
  const settle = await budget.reserve(budget.capped ? await priced(expected) : NO_USAGE, signal);
  let streamed = 0;
  let usage = NO_USAGE;
  const onOutput: OnOutput = (kind, delta) => {
    streamed += delta.length;
    if (streamed > MAX_REPLY_CHARS) throw new ModelError("rejected", "The model's reply does not end.");
    if (kind === "text") onText?.(delta);
  };
  const payForBrokenReply = async (error: unknown): Promise<never> => {
    if (streamed) {
      usage = await priced(estimate(Math.ceil(streamed / 4)));
      agent.record("usage.recorded", { usage });
    }
    throw error;
  };
  try {
    const whole = { ...request, effort: state.spec.effort, cacheKey: state.run };
    const reply = await model.reply(whole, signal, onOutput).catch(payForBrokenReply);
    const tokens = reply.tokens ?? estimate(0);
    // A server may count the prompt alone.
    const uncounted = !tokens.output && reply.parts.length > 0;
    usage = await priced(uncounted ? { ...tokens, output: estimateTokens(JSON.stringify(reply.parts)) } : tokens);
    const hasContent = replyText(reply.parts).trim() || reply.parts.some((part) => part.type === "call");
    if (hasContent && reply.finish !== "refused") return { kept: keep(reply, usage) };
    agent.record("usage.recorded", { usage });
    if (reply.finish === "refused") {
      throw new Stop("failed", "refused", `The model refused to go on. ${replyText(reply.parts)}`.trim());
    }
  } finally {
    await settle(usage);
  }
}
