// This folder is the agent's loop: it calls the model, runs the tool calls, and checks the answer.
// It reads and writes only through `Agent`, and knows nothing of storage, terminals or providers.
import { Stop } from "../core/errors.ts";
import { DEFAULTS } from "../core/settings.ts";
import type { Agent } from "./agent.ts";
import { type Accepted, checkAnswer } from "./check-answer.ts";
import { testBeforeWork } from "./checks/commands.ts";
import { onSessionStart } from "./hooks.ts";
import { deliverMessages, deliverSessionContext } from "./inbox.ts";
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
  let sessionContext = agent.startsSession ? await onSessionStart(agent) : undefined;
  await testBeforeWork(agent);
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
    if (sessionContext) deliverSessionContext(agent, sessionContext);
    sessionContext = undefined;
    tellLimits(agent);
    await step(agent);
  }
}
