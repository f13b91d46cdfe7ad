// The server accepts an action before it is done, so this says what became of the jobs.
import type { VNode } from "preact";
import { useRef } from "preact/hooks";
import type { JobReport, Report } from "../../fleet/protocol/report.ts";
import { href } from "../router.ts";
import { Icon } from "../ui/icon.tsx";
import { countBy, describeCounts } from "../ui/status.tsx";
import type { Action } from "./actions.ts";

export interface SentAction {
  action: Action;
  /** The jobs as they were before it. */
  jobs: JobReport[];
  /** When the server accepted it, by `performance.now()`. */
  at: number;
}

/** `report` is unset until there is one that is newer than the action. */
export function ActionResult(
  { sent: { action, jobs }, report, onClose }: { sent: SentAction; report?: Report; onClose(): void },
): VNode {
  // What happens to the jobs later is not this action's doing.
  const kept = useRef<Report>(undefined);
  const ended = kept.current ??= report?.status === "running" ? undefined : report;
  const before = new Map(jobs.map((job) => [job.name, job]));
  const after = ended?.jobs.filter(({ name }) => before.has(name)) ?? [];
  const results = describeCounts(countBy(after, (job) => resultOf(action, job, before.get(job.name)!)));
  const hasFailures = after.some(({ error }) => error);
  return (
    <div class="card">
      <span class={`status-icon ${!ended ? "active" : hasFailures ? "danger" : "quiet"}`}>
        <Icon name={!ended ? "spinner" : hasFailures ? "alert" : "info"} />
      </span>
      <p class="grow">
        {action.label} {!ended ? "is under way…" : results ? `has ended: ${results}.` : "has ended."}{" "}
        {hasFailures && <a href={href(["fleets", ended!.fleet], { tab: "failures" })}>See why</a>}
      </p>
      <button type="button" class="plain" aria-label="Dismiss" onClick={onClose}>
        <Icon name="cross" />
      </button>
    </div>
  );
}

function resultOf(action: Action, job: JobReport, before: JobReport): string {
  if (!job.error) return action.resultOf?.(job, before) ?? job.status;
  return job.status === "limit" ? "stopped at a limit" : job.status === "cancelled" ? job.status : "failed";
}
