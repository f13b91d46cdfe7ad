// Looks at the work of a run in the user's own folder. A fleet has its own way for a job's clone.
import { readFlags } from "../agent/checks/not-weakened.ts";
import type { Examination } from "../core/check.ts";
import { once } from "../util/once.ts";
import { changeOfAgent } from "./run-change.ts";
import type { SpawnerContext } from "./spawner.ts";

export function examineRun(context: SpawnerContext): Examination {
  const { settings, workspace: { boundary } } = context.parent;
  const readChange: Examination["change"] = () => changeOfAgent(context);
  const change = once(readChange);
  return {
    change,
    weakenings: async () => (await readFlags(change, { settings, boundary })).weakened,
    // The change is read again, since the commands may have written.
    verdict: async () => settings.judge ? (await import("./run-judge.ts")).judgeRun(context, readChange) : undefined,
  };
}
