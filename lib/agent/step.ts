import { Stop } from "../core/errors.ts";
import { withoutReasoning } from "../core/message.ts";
import { ModelError } from "../core/model.ts";
import type { ReplyPart } from "../core/protocol/message.ts";
import type { RunState } from "../core/state.ts";
import { historyTokens } from "../core/tokens.ts";
import type { Agent } from "./agent.ts";
import { compactAfterOverflow, compactIfNear, requestTokens } from "./compact.ts";
import { stopIfUndecided } from "./hooks.ts";
import { noteRefusedImages, withoutRefusedImages } from "./images.ts";
import { callModel, fixedTokens } from "./model-call.ts";

const MAX_OVERFLOWS = 2;
const PROMPT_WAS_CUT = "The server counted far fewer input tokens than were sent, so it may be cutting the prompt. " +
  "Raise its context length (for Ollama, OLLAMA_CONTEXT_LENGTH), or set the model's contextWindow in config.json.";

/** Makes one model call and stores the reply. The history is compacted first if it needs to be. */
export async function step(agent: Agent): Promise<void> {
  const { state, workspace } = agent;
  stopIfUndecided(workspace);
  const tools = workspace.offered(state);
  const fixed = fixedTokens(workspace.system, tools);
  await compactIfNear(agent, fixed);
  for (let overflows = 0;;) {
    try {
      const size = requestTokens(state, fixed);
      const onText = (kind: "text" | "reasoning", text: string): void => agent.announce(`${kind}.delta`, { text });
      const prompt = { system: workspace.system, messages: withoutRefusedImages(agent), tools, size, onText };
      return await callModel(agent, prompt, ({ parts, finish }, usage) => {
        const wasCut = looksCut(usage.inputTokens, state, fixed);
        agent.record("model.replied", { parts: withUniqueIds(parts, state), finish, usage });
        if (wasCut) agent.warn(PROMPT_WAS_CUT);
      });
    } catch (error) {
      if (!(error instanceof ModelError)) throw error;
      const canRetry = error.code === "context_overflow"
        ? ++overflows <= MAX_OVERFLOWS && await compactAfterOverflow(agent, fixed, overflows > 1)
        : noteRefusedImages(agent, error);
      if (!canRetry) throw new Stop("failed", error.code, error.message);
    }
  }
}

/** Whether the server counted far fewer input tokens than were sent. Estimates are rough, so only a wide gap counts. */
function looksCut(counted: number, { tokens, messages }: RunState, fixed: number): boolean {
  const isFarBelow = (sent: number): boolean => counted < sent * 0.6 && sent - counted > 2000;
  // Many servers leave earlier reasoning out of the prompt on purpose.
  return isFarBelow(fixed + tokens) && isFarBelow(fixed + historyTokens(messages.map(withoutReasoning)));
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
