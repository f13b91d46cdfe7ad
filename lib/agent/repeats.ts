// Detects a model that keeps making the same failing call.
import { Stop } from "../core/errors.ts";
import { inputOf } from "../core/message.ts";
import type { Call } from "../core/protocol/message.ts";
import type { RunState } from "../core/state.ts";
import { declarationOf } from "../core/tool.ts";
import type { Agent } from "./agent.ts";
import { toolFor } from "./call-policy.ts";

/** This many identical failures bring a warning, and as many more end the turn. */
const MAX_REPEATS = 3;

const WARNING = "You have repeated the same call, and it failed the same way each time. " +
  "Try something different, or say what blocks you. If you are waiting for something, sleep between checks.";

interface Streak {
  calls: Call[];
  count: number;
  /** How many of the steps came after the warning, if there was one. */
  sinceWarning?: number;
}

/** Warns a model that repeats one failing call, and stops it if it goes on. Polling for something does not count. */
export function checkRepeats(agent: Agent): void {
  const { calls, count, sinceWarning } = failingStreak(agent.state);
  if (count < MAX_REPEATS || calls.some((call) => isWaiting(agent, call))) return;
  if (sinceWarning === undefined) agent.record("user.message", { text: WARNING, source: "repeat" });
  else if (sinceWarning >= MAX_REPEATS) {
    throw new Stop("failed", "repeating", `The model made the same failing call ${count} times in a row.`);
  }
}

/** Tells whether a call sleeps, or looks at something that a running command or sub-agent may yet change. */
function isWaiting(agent: Agent, call: Call): boolean {
  const { workspace, children } = agent;
  const tool = toolFor(agent, call);
  if (/\b(sleep|wait)\b/.test(declarationOf(tool, inputOf(call)).command ?? "")) return true;
  const effect = tool?.effect;
  return (effect === "read" || effect === "exec") && (workspace.shell.busy || children.running);
}

/** Finds this turn's latest steps that made the same calls and got the same errors. */
function failingStreak({ messages, turn }: RunState): Streak {
  const streak: Streak = { calls: [], count: 0 };
  let latest: string | undefined;
  let errors = "";
  let warned = false;
  for (let at = messages.length - 1; at >= 0 && streak.count < turn.steps; at--) {
    const message = messages[at]!;
    if (message.role === "user") warned ||= message.text === WARNING;
    else if (message.role === "tool") {
      if (!message.isError) break;
      // Timings, ids and the names of spill files differ from one try to the next.
      errors += message.text.replace(/[\da-f]{8,}|\d+\.\d+|\d{3,}|\d+ ?ms\b/g, "");
    } else {
      const calls = message.parts.filter((part) => part.type === "call");
      const step = calls.map((call) => call.name + call.arguments).join("") + errors;
      if (!calls.length || step !== (latest ??= step)) break;
      if (warned) streak.sinceWarning ??= streak.count;
      streak.calls = calls;
      streak.count++;
      errors = "";
    }
  }
  return streak;
}
