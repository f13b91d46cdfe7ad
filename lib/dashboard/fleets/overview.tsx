import type { VNode } from "preact";
import { costCapOf } from "../../core/budget.ts";
import { formatCost } from "../../core/usage.ts";
import type { Report } from "../../fleet/protocol/report.ts";
import { plural } from "../../util/text.ts";
import { href } from "../router.ts";
import { formatTokenCount, Time } from "../ui/format.tsx";
import { Facts } from "../ui/page.tsx";
import { Bar, countBy, type Counts, inOrder, labelOf, toneOf } from "../ui/status.tsx";
import { countReviews, countStages } from "./report.ts";

/** A fleet's task and spend, and how far its jobs and its pull requests have come. */
export function Overview({ report }: { report: Report }): VNode {
  const { fleet, task, jobs, usage, settings, startedAt, estimate } = report;
  return (
    <section class="card overview" aria-label="Overview">
      <div class="summary">
        <p class="clamp task">{task || settings.script}</p>
        <Facts
          facts={{
            Spent: `${formatCost(usage.costUsd)}${costCapOf(settings) ? ` of $${settings.maxCost}` : ""}`,
            "Still to spend": estimate?.costUsd
              ? `about ${formatCost(estimate.costUsd)}, on ${plural(estimate.jobs, "job")}`
              : null,
            Used: formatTokenCount(usage),
            Branch: settings.branch && <code>{settings.branch}</code>,
            Started: <Time at={startedAt} />,
          }}
        />
      </div>
      <div class="progress">
        <Progress title="Jobs" counts={countBy(jobs, (job) => job.status)} fleet={fleet} />
        {jobs.some(({ review }) => review) && (
          <Progress
            title="Your review"
            counts={countReviews(jobs)}
            fleet={fleet}
          />
        )}
        {jobs.some(({ pr }) => pr) && (
          <Progress title="Pull requests" counts={countStages(jobs)} fleet={fleet} tab="pulls" />
        )}
      </div>
    </section>
  );
}

/** A bar, and a legend whose entries lead to the rows that they count. */
function Progress(
  { title, counts, fleet, tab }: { title: string; counts: Counts; fleet: string; tab?: string },
): VNode {
  return (
    <div role="group" aria-label={title}>
      <span class="detail" aria-hidden="true">{title}</span>
      <Bar counts={counts} />
      <div class="legend">
        {inOrder(counts).map(({ status, count }) => (
          <a key={status} class={toneOf(status)} href={href(["fleets", fleet], { tab, status })}>
            {count.toLocaleString("en")} {labelOf(status)}
          </a>
        ))}
      </div>
    </div>
  );
}
