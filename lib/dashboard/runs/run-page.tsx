import type { VNode } from "preact";
import { useLayoutEffect, useMemo, useState } from "preact/hooks";
import type { AgentRow } from "../../core/protocol/outcome.ts";
import type { Report } from "../../fleet/protocol/report.ts";
import type { RunOffers } from "../../service/offers.ts";
import { oneLine } from "../../util/text.ts";
import { post } from "../data/client.ts";
import { follow } from "../data/live.ts";
import { useResource, useServer } from "../data/resource.ts";
import { href, useRoute } from "../router.ts";
import { CancelButton } from "../ui/cancel-button.tsx";
import { DialogButton, FormDialog } from "../ui/dialog.tsx";
import { LoweredBudget } from "../ui/error-notice.tsx";
import { Form } from "../ui/form.tsx";
import { ACCEPT_FIELD, limitFields, storedCommandField, TEST_FIELD, VERIFY_FIELD } from "../ui/limit-fields.ts";
import { Notice, PageHeader, PendingPage } from "../ui/page.tsx";
import { Status } from "../ui/status.tsx";
import { AgentTree, Instructions, RunFacts } from "./run-aside.tsx";
import { RunChanges } from "./run-changes.tsx";
import { TranscriptView } from "./transcript-view.tsx";
import { Transcript } from "./transcript.ts";

const REDRAW_MS = 50;
const MAX_TITLE_CHARS = 60;

const isLive = ({ status }: AgentRow): boolean => status === "running" || status === "queued";

/** A run's tree of agents, with the transcript and the instructions of the `shown` one. */
export function RunPage({ top, shown }: { top: string; shown: string }): VNode {
  const { data, error } = useResource<{ agents: AgentRow[] }>(
    `runs/${top}/agents`,
    // A sub-agent that has ended starts again only through its parent, whose log then grows.
    (data) => [top, ...data?.agents.slice(1).filter(isLive).map(({ run }) => run) ?? []].map((run) => `runs/${run}`),
  );
  const topTranscript = useTranscript(top);
  const childTranscript = useTranscript(shown === top ? undefined : shown);
  const { tab } = useRoute().query;
  const [run] = data?.agents ?? [];
  const offers = useResource<RunOffers>(run && `runs/${top}/offers`, () => ["server"], run?.status).data;
  if (!data || !run) return <PendingPage error={error} />;

  const agent = data.agents.find((row) => row.run === shown);
  const child = shown === top ? undefined : agent;
  const transcript = shown === top ? topTranscript : childTranscript;
  const { spec, outcome } = topTranscript;
  // A fleet steers its jobs, and a parent its sub-agents, so the server would refuse these buttons.
  const standsAlone = spec && !spec.fleet && !spec.parent && offers && shown === top;
  const showsChanges = standsAlone && tab === "changes";
  const trail: [string, string][] = [["Runs", href(["runs"])], [top, href(["runs", top])]];
  return (
    <div class="run">
      <div class="run-header">
        <PageHeader
          title={child ? `${child.agent}: ${oneLine(child.task, MAX_TITLE_CHARS)}` : top}
          trail={trail.slice(0, child ? 2 : 1)}
          status={<Status status={(child ?? run).status} />}
        >
          {standsAlone && isLive(run) && <CancelButton path={`runs/${top}`} />}
          {standsAlone && !isLive(run) && run.status !== "completed" && (
            <DialogButton label="Resume" primary refusal={offers.resume}>
              {(close) => <ResumeDialog run={run} transcript={topTranscript} onClose={close} />}
            </DialogButton>
          )}
        </PageHeader>
        {standsAlone && (
          <nav class="tabs" aria-label="Run">
            <a href={href(["runs", top])} aria-current={!showsChanges && "page"}>Transcript</a>
            <a href={href(["runs", top], { tab: "changes" })} aria-current={showsChanges && "page"}>
              Changes {Boolean(outcome?.changedCount) && <span class="count">{outcome?.changedCount}</span>}
            </a>
          </nav>
        )}
      </div>
      <aside>
        <RunFacts agent={agent ?? run} transcript={transcript} />
        {data.agents.length > 1 && <AgentTree agents={data.agents} shown={shown} />}
        <Instructions rows={transcript.instructions} workdir={(agent ?? run).workdir} />
      </aside>
      <div class="conversation">
        {spec?.fleet && <FleetLinks fleet={spec.fleet} run={top} />}
        {spec?.parent && (
          <Notice tone="neutral">
            This is a sub-agent of <a href={href(["runs", spec.parent])}>{spec.parent}</a>, which steers it.
          </Notice>
        )}
        {!agent && <Notice tone="danger">This run has no agent "{shown}".</Notice>}
        {showsChanges && (
          <RunChanges
            run={top}
            version={isLive(run) ? "live" : `${run.status} ${run.steps}`}
            refusal={isLive(run) ? "The run is still at work. End it first." : offers.undo}
          />
        )}
        {agent && !showsChanges && <TranscriptView transcript={transcript} top={top} live={isLive(agent)} />}
        {standsAlone && !showsChanges && <Composer run={run} offers={offers} />}
      </div>
    </div>
  );
}

