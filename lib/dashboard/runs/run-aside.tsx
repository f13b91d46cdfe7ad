// What stands beside a run's transcript: its figures, its tree of agents, and its instruction files.
import type { VNode } from "preact";
import { costCapOf } from "../../core/budget.ts";
import type { InstructionRow } from "../../core/protocol/manifest.ts";
import type { AgentRow } from "../../core/protocol/outcome.ts";
import type { RunSpec } from "../../core/protocol/spec.ts";
import { formatCost } from "../../core/usage.ts";
import { plural } from "../../util/text.ts";
import { href } from "../router.ts";
import { formatTokenCount, lastPart, Spend, Time } from "../ui/format.tsx";
import { Disclosure, Facts, ShowMore } from "../ui/page.tsx";
import { StatusIcon } from "../ui/status.tsx";
import type { Transcript } from "./transcript.ts";

const ROWS_AT_FIRST = 30;

export function RunFacts(
  { agent, transcript: { spec, startedAt } }: { agent: AgentRow; transcript: Transcript },
): VNode {
  const { model, test, verify }: Partial<RunSpec> = spec ?? {};
  const maxCost = spec && costCapOf(spec);
  return (
    <section class="card" aria-label="Details">
      <Facts
        facts={{
          Spent: `${formatCost(agent.usage.costUsd)}${maxCost ? ` of $${maxCost}` : ""}`,
          Used: `${formatTokenCount(agent.usage)}, ${plural(agent.steps, "step")}`,
          Model: model,
          Directory: <span title={agent.workdir}>{lastPart(agent.workdir)}</span>,
          Test: test && <code>{test}</code>,
          Verify: verify && <code>{verify}</code>,
          Started: startedAt && <Time at={startedAt} />,
        }}
      />
    </section>
  );
}

export function AgentTree({ agents, shown }: { agents: AgentRow[]; shown: string }): VNode {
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

export function Instructions({ rows, workdir }: { rows: InstructionRow[]; workdir: string }): VNode {
  const { loaded = [], others = [] } = Object.groupBy(rows, ({ status }) => status === "loaded" ? status : "others");
  const list = (label: string, rows: InstructionRow[]): VNode => (
    <div class="instructions" role="list" aria-label={label}>
      <ShowMore items={rows} step={ROWS_AT_FIRST}>
        {({ path, status, reason, tokens }) => (
          <div key={path} role="listitem">
            <code class="grow" title={path}>
              {path.startsWith(`${workdir}/`) ? path.slice(workdir.length + 1) : path}
            </code>
            <span class="quiet">{status === "loaded" ? plural(tokens, "token") : reason ?? status}</span>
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
