import { PROMPTS } from "../../bundle/mod.ts";
import { Stop } from "../core/errors.ts";
import { compacted } from "../core/history.ts";
import { type Message, replyText } from "../core/message.ts";
import { ModelError } from "../core/model.ts";
import type { Compaction } from "../core/protocol/events.ts";
import type { RunState } from "../core/state.ts";
import { BYTES_PER_TOKEN, estimateTokens, historyTokens, messageTokens } from "../core/tokens.ts";
import { clip } from "../util/text.ts";
import type { Agent } from "./agent.ts";
import { callModel } from "./model-call.ts";

/** Compaction starts when a request reaches this share of the window. */
const NEAR = 0.8;
/** A request that fits is compacted only if that can free this share of the window. */
const WORTHWHILE = 0.2;
// The next three are shares of the room in the window beside the instructions and the task.
/** The most that compaction may leave without paying for a summary. */
const ENOUGH = 0.55;
/** What the latest steps may keep whole. */
const RECENT = 0.25;
/** What the last step may keep when it alone is more than that. */
const LAST_STEP = 0.4;
const MIN_CLIP_CHARS = 500;
const MAX_SUMMARY_TRIES = 3;
/** No window is smaller, so a request below this need not wait to learn the model's. */
const SMALLEST_WINDOW = 2048;

/** Compacts the history if the next request is near the model's window, or near a size that the provider has refused. */
export async function compactIfNear(agent: Agent, fixed: number): Promise<void> {
  const { state } = agent;
  if (!state.steps) return;
  const size = requestTokens(state, fixed);
  if (size <= SMALLEST_WINDOW * NEAR) return;
  const modelWindow = await agent.model.contextWindow() ?? Infinity;
  const window = Math.min(modelWindow, refusedLimit(state, fixed));
  if (size < window * NEAR) return;
  // What must stay may itself fill most of the window. Then only a request that cannot fit is worth a summary.
  const removable = 1 - floorOf(state, fixed) / (fixed + state.tokens);
  if (size < window && size * removable < window * WORTHWHILE) return;
  if (await shrink(agent, fixed, window) && fixed + state.tokens < window) return;
  // A refused size is only an estimate of the limit, so the provider gets to judge this request.
  if (window < modelWindow) return;
  throw new Stop(
    "failed",
    "context_overflow",
    `Compaction cannot make the request fit the model's window of ${window} tokens.`,
  );
}

/** Compacts the history after the provider refused a request as too long. Returns false if it cannot be made smaller. */
export async function compactAfterOverflow(agent: Agent, fixed: number, summariseAll: boolean): Promise<boolean> {
  if (!agent.state.steps) return false;
  // The refused request bounds the window, whatever the catalogue says.
  const refusedTokens = requestTokens(agent.state, fixed);
  const window = Math.min(await agent.model.contextWindow() ?? Infinity, refusedTokens);
  return shrink(agent, fixed, window, { summariseAll, refusedTokens });
}

/** Estimates the tokens of the next request, corrected by the server's last count where that was higher. */
export function requestTokens({ tokens, measured }: RunState, fixed: number): number {
  return Math.max(fixed + tokens, measured ? measured.inputTokens + tokens - measured.tokens : 0);
}

/** Returns the size that the provider has refused, unless keeping below it would take a summary at almost every step. */
function refusedLimit(state: RunState, fixed: number): number {
  if (!state.refusedTokens) return Infinity;
  const floor = floorOf(state, fixed) * requestTokens(state, fixed) / (fixed + state.tokens);
  return floor < state.refusedTokens * NEAR ? state.refusedTokens : Infinity;
}

/** Estimates the tokens that no compaction removes. */
function floorOf(state: RunState, fixed: number): number {
  return fixed + historyTokens(compacted(state, { upTo: state.messages.length, summary: "" }));
}

/**
 * Compacts in the cheapest way that frees enough: by dropping old output, then by clipping recent output, and then with
 * a summary. Returns false if none of them makes the request smaller.
 */
