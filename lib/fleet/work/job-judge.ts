// Gets a verdict on a job's change: one that another job has paid for, or else a new one.
import type { Change } from "../../core/change.ts";
import { JUDGE_SUFFIX, type Verdict } from "../../core/proof.ts";
import type { Flag } from "../../proof/flags.ts";
import { prepareReview, verdictOf } from "../../runtime/judge.ts";
import { withModel } from "../../runtime/preflight.ts";
import { projectAt } from "../../runtime/workspace-plan.ts";
import type { JobClone } from "./job-clone.ts";
import { taskForJudge } from "./prompts.ts";
import { takeTurn } from "./turn.ts";

export async function judgeJob(
  { order, environment, place, settings, signal }: JobClone,
  change: Change,
  flags: Flag[],
): Promise<{ key: string; verdict: Verdict }> {
  const { fleet, uid, slug, needsPrice } = order;
  const { runtime, verdicts, watcher } = environment;
  watcher.doing("judge");
  const author = withModel(runtime, { ...settings, place });
  const submission = { task: taskForJudge(order), change, flags };
  const { key, project, message, ...review } = await prepareReview(
    author,
    await projectAt(runtime, place, settings),
    submission,
  );
  // The same review in the same clone has the same run, which a resume finds again.
  const name = Bun.hash([uid, place.root, key].join()).toString(36);
  const id = `${fleet.slice(0, 60)}.${slug.slice(0, 100)}-${name}${JUDGE_SUFFIX}`;
  const turn = { id, spec: { ...review.spec, fleet }, project, needsPrice };
  const take = (isNew: boolean) => takeTurn(environment, { ...turn, message: isNew ? message : undefined }, signal);
  return { key, verdict: await verdicts(key, signal, () => verdictOf(runtime, turn, signal, take)) };
}
