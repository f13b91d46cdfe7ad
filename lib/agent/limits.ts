// Tells the model when a limit is near, so that it can finish and report before it is stopped.
import { DEFAULTS } from "../core/settings.ts";
import type { Allowance } from "../core/budget.ts";
import { formatCost } from "../core/usage.ts";
import { formatDuration } from "../util/duration.ts";
import { plural } from "../util/text.ts";
import type { Agent } from "./agent.ts";

/** The share of a limit that is left when the model is told. */
const NEAR = 1 / 5;

const NEAR_LIMIT = "You are near a limit, and will be stopped at it. Left: ";
const ADVICE = "Finish what matters most, leave the files in a working state, and answer before then. " +
  "If the task is not done by then, begin the answer with UNFINISHED: and say what remains.";
const RENEWED = "The run was resumed with fresh limits, so the earlier notice about them no longer applies.";

const FORMATS: Record<Allowance["unit"], (amount: number) => string> = {
  steps: (count) => `${plural(count, "model call")} (your answer takes one)`,
  usd: formatCost,
  tokens: (count) => plural(count, "token"),
  ms: formatDuration,
};

/** Tells the model what is left of every limit, once in a turn, as soon as a fifth of any one is left. */
export function tellLimits(agent: Agent): void {
  const { state, settings, budget, deadline } = agent;
  if (state.turn.sent.limits) return;
  const maxSteps = settings.maxSteps ?? DEFAULTS.maxSteps;
  const allowances: Allowance[] = [
    { unit: "steps", left: maxSteps - state.turn.steps, total: maxSteps },
    ...budget.allowances?.() ?? [],
    ...deadline ? [{ unit: "ms" as const, left: deadline.endsAt - Date.now(), total: deadline.totalMs }] : [],
  ];
  // No request will be made now, and the notice would be wrong after a resume.
  if (allowances.some(({ left }) => left <= 0)) return;

  if (allowances.some(isNear)) {
    const told = allowances.filter((allowance) => !allowance.isDefault || isNear(allowance));
    const left = told.map(({ unit, left }) => FORMATS[unit](left)).join(", ");
    agent.record("user.message", { text: `${NEAR_LIMIT}${left}. ${ADVICE}`, source: "limits" });
  } else if (!state.turn.steps && hasStaleNotice(agent)) {
    agent.record("user.message", { text: RENEWED, source: "resume" });
  }
}

function isNear({ left, total }: Allowance): boolean {
  return left <= total * NEAR;
}

/** Tells whether the model's latest word on its limits is a notice from an earlier turn. */
function hasStaleNotice({ state }: Agent): boolean {
  const texts = state.messages.flatMap((message) => message.role === "user" ? message.text : []);
  return texts.findLastIndex((text) => text.startsWith(NEAR_LIMIT)) > texts.lastIndexOf(RENEWED);
}
