import { Stop } from "../core/errors.ts";
import { DEFAULTS } from "../core/settings.ts";
import type { Agent } from "./agent.ts";
import { type Accepted, checkAnswer } from "./check-answer.ts";
import { deliverMessages } from "./inbox.ts";
import { tellLimits } from "./limits.ts";
import { checkRepeats } from "./repeats.ts";
import { step } from "./step.ts";
import { finishCalls } from "./tool-calls.ts";

/**
 * Drives a run until its answer is accepted, or throws the `Stop` that ends it. Each pass decides from the state
 * alone, so a resumed run enters here like any other.
 */
export async function runLoop(agent: Agent): Promise<Accepted> {
  const { state, signal, children } = agent;
  const maxSteps = agent.settings.maxSteps ?? DEFAULTS.maxSteps;
  while (true) {
    signal.throwIfAborted();
    await finishCalls(agent);
    if (state.answer && !state.queued.length) await children.waitForAll();
    await deliverMessages(agent);
    children.deliverResults();

    if (state.answer) {
      const accepted = await checkAnswer(agent, state.answer);
      if (accepted && !state.queued.length) return accepted;
      continue;
    }
    checkRepeats(agent);
    if (state.turn.steps >= maxSteps) {
      throw new Stop("limit", "max_steps", `The run made the ${maxSteps} model calls that --max-steps allows.`);
    }
    tellLimits(agent);
    await step(agent);
  }
}
