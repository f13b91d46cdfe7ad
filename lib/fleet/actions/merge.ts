// Merges a pull request that has just been read in full, and found ready.
import type { MergeMethod, PullRequest } from "../../forge/forge.ts";
import type { FleetContext } from "../context.ts";
import { commitMessageOf, subjectOf } from "../job/commit-message.ts";
import type { Job } from "../job/job.ts";
import type { PullState } from "../protocol/job.ts";
import { History } from "../pulls/history.ts";
import { JobPull } from "../pulls/job-pull.ts";
import { type ActionDefinition, always } from "./action.ts";
import { isCurrent } from "./observe.ts";

export const merge: ActionDefinition<"merge"> = {
  lane: "remote",
  part: "pull",
  needs: always("merge", "would be merged"),
  async run(context, job, { pull: state, method }, visit) {
    const { forges, sources, watcher } = context;
    const stored = new JobPull(context, job, state);
    if (state.blocked) return stored.store({ refusal: state.blocked });
    if (!visit.seen?.open || !await isCurrent(context, job, state, visit)) return;
    const { forge, pull } = visit.seen.open;
    const history = new History(sources, job, forge, pull);
    // A rebase leaves merges out, and with them whatever was resolved or mended there.
    const merges = isRebase(state, method) ? await history.merges() : "none";
    if (merges === "edited") return stored.store({ needsRebase: state.head });

    // On GitLab, #1 is an issue.
    const title = `${pull.title} (${forges.named(state.forge).api === "gitlab" ? "!" : "#"}${pull.number})`;
    const message = await messageOf(context, job, pull, history);
    const result = await forge.merge(pull, { commit: state.head, method, title, message });
    if (result.merged) {
      if (result.warning) watcher.warn?.(`${job.name}: ${result.warning}`);
      const mergedAt = new Date().toISOString();
      return stored.store({ state: "merged", refusal: null, waitingOn: [], mergedAt, mergeCommit: result.commit });
    }
    visit.note = result.message;
    if (result.why === "queued") return stored.store({ queue: "queued", refusal: null });
    if (result.why === "moved") return;
    const needsRebase = merges === "clean" && result.why === "blocked" ? state.head : undefined;
    stored.store({ behind: result.why === "behind", refusal: result.message, needsRebase });
  },
};

function isRebase({ rules }: PullState, method: MergeMethod | undefined): boolean {
  return (method ?? rules?.methods[0]) === "rebase";
}

/** A forge would otherwise take the pull request's body, in which a model's words would close issues. */
async function messageOf(context: FleetContext, job: Job, pull: PullRequest, history: History): Promise<string> {
  const { runtime, log, plan } = context;
  const whole = commitMessageOf(job);
  const text = pull.title === subjectOf(job) ? whole.replace(/.*/, "").trim() : whole;
  const signoffs = plan.signoff ? (await history.signoffs()).filter((line) => !text.includes(line)) : [];
  // Trailers count only in the last paragraph.
  const lastLines = whole.split("\n\n").slice(1).at(-1)?.split("\n");
  const gap = lastLines?.every((line) => /^[\w-]+: /.test(line)) ? "\n" : "\n\n";
  const message = [text || `Made by the helix fleet ${log.id}.`, signoffs.join("\n")].join(gap).trim();
  return runtime.secrets.redact(message);
}
