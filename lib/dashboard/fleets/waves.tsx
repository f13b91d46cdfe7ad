import type { VNode } from "preact";
import type { Report } from "../../fleet/protocol/report.ts";
import { Time } from "../ui/format.tsx";
import { StatusIcon } from "../ui/status.tsx";
import { JobLinks } from "./jobs.tsx";

/** The waves of a rollout, and what the next one waits for. */
export function Waves({ report: { fleet, wave, halted, settings, jobs } }: { report: Report }): VNode | null {
  if (!wave) return null;
  const { number, sizes, merged, waitingFor, soakEndsAt } = wave;
  const unproven = new Set(waitingFor);
  const hasMore = jobs.some(({ pr, waitingFor }) => pr?.state !== "merged" && waitingFor);
  const statusOf = (own: number): string => {
    if (own > number) return "queued";
    if (own === number) return halted ? "halted" : unproven.size ? "queued" : hasMore ? "next" : "merged";
    return own === number - 1 && unproven.size && !halted ? "soaking" : "merged";
  };
  return (
    <section class="card stack" aria-label="Rollout">
      <h2>Rollout</h2>
      <ol class="waves">
        {[...sizes, Infinity].map((size, at) => {
          const done = Math.max(0, Math.min(size, merged - sizes.slice(0, at).reduce((sum, each) => sum + each, 0)));
          return (
            <li key={at} aria-current={at + 1 === number && "step"}>
              <StatusIcon status={statusOf(at + 1)} />
              <strong>{size < Infinity ? `Wave ${at + 1}` : "The rest"}</strong>
              <span class="detail">{done}{size < Infinity && ` of ${size}`} merged</span>
            </li>
          );
        })}
      </ol>
      {halted && <p>The merge of {halted.job} is unhealthy. No wave goes on until you continue the rollout.</p>}
      {unproven.size > 0 && !halted && (
        <>
          <p>
            The next wave waits for the checks{settings.merge?.health && " and the health"} of these merges
            {soakEndsAt && (
              <>
                , and for a soak until <Time at={soakEndsAt} />
              </>
            )}. Sync or Merge looks again.
          </p>
          <JobLinks fleet={fleet} jobs={jobs.filter(({ name }) => unproven.has(name))} />
        </>
      )}
    </section>
  );
}
