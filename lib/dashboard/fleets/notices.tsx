// What a fleet's owner must know before reading anything else.
import type { VNode } from "preact";
import { causeOf } from "../../core/error-codes.ts";
import type { Waiting } from "../../fleet/protocol/report.ts";
import { href } from "../router.ts";
import { ErrorNotice, LoweredBudget } from "../ui/error-notice.tsx";
import { Notice } from "../ui/page.tsx";
import { ActionButtons } from "./action-buttons.tsx";
import type { FleetView } from "./report.ts";

const WAITING_FOR: Record<Waiting["reason"], string> = {
  canary: "Waiting for the canary.",
  limit: "Stopped at a limit.",
  learning: "Learning a script.",
  outage: "Waiting out an outage.",
  account: "Waiting for the provider's account.",
  rate_limit: "Waiting for a rate limit.",
  worker: "Waiting for a worker.",
};

export function FleetNotices({ report }: { report: FleetView }): VNode {
  const { status, error, waiting, learningError, jobs, offers } = report;
  const spent = status !== "running" && jobs.find((job) => job.error && causeOf(job.error) === "budget")?.error;
  // A halt, and a wait, have notices of their own.
  const own = error && error.code !== "halted" && error.message !== waiting?.message && error;
  const isIdle = own && (own.code === "unfinished" || status === "cancelled");
  return (
    <>
      <HaltNotice report={report} />
      {waiting && (
        <Notice tone="warning">
          <strong>{WAITING_FOR[waiting.reason]}</strong> {waiting.message}
        </Notice>
      )}
      {own && (isIdle ? <Notice tone="warning">{own.message}</Notice> : <ErrorNotice error={own} />)}
      {spent && spent.code !== error?.code && <ErrorNotice error={spent} />}
      {learningError && (
        <ErrorNotice error={learningError}>No script could be learnt, so agents do the rest.</ErrorNotice>
      )}
      <LoweredBudget budget={offers.budget} />
    </>
  );
}

function HaltNotice({ report }: { report: FleetView }): VNode | null {
  const { fleet, halted, jobs } = report;
  if (!halted) return null;
  return (
    <Notice tone="danger">
      <div class="section-header" role="group" aria-label="Halt">
        <div class="grow">
          <strong>
            Halted by the merge of{" "}
            <a href={href(["fleets", fleet, halted.job])}>{halted.job}</a>. Nothing more is merged.
          </strong>
          <p>{halted.reason}</p>
        </div>
        <div class="buttons">
          <ActionButtons report={report} jobs={jobs.filter(({ name }) => name === halted.job)} names={["revert"]} />
          <ActionButtons report={report} jobs={jobs} names={["revertAll", "continue"]} />
        </div>
      </div>
    </Notice>
  );
}
