import type { VNode } from "preact";
import { explain } from "../../core/error-codes.ts";
import type { ErrorInfo } from "../../core/protocol/outcome.ts";
import { plural } from "../../util/text.ts";
import { useResource } from "../data/resource.ts";
import { Output, Pending, ShowMore } from "../ui/page.tsx";
import { ActionButtons } from "./action-buttons.tsx";
import { JobLinks } from "./jobs.tsx";
import type { FleetView } from "./report.ts";

const CAUSES_AT_FIRST = 30;

type Cause = ErrorInfo & { jobs: string[] };

/** A fleet's failures by cause, the commonest first. */
export function Failures({ report }: { report: FleetView }): VNode {
  const { fleet } = report;
  const { data, error } = useResource<{ groups: Cause[] }>(`fleets/${fleet}/failures`, () => [`fleets/${fleet}`]);
  const failed = new Map(report.jobs.filter((job) => job.error).map((job) => [job.name, job]));
  if (!failed.size) return <p class="card empty">No job has failed.</p>;
  if (!data) return <Pending error={error} />;
  return (
    <ShowMore items={data.groups} step={CAUSES_AT_FIRST}>
      {(cause) => {
        const jobs = cause.jobs.flatMap((name) => failed.get(name) ?? []);
        const { label, meaning, next } = explain(cause);
        return jobs.length > 0 && (
          <section key={cause.jobs[0]} class="card stack">
            <div class="section-header">
              <div class="grow">
                <h2>
                  {plural(jobs.length, "job")} <span class="tag danger">{label}</span>
                </h2>
                <p>{meaning}. {next}</p>
              </div>
              <div class="buttons">
                <ActionButtons report={report} jobs={jobs} names={["reject", "retry", "deliver", "sync", "merge"]} />
              </div>
            </div>
            <Output>{cause.message}</Output>
            <JobLinks fleet={fleet} jobs={jobs} />
          </section>
        );
      }}
    </ShowMore>
  );
}
