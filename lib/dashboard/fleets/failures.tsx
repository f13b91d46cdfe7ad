import type { VNode } from "preact";
import { failureGroups } from "../../fleet/report/failures.ts";
import type { Report } from "../../fleet/protocol/report.ts";
import { plural } from "../../util/text.ts";
import { Output, ShowMore } from "../ui/page.tsx";
import { ActionButtons } from "./action-buttons.tsx";
import { JobLinks } from "./jobs.tsx";

const CAUSES_AT_FIRST = 30;

/** A fleet's failures by cause, the commonest first. */
export function Failures({ report }: { report: Report }): VNode {
  const groups = failureGroups(report.jobs);
  if (!groups.length) return <p class="card empty">No job has failed.</p>;
  return (
    <ShowMore items={groups} step={CAUSES_AT_FIRST}>
      {({ code, message, jobs }) => (
        <section key={jobs[0]!.name} class="card stack">
          <div class="section-header">
            <h2>
              {plural(jobs.length, "job")} <span class="tag danger">{code}</span>
            </h2>
            <div class="buttons">
              <ActionButtons jobs={jobs} names={["retry", "deliver", "sync"]} />
            </div>
          </div>
          <Output>{message}</Output>
          <JobLinks fleet={report.fleet} jobs={jobs} />
        </section>
      )}
    </ShowMore>
  );
}
