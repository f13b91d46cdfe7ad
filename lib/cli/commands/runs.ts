import { openHost } from "../../config/load.ts";
import { UsageError } from "../../core/errors.ts";
import { fullText, replyText } from "../../core/message.ts";
import type { StoredEvent } from "../../core/protocol/events.ts";
import { folderOf } from "../../store/folders.ts";
import { listHeads, summarise, withSpendSoFar } from "../../store/run-list.ts";
import { deleteRun, readEvents, viewRun } from "../../store/runs.ts";
import { isDirectory } from "../../system/paths.ts";
import { plural } from "../../util/text.ts";
import type { Invocation } from "../arguments.ts";
import { cell, colourOf, formatUsage } from "../terminal/format.ts";
import { columns, sanitize } from "../terminal/streams.ts";

export function list(invocation: Invocation): number {
  const host = openHost(invocation.launch);
  const { out, err } = invocation.terminal;
  const heads = listHeads(host).filter((head) => !head.parent).slice(0, invocation.count("limit"));
  const runs = heads.map((head) => withSpendSoFar(host, summarise(host, head)));
  if (invocation.has("json")) out.json({ runs });
  else if (!runs.length) err.line("There are no stored runs.");
  else {
    const rows = runs.map(({ run, status, startedAt, usage, task }) => [
      run,
      out.paint(colourOf(status), status),
      `${startedAt.slice(0, 16).replace("T", " ")}Z`,
      usage ? formatUsage(usage) : "",
      cell(task, 60),
    ]);
    out.line(columns(rows).join("\n"));
  }
  return 0;
}

export function show(invocation: Invocation): number {
  const host = openHost(invocation.launch);
  const { out } = invocation.terminal;
  const view = viewRun(host, invocation.operands[0]!);
  const events = readEvents(host, view.run);
  if (invocation.has("json")) out.json({ ...view, events });
  else {
    for (const [title, body] of events.flatMap(entryFor)) {
      out.line(`${out.paint("bold", cell(title, 300))}\n${body && `${sanitize(body).trimEnd()}\n`}`);
    }
    out.line(
      `${out.paint(colourOf(view.status), view.status)}: ${plural(view.steps, "step")}, ${formatUsage(view.usage)}`,
    );
  }
  return 0;
}

function entryFor({ type, data, at }: StoredEvent): [title: string, body: string][] {
  switch (type) {
    case "run.started":
      return [[`Started ${at} in ${data.workdir} with ${data.spec.model}`, ""]];
    case "user.message":
      return [[data.source === "user" || data.source === "queue" ? "User" : "helix", data.text]];
    case "model.replied":
      return replyText(data.parts) ? [["Model", replyText(data.parts)]] : [];
    case "tool.started":
      return [[`Call ${data.name}`, JSON.stringify(data.input)]];
    case "tool.finished":
      return [[`${data.isError ? "Error from" : "Result of"} ${data.name}`, fullText({ role: "user", ...data })]];
    case "agent.spawned":
      return [[`Spawned ${data.run}`, ""]];
    case "project.switched":
      return [[`Moved to ${data.workdir}`, ""]];
    case "verify.started":
      return [[data.check === "test" ? "Test" : "Verify", data.command]];
    case "history.compacted":
      return [["Compacted the history", data.summary ?? ""]];
    case "warning":
      return [["Warning", data.message]];
    case "run.finished":
      return data.error ? [[`Turn ended: ${data.error.code}`, data.error.message]] : [];
    default:
      return [];
  }
}

export function prune(invocation: Invocation): number {
  const age = invocation.duration("older-than", 0);
  if (age === undefined) throw new UsageError("Say how old: helix runs prune --older-than 30d");
  const host = openHost(invocation.launch);
  const old = listHeads(host).filter((head) =>
    !head.parent && Date.parse(summarise(host, head).updatedAt) <= Date.now() - age
  );
  const deleted: string[] = [];
  const kept: string[] = [];
  for (const { run, fleet } of old) {
    // A fleet needs its jobs' logs to resume, and to know what it has spent.
    const needed = fleet && isDirectory(folderOf(host, "fleet", fleet));
    (!needed && deleteRun(host, run) ? deleted : kept).push(run);
  }
  const { out } = invocation.terminal;
  const why = kept.length
    ? ` Kept ${kept.length}: live, part of a stored fleet, or holding a sub-agent's only copy of its work.`
    : "";
  if (invocation.has("json")) out.json({ deleted, kept });
  else out.line(`Deleted ${plural(deleted.length, "run")}.${why}`);
  return 0;
}