function Composer({ run, offers }: { run: AgentRow; offers: RunOffers }): VNode {
  if (offers.resume) return <Notice tone="neutral">This server cannot send it a message. {offers.resume}</Notice>;
  return (
    <div class="composer stack">
      <LoweredBudget budget={offers.budget} />
      <Form
        fields={[{
          name: "text",
          label: "Message",
          kind: "multiline",
          placeholder: isLive(run) ? "Steer the agent" : "Ask for more",
          required: "Write a message.",
        }]}
        action="Send"
        draft={`${run.run} message`}
        onSubmit={(values) => post(`runs/${run.run}/messages`, values)}
      />
    </div>
  );
}

/** Follows a run. A long log arrives in many batches, so drawing waits a moment for more. */
function useTranscript(run: string | undefined): Transcript {
  const transcript = useMemo(() => new Transcript(), [run]);
  const [, setRedraws] = useState(0);
  useLayoutEffect(() => {
    if (!run) return;
    let timer: ReturnType<typeof setTimeout> | undefined;
    const redraw = (): void => {
      timer = undefined;
      setRedraws((count) => count + 1);
    };
    return follow({
      run,
      onRestart: () => transcript.dropLiveEvents(),
      onEvents(events) {
        for (const event of events) transcript.add(event);
        timer ??= setTimeout(redraw, REDRAW_MS);
      },
    });
  }, [run]);
  return transcript;
}

function ResumeDialog({ run, transcript, onClose }: { run: AgentRow; transcript: Transcript; onClose(): void }): VNode {
  const spec = transcript.spec!;
  const code = transcript.outcome?.error?.code;
  const fields = [
    ...limitFields(useServer(), spec, run.usage, [code]),
    ...spec.test ? [storedCommandField(TEST_FIELD, spec.test)] : [],
    storedCommandField(VERIFY_FIELD, spec.verify),
    ...code === "checks_weakened" ? [ACCEPT_FIELD] : [],
  ];
  return (
    <FormDialog
      title="Resume this run"
      fields={fields}
      draft={`${run.run} resume`}
      action="Resume"
      onSubmit={(values) => post(`runs/${run.run}/resume`, values)}
      onClose={onClose}
    />
  );
}

function FleetLinks({ fleet, run }: { fleet: string; run: string }): VNode {
  const job = useResource<Report>(`fleets/${fleet}`, () => [`fleets/${fleet}`]).data?.jobs.find((job) =>
    job.run === run
  );
  return (
    <Notice tone="neutral">
      This run is part of {job && (
        <>
          the job <a href={href(["fleets", fleet, job.name])}>{job.name}</a> in{" "}
        </>
      )}
      the fleet <a href={href(["fleets", fleet])}>{fleet}</a>. Cancel, retry or revise it there.
    </Notice>
  );
}
