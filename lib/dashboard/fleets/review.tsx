// Marks jobs as reviewed, and says how much is left.
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { JobReport } from "../../fleet/protocol/report.ts";
import { messageOf } from "../../util/errors.ts";
import { post } from "../data/client.ts";
import { announceChange } from "../data/live.ts";
import { MessageDialog } from "../ui/dialog.tsx";
import { Icon } from "../ui/icon.tsx";
import { useShortcuts } from "../ui/shortcuts.tsx";
import { ActionButtons } from "./action-buttons.tsx";
import { countReviews, type FleetView } from "./report.ts";

interface ReviewButtonProps {
  fleet: string;
  jobs: JobReport[];
  /** Returns the commit of a job that is on show. The report may be ahead of it, and a mark is for what was read. */
  commitOf(job: JobReport): string | null | undefined;
  /** Makes the key `r` mark the jobs, and then call this. */
  onNext?(): void;
}

export function ReviewButton({ fleet, jobs, commitOf, onNext }: ReviewButtonProps): VNode | null {
  const [error, setError] = useState<string>();
  const shown = jobs.filter((job) => job.review && commitOf(job));
  const isDone = shown.every(({ review }) => review === "reviewed");
  const mark = async (isRead: boolean, then?: () => void): Promise<void> => {
    const marks = shown.map((job) => ({ name: job.name, commit: isRead ? commitOf(job) : null }));
    await post(`fleets/${fleet}/review`, { jobs: marks }).then(then, (error) => setError(messageOf(error)));
    announceChange(`fleets/${fleet}`);
  };
  useShortcuts(onNext && shown.length ? { r: () => isDone ? onNext() : mark(true, onNext) } : {});
  if (!shown.length) return null;
  return (
    <>
      <button type="button" class="review-toggle" aria-pressed={isDone} onClick={() => mark(!isDone)}>
        <Icon name={isDone ? "ticked" : "unticked"} />
        Reviewed
      </button>
      {error && (
        <MessageDialog title="It was not marked" onClose={() => setError(undefined)}>
          <p>{error}</p>
        </MessageDialog>
      )}
    </>
  );
}

/** How far the review has come, with the actions that take only what has been reviewed. */
export function ReviewBar({ report }: { report: FleetView }): VNode | null {
  const { reviewed = 0, unreviewed = 0 } = countReviews(report.jobs);
  if (!reviewed && !unreviewed) return null;
  return (
    <div class="review-bar" role="group" aria-label="Review">
      <p>
        <strong>{unreviewed ? `${unreviewed.toLocaleString("en")} left to review` : "All reviewed"}</strong>{" "}
        <span class="quiet">of {(reviewed + unreviewed).toLocaleString("en")}</span>
        {unreviewed > 0 && (
          <span class="quiet wide-only keys">
            <kbd>r</kbd> marks this change, and shows the next
          </span>
        )}
      </p>
      <div class="buttons">
        <ActionButtons
          report={report}
          jobs={report.jobs.filter(({ review }) => review === "reviewed")}
          names={["deliverReviewed", "mergeReviewed"]}
        />
      </div>
    </div>
  );
}
