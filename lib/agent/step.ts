import { Stop } from "../core/errors.ts";
import { ModelError } from "../core/model.ts";
import type { ReplyPart } from "../core/protocol/message.ts";
import type { RunState } from "../core/state.ts";
import type { Agent } from "./agent.ts";
import { compact, compactIfNear } from "./compact.ts";
import { noteRefusedImages, withoutRefusedImages } from "./images.ts";
import { callModel, fixedTokens } from "./model-call.ts";

const MAX_OVERFLOWS = 2;
const SHORTENED = "The server counted far fewer input tokens than were sent, so it may be cutting the prompt. " +
  "Raise its context length (for Ollama, OLLAMA_CONTEXT_LENGTH), or set the model's contextWindow in config.json.";

/** One model call, with the history made to fit first. */
export async function step(agent: Agent): Promise<void> {
  const { state, workspace } = agent;
  const tools = workspace.offered(state);
  const fixed = fixedTokens(workspace.system, tools);
  await compactIfNear(agent, fixed);
  for (let overflows = 0;;) {
    try {
      const size = fixed + state.tokens;
      const onText = (text: string): void => agent.announce("text.delta", { text });
      const question = { system: workspace.system, messages: withoutRefusedImages(agent), tools, size, onText };
      return await callModel(agent, question, ({ parts, finish }, usage) => {
        agent.record("model.replied", { parts: withUniqueIds(parts, state), finish, usage });
        if (isFarFewer(usage.inputTokens, size)) agent.warn(SHORTENED);
      });
    } catch (error) {
      if (!(error instanceof ModelError)) throw error;
      const mended = error.code === "context_overflow"
        ? ++overflows <= MAX_OVERFLOWS && await compact(agent, fixed, overflows > 1)
        : noteRefusedImages(agent, error);
      if (!mended) throw new Stop("failed", error.code, error.message);
    }
  }
}

/** Estimates are rough, so only a wide gap counts. */
function isFarFewer(counted: number, sent: number): boolean {
  return counted < sent * 0.6 && sent - counted > 2000;
}

/** Some servers give calls no id, or the same one every time. Others refuse a history with such ids. */
function withUniqueIds(parts: ReplyPart[], state: RunState): ReplyPart[] {
  const used = new Set<string>();
  return parts.map((part, index) => {
    if (part.type !== "call") return part;
    const usable = /^[\w.:-]{1,64}$/.test(part.id) && !state.callIds.has(part.id) && !used.has(part.id);
    used.add(part.id);
    return usable ? part : { ...part, id: `helix_${state.steps}_${index}` };
  });
}
