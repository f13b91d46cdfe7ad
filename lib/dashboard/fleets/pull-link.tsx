import type { VNode } from "preact";
import type { JobReport, PullReport } from "../../fleet/protocol/report.ts";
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

/** Says what a job's pull request waits for, and from whom. */
export function PullDetails({ job: { pr, error, waitingFor } }: { job: JobReport }): VNode | null {
  if (!pr) return null;
  const ended = pr.mergedAt ? `Merged ${formatTime(pr.mergedAt)}` : pr.refusal;
  return (
    <>
      <span class={`clamp ${error ? "danger" : ""}`}>{error?.message ?? waitingFor?.message ?? ended}</span>
      {pr.state === "open" && <span class="detail">{factsOf(pr).filter(Boolean).join(" · ")}</span>}
    </>
  );
}

function factsOf({ draft, conflicts, checks, review, waitingOn }: PullReport): (string | false)[] {
  return [
    draft && "draft",
    conflicts && "conflicts",
    checks === "none" ? "no checks" : `checks ${checks}`,
    review === "none" ? "no review" : review.replace("_", " "),
    waitingOn.length > 0 && `waiting on ${waitingOn.join(", ")}`,
  ];
}
