import type { InstructionRow } from "../core/protocol/manifest.ts";
import type { AgentRow, RunSummary } from "../core/protocol/outcome.ts";
import { followRun, get, keepDoing, post } from "./client.ts";
import { type Content, el, redrawn } from "./dom.ts";
import { Transcript } from "./transcript.ts";
import { badge, controls, form, link, spend, table, time } from "./widgets.ts";

export function runList(signal: AbortSignal, cursor = ""): Content[] {
  const runs = table<RunSummary>(
    [
      { title: "Run", width: "medium", cell: ({ run }) => link(run, "runs", run) },
      { title: "Status", width: "narrow", cell: ({ status }) => badge(status) },
      { title: "Task", cell: ({ task }) => task },
      { title: "Spend", width: "medium", cell: ({ usage }) => usage && spend(usage) },
      { title: "Started", width: "medium", cell: ({ startedAt }) => time(startedAt) },
    ],
    ({ run }) => run,
    "Nothing has run yet.",
  );
  const more = el("p");
  const drawMore = redrawn(more, (next: string | null) => [next && link("Older runs", "older", next)]);
  keepDoing(signal, async () => {
    const path = `runs?cursor=${encodeURIComponent(cursor)}`;
    const page = await get<{ runs: RunSummary[]; next: string | null }>(path, signal);
    runs.show(page.runs);
    drawMore(page.next);
  });

  const start = form(
    [
      { name: "task", label: "Task", kind: "lines", required: true },
      { name: "workdir", label: "Directory (default: the server's)" },
      { name: "project", label: "Or a registered project" },
      { name: "verify", label: "Verify command" },
      { name: "maxCost", label: "Most to spend, in USD", kind: "number" },
    ],
    "Start the run",
    async (values) => {
      location.hash = `#/runs/${(await post<{ run: string }>("runs", values)).run}`;
    },
  );
  return [el("h1", {}, "Runs"), el("details", {}, el("summary", {}, "New run"), start), runs.node, more];
}

/** A run's tree of agents, with the instructions and transcript of the `shown` one. */
export function runView(signal: AbortSignal, top: string, shown = top): Content[] {
  const head = el("div", { className: "row" });
  const drawHead = redrawn(head, ({ status, usage }: AgentRow) => [
    el("h1", {}, top),
    badge(status),
    spend(usage),
    controls(status, (action) => post(`runs/${top}/${action}`)),
  ]);
  const agentCell = ({ run, agent, depth }: AgentRow): Content =>
    el(
      "span",
      {},
      depth > 0 && `${"\u2003".repeat(depth - 1)}└ `,
      run === shown ? el("strong", {}, agent) : link(agent, "runs", top, run),
    );
  const agents = table<AgentRow>(
    [
      { title: "Agent", width: "medium", cell: agentCell },
      { title: "Status", width: "narrow", cell: ({ status }) => badge(status) },
      {
        title: "Project",
        width: "narrow",
        cell: ({ workdir }) => el("span", { title: workdir }, workdir.split("/").at(-1)),
      },
      { title: "Task", cell: ({ task }) => task },
      { title: "Spend", width: "medium", cell: ({ usage }) => spend(usage) },
    ],
    ({ run }) => run,
    "",
  );
  keepDoing(signal, async () => {
    const rows = (await get<{ agents: AgentRow[] }>(`runs/${top}/agents`, signal)).agents;
    drawHead(rows[0]!);
    agents.show(rows);
  });

  const given = instructionTable("This agent was given no instruction file.");
  const others = instructionTable("There are none.");
  const transcript = new Transcript();
  let rows: InstructionRow[] = [];
  followRun(shown, signal, (event) => {
    if (event.type === "context.loaded") rows = event.data.instructions;
    const attached = event.type === "tool.finished" ? event.data.attachments ?? [] : [];
    for (const { key: path, text } of attached) {
      const row = {
        path,
        status: "loaded" as const,
        tokens: rows.find((row) => row.path === path)?.tokens ?? Math.ceil(text.length / 4),
      };
      rows = [...rows.filter((row) => row.path !== path), row];
    }
    if (event.type === "context.loaded" || attached.length) {
      given.show(rows.filter((row) => row.status === "loaded"));
      others.show(rows.filter((row) => row.status !== "loaded"));
    }
    transcript.add(event);
  });

  const send = form(
    [{ name: "text", label: "Message", kind: "lines", required: true }],
    "Send",
    (values) => post(`runs/${top}/messages`, values),
  );
  return [
    head,
    agents.node,
    el("h2", {}, "Instructions"),
    given.node,
    el("details", {}, el("summary", {}, "Files that wait or were skipped"), others.node),
    el("h2", {}, "Transcript"),
    transcript.node,
    shown === top && send,
  ];
}

function instructionTable(whenEmpty: string): ReturnType<typeof table<InstructionRow>> {
  return table<InstructionRow>(
    [
      { title: "File", cell: ({ path, reason }) => el("span", { title: reason ?? path }, path) },
      { title: "Status", width: "narrow", cell: ({ status }) => badge(status) },
      { title: "Tokens", width: "medium", cell: ({ tokens, reason }) => tokens ? String(tokens) : reason },
    ],
    ({ path }) => path,
    whenEmpty,
  );
}
