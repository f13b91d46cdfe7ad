import type { VNode } from "preact";
import type { PullReport } from "../../fleet/protocol/report.ts";
import { ExternalLink, formatTime } from "../ui/format.tsx";
import { Status } from "../ui/status.tsx";

export function PullLink({ pr }: { pr: PullReport }): VNode {
  return (
    <span class="tags">
      <ExternalLink url={pr.url}>#{pr.number}</ExternalLink>
      <Status status={pr.stage} />
    </span>
  );
}

/** Says what an open pull request's checks and reviews show, or else what keeps it from being merged. */
export function describePull(pr: PullReport): string {
  const { state, stage, draft, checks, review, conflicts, needs, refusal, mergedAt } = pr;
  if (state !== "open") return mergedAt ? formatTime(mergedAt) : "";
  if (needs) return needs;
  if (refusal) return `The forge refused to merge it: ${refusal}`;
  const isOutdated = review === "approved" && stage === "waiting_for_review" && !draft;
  return [
    draft && "draft",
    conflicts && "conflicts",
    checks === "none" ? "no checks" : `checks ${checks}`,
    review === "none" ? "no review" : isOutdated ? "changed since it was approved" : review.replace("_", " "),
  ].filter(Boolean).join(" · ");
}
