// Gives a run's change to a judge, whose run is below the author's, and spends from its budget.
import { readFlags } from "../agent/checks/not-weakened.ts";
import type { Examination } from "../core/check.ts";
import { JUDGE_SUFFIX, type Verdict } from "../core/proof.ts";
import { prepareReview, verdictOf } from "./judge.ts";
import type { SpawnerContext } from "./spawner.ts";

export async function judgeRun(
  { runtime, opener, parent, workspaces, tree, options: inherited }: SpawnerContext,
  readChange: Examination["change"],
): Promise<Verdict | undefined> {
  const { state, settings, signal, workspace: { project, boundary } } = parent;
  const change = await readChange();
  if (!change?.files.length) return undefined;
  const { flags } = await readFlags(() => Promise.resolve(change), { settings, boundary });
  const review = await prepareReview({ ...state.spec, ...settings }, project, {
    task: state.said.join("\n\n"),
    change,
    flags,
  });
  const id = `${state.run.slice(0, 160)}.${Bun.hash(state.run + review.key).toString(36)}${JUDGE_SUFFIX}`;
  const spec = { ...review.spec, parent: state.run };
  if (!state.judges.has(id)) parent.record("judge.started", { run: id });
  const options = {
    ...inherited,
    id,
    project: review.project,
    parent: { tree, inherited: workspaces.inheritedLimits },
  };
  return await verdictOf(runtime, { id, spec }, signal, async (isNew) => {
    const run = isNew
      ? await opener.startRun(runtime, review.message, spec, options)
      : await opener.resumeRun(runtime, id, {}, { ...options, limit: () => spec });
    return await run.turn(signal).finally(() => run.close());
  });
}
