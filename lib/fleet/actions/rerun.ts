// Runs failed checks again, once for each commit, since that costs less than a model and many failures are chance.
import type { PullMemory } from "../protocol/job.ts";
import { labelOf, QUEUE_CHECK } from "../pulls/checks.ts";
import { JobPull } from "../pulls/job-pull.ts";
import { type ActionDefinition, always } from "./action.ts";

export const rerunChecks: ActionDefinition<"rerunChecks"> = {
  lane: "remote",
  part: "pull",
  needs: always("pr", "has checks to run again"),
  async run(context, job, { pull: state }, visit) {
    if (!visit.seen?.open) return;
    const { forge, pull, failed } = visit.seen.open;
    const { head, memory } = state;
    const before = memory.rerun?.head === head ? memory.rerun.checks : [];
    const due = failed.filter((check) => !before.includes(labelOf(check)));
    const runnable = due.filter(({ name }) => name !== QUEUE_CHECK);
    const outcome = runnable.length ? await forge.rerun(pull.repo, runnable) : "unable";

    const stored = new JobPull(context, job, state);
    const noted = (memory: PullMemory): PullMemory => ({
      ...memory,
      rerun: { head, checks: [...before, ...due.map(labelOf)] },
    });
    if (outcome === "unable") return stored.store({ memory: noted(memory) });
    stored.store({ checks: "pending", troubles: [], failure: undefined });
    if (outcome === "started") await stored.remember(noted);
    visit.note = outcome === "started"
      ? "Its failed checks are being run again."
      : "Its failed checks will be run again.";
  },
};
