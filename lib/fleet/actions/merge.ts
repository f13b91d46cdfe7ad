// Merges a pull request that has just been read in full, and found ready.
import { commitMessageOf } from "../job/commit-message.ts";
import { JobPull } from "../pulls/job-pull.ts";
import { type ActionDefinition, always } from "./action.ts";
import { isCurrent } from "./observe.ts";

export const merge: ActionDefinition<"merge"> = {
  lane: "remote",
  part: "pull",
  needs: always("merge", "would be merged"),
  async run(context, job, { pull: state, method }, visit) {
    const { runtime, log, forges, watcher } = context;
    if (!visit.seen || !await isCurrent(context, job, state, visit)) return;
    const { forge, pull } = visit.seen;
    // A forge would otherwise take the pull request's body, in which a model's words would close issues.
    const body = commitMessageOf(log.id, job).split("\n").slice(1).join("\n").trim();
    const message = runtime.secrets.redact(body || `Made by the helix fleet ${log.id}.`);
    // On GitLab, #1 is an issue.
    const title = `${pull.title} (${forges.named(state.forge).api === "gitlab" ? "!" : "#"}${pull.number})`;
    const result = await forge.merge(pull, { commit: state.head, method, title, message });

    const stored = new JobPull(context, job, state);
    if (!result.merged) {
      visit.note = result.message;
      if (result.why !== "moved") stored.store({ behind: result.why === "behind", refusal: result.message });
      return;
    }
    if (result.warning) watcher.warn?.(`${job.name}: ${result.warning}`);
    stored.store({ state: "merged", refusal: null, mergedAt: new Date().toISOString() });
  },
};
