import type { VNode } from "preact";
import { useLayoutEffect, useMemo, useState } from "preact/hooks";
import type { InstructionRow } from "../../core/protocol/manifest.ts";
import type { AgentRow } from "../../core/protocol/outcome.ts";
import type { RunSpec } from "../../core/protocol/spec.ts";
import { formatCost } from "../../core/usage.ts";
import { plural } from "../../util/text.ts";
import { post } from "../data/client.ts";
import { follow } from "../data/live.ts";
import { useResource, useServer } from "../data/resource.ts";
import { useReport } from "../fleets/report.ts";
import { href } from "../router.ts";
import { DialogButton, FormDialog } from "../ui/dialog.tsx";
import { Form } from "../ui/form.tsx";
import { formatTokenCount, lastPart, Spend, Time } from "../ui/format.tsx";
import { Disclosure, Facts, Notice, PageHeader, PendingPage, ShowMore } from "../ui/page.tsx";
import { Status, StatusIcon } from "../ui/status.tsx";
import { CancelButton, limitFields, storedCommandField, VERIFY_FIELD } from "../ui/stop-and-resume.tsx";
import { TranscriptView } from "./transcript-view.tsx";
import { Transcript } from "./transcript.ts";

const REDRAW_MS = 50;
const ROWS_AT_FIRST = 30;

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
  if (!data) return <PendingPage error={error} />;

  const run = data.agents[0]!;
  const agent = data.agents.find((row) => row.run === shown);
  const transcript = shown === top ? topTranscript : childTranscript;
  const { spec } = topTranscript;
  // A fleet steers its jobs, and a parent its sub-agents, so the server would refuse these buttons.
  const standsAlone = spec && !spec.fleet && !spec.parent;
  return (
    <div class="run">
      <PageHeader title={top} trail={[["Runs", href(["runs"])]]} status={<Status status={run.status} />}>
        {standsAlone && isLive(run) && <CancelButton path={`runs/${top}`} />}
        {standsAlone && !isLive(run) && run.status !== "completed" && (
          <DialogButton label="Resume" primary>
            {(close) => <ResumeDialog run={run} transcript={topTranscript} onClose={close} />}
          </DialogButton>
        )}
      </PageHeader>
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
        {agent
          ? <TranscriptView transcript={transcript} top={top} live={isLive(agent)} />
          : <Notice tone="danger">This run has no agent "{shown}".</Notice>}
        {standsAlone && shown === top && (
          <div class="composer">
            <Form
              fields={[{
                name: "text",
                label: "Message",
                kind: "multiline",
                placeholder: isLive(run) ? "Steer the agent" : "Ask for more",
                required: "Write a message.",
              }]}
              action="Send"
              onSubmit={(values) => post(`runs/${top}/messages`, values)}
            />
          </div>
        )}
      </div>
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
  const limits = limitFields(useServer(), spec, run.usage, [transcript.outcome?.error?.code]);
  return (
    <FormDialog
      title="Resume this run"
      fields={[...limits, storedCommandField(VERIFY_FIELD, spec.verify)]}
      action="Resume"
      onSubmit={(values) => post(`runs/${run.run}/resume`, values)}
      onClose={onClose}
    />
  );
}

function FleetLinks({ fleet, run }: { fleet: string; run: string }): VNode {
  const job = useReport(fleet).data?.jobs.find((job) => job.run === run);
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

function RunFacts({ agent, transcript: { spec, startedAt } }: { agent: AgentRow; transcript: Transcript }): VNode {
  const { maxCost, model, verify }: Partial<RunSpec> = spec ?? {};
  return (
    <section class="card" aria-label="Details">
      <Facts
        facts={{
          Spent: `${formatCost(agent.usage.costUsd)}${maxCost ? ` of $${maxCost}` : ""}`,
          Used: `${formatTokenCount(agent.usage)}, ${plural(agent.steps, "step")}`,
          Model: model,
          Directory: <span title={agent.workdir}>{lastPart(agent.workdir)}</span>,
          Verify: verify && <code>{verify}</code>,
          Started: startedAt && <Time at={startedAt} />,
        }}
      />
    </section>
  );
}

function AgentTree({ agents, shown }: { agents: AgentRow[]; shown: string }): VNode {
  const top = agents[0]!.run;
  return (
    <nav class="card agents" aria-label="Agents">
      <h2>Agents</h2>
      <ShowMore items={agents} step={ROWS_AT_FIRST}>
        {({ run, agent, depth, status, workdir, task, usage }) => (
          <a
            key={run}
            href={href(depth ? ["runs", top, run] : ["runs", top])}
            aria-current={run === shown && "page"}
            style={{ marginLeft: `${depth}em` }}
          >
            <StatusIcon status={status} />
            <span class="grow">
              {agent} <span class="quiet">in {lastPart(workdir)}</span>
              <span class="quiet clamp">{task}</span>
            </span>
            <Spend usage={usage} />
          </a>
        )}
      </ShowMore>
    </nav>
  );
}

function Instructions({ rows, workdir }: { rows: InstructionRow[]; workdir: string }): VNode {
  const { loaded = [], others = [] } = Object.groupBy(rows, ({ status }) => status === "loaded" ? status : "others");
  const list = (label: string, rows: InstructionRow[]): VNode => (
    <div class="instructions" role="list" aria-label={label}>
      <ShowMore items={rows} step={ROWS_AT_FIRST}>
        {({ path, status, reason, tokens }) => (
          <div key={path} role="listitem">
            <code class="grow" title={path}>
              {path.startsWith(`${workdir}/`) ? path.slice(workdir.length + 1) : path}
            </code>
            <span class="quiet">{status === "loaded" ? `${tokens} tokens` : reason ?? status}</span>
          </div>
        )}
      </ShowMore>
    </div>
  );
  return (
    <section class="card">
      <h2>Instructions</h2>
      {loaded.length ? list("Loaded", loaded) : <p class="quiet">No file is loaded.</p>}
      {others.length > 0 && (
        <Disclosure class="quiet" summary={`${others.length} waiting or skipped`}>
          {list("Not loaded", others)}
        </Disclosure>
      )}
    </section>
  );
}