async function shrink(
  agent: Agent,
  fixed: number,
  realWindow: number,
  { summariseAll, refusedTokens }: { summariseAll?: boolean; refusedTokens?: number } = {},
): Promise<boolean> {
  const { state } = agent;
  const { messages } = state;
  const tokensBefore = fixed + state.tokens;
  // From here on, sizes are in estimated tokens.
  const window = realWindow * tokensBefore / requestTokens(state, fixed);
  const floor = floorOf(state, fixed);
  const room = window - floor;
  const enough = Math.min(tokensBefore, floor + room * ENOUGH);
  const sizeAfter = (compaction: Compaction): number => fixed + historyTokens(compacted(state, compaction));
  const apply = (compaction: Compaction, below: number): boolean => {
    const tokensAfter = sizeAfter(compaction);
    if (tokensAfter < below) {
      agent.record("history.compacted", { ...compaction, tokensBefore, tokensAfter, refusedTokens });
    }
    return tokensAfter < below;
  };

  let cut: Compaction = { upTo: messages.length };
  if (!summariseAll) {
    // The last results stay, because the model has not read them and would only ask for them again.
    const lastReply = Math.max(0, messages.findLastIndex((message) => message.role === "assistant"));
    const upTo = Math.min(lastReply, startOfRecent(messages, room * RECENT));
    const clipped = { upTo, clipTo: clipLength(messages.slice(upTo), room * LAST_STEP) };
    if (apply({ upTo }, enough) || apply(clipped, enough)) return true;
    if (sizeAfter({ ...clipped, summary: "" }) < enough) cut = clipped;
  }
  if (floor >= tokensBefore) return false;
  const summary = state.summary ?? await summarise(agent, messages.slice(0, cut.upTo), window);
  return apply({ ...cut, summary }, tokensBefore);
}

/** Returns the length to which results must be cut for these messages to fit in `room`. Short ones leave more for the rest. */
function clipLength(messages: Message[], room: number): number | undefined {
  const lengths = messages.flatMap((message) => message.role === "tool" ? message.text.length : []);
  let chars = BYTES_PER_TOKEN * (room - historyTokens(messages)) + lengths.reduce((sum, length) => sum + length, 0);
  for (const [at, length] of lengths.sort((a, b) => a - b).entries()) {
    const share = Math.floor(chars / (lengths.length - at));
    if (length > share) return Math.max(MIN_CLIP_CHARS, share);
    chars -= length;
  }
}

/** Finds the earliest reply from which the history fits in `room`. A cut at a reply keeps calls with their results. */
function startOfRecent(messages: Message[], room: number): number {
  let start = messages.length;
  for (let at = start - 1; at > 0 && (room -= messageTokens(messages[at]!)) >= 0; at--) {
    if (messages[at]!.role === "assistant") start = at;
  }
  return start;
}

async function summarise(agent: Agent, messages: Message[], window: number): Promise<string> {
  // Half the window at three bytes a token leaves room for dense text and for the summary.
  for (let tries = 1, room = Math.floor(window * 1.5);; tries++, room = Math.floor(room / 3)) {
    const text = transcript(messages, room);
    const size = estimateTokens(PROMPTS.summary + text);
    const prompt = { system: PROMPTS.summary, messages: [{ role: "user" as const, text }], tools: [], size };
    try {
      return await callModel(agent, prompt, (reply, usage) => {
        agent.record("usage.recorded", { usage, summary: replyText(reply.parts) });
        return agent.state.summary!;
      });
    } catch (error) {
      if (!(error instanceof ModelError)) throw error;
      // The real window may be far smaller than the request that was refused.
      if (error.code === "context_overflow" && tries < MAX_SUMMARY_TRIES) continue;
      throw new Stop("failed", error.code, `The history could not be summarised. ${error.message}`);
    }
  }
}

/** Writes messages out in at most `chars`. The first holds the task and the last summary, so it gets more room. */
function transcript(messages: Message[], chars: number): string {
  const share = Math.max(1000, Math.floor(chars / messages.length));
  const entries = messages.map((message, at) => clip(describe(message), at ? share : Math.max(share, chars / 3)));
  return clip(entries.join("\n\n"), chars, "\n[…]\n");
}

function describe(message: Message): string {
  if (message.role !== "assistant") {
    return `[${message.role === "user" ? "user" : `result of ${message.name}`}]\n${message.text}`;
  }
  const calls = message.parts.flatMap((part) => part.type === "call" ? `${part.name} ${part.arguments}` : []);
  return ["[agent]", replyText(message.parts), ...calls].filter(Boolean).join("\n");
}
