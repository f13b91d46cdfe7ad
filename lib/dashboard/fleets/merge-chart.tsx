import type { VNode } from "preact";
import type { PullReport } from "../../fleet/protocol/report.ts";
import { formatTime } from "../ui/format.tsx";

/** Draws how many pull requests had been merged at each time, out of all of them. */
export function MergeChart({ startedAt, pulls }: { startedAt: string; pulls: PullReport[] }): VNode | null {
  const times = pulls.flatMap(({ mergedAt }) => mergedAt ? [Date.parse(mergedAt)] : []).sort((a, b) => a - b);
  if (!times.length) return null;
  // A fleet that adopted its pull requests may be younger than their merges.
  const from = Math.min(Date.parse(startedAt), times[0]!);
  const last = times.at(-1)!;
  // Once all have ended, a margin after the last merge gives its step a width.
  const to = pulls.some(({ state }) => state === "open")
    ? Math.max(last + 1, Date.now())
    : last + (last - from) / 20 + 1;
  const steps = times.map((time, at) => `H${(time - from) / (to - from) * 100}V${100 - (at + 1) / pulls.length * 100}`);
  const line = `M0 100${steps.join("")}H100`;
  const title = `${times.length} of ${pulls.length} merged`;
  return (
    <figure class="card chart">
      <figcaption>{title}</figcaption>
      <div class="y-axis" aria-hidden="true">
        <span>{pulls.length}</span>
        <span>0</span>
      </div>
      <svg viewBox="0 0 100 100" preserveAspectRatio="none" role="img" aria-label={`Merges over time: ${title}`}>
        <path class="grid" d="M0 0H100M0 50H100M0 100H100" />
        <path class="area" d={`${line}V100z`} />
        <path class="curve" d={line} />
      </svg>
      <div class="x-axis" aria-hidden="true">
        <span>{formatTime(from)}</span>
        <span>{formatTime(to)}</span>
      </div>
    </figure>
  );
}
