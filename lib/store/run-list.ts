// Lists runs from the first and last lines of their logs, so that the cost does not grow with their length.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import type { Host } from "../core/host.ts";
import type { StoredEvent } from "../core/protocol/events.ts";
import type { RunSummary } from "../core/protocol/outcome.ts";
import { attempt } from "../util/errors.ts";
import { oneLine } from "../util/text.ts";
import { readWithStatus } from "./event-log.ts";
import { logPathOf } from "./folders.ts";
import { readFirstEntry, readLastEntry } from "./json-lines.ts";
import { viewRun } from "./runs.ts";

/** What the first line of a run's log says of it. */
export type RunHead = Omit<RunSummary, "status" | "updatedAt" | "steps" | "usage">;

export function readHead(host: Host, run: string): RunHead | undefined {
  const first = readStart(host, run);
  if (!first) return undefined;
  const { task, workdir, parent, spec } = first.data;
  return { run, startedAt: first.at, task: oneLine(task, 200), workdir, parent, fleet: spec.fleet };
}

/** Returns the whole task, which a head may have cut short. */
export function readTask(host: Host, run: string): string | undefined {
  return readStart(host, run)?.data.task;
}

export function runIds(host: Host): string[] {
  return attempt(() => readdirSync(join(host.home, "runs"))) ?? [];
}

/** Lists every readable run, newest first. */
export function listHeads(host: Host): RunHead[] {
  return runIds(host).flatMap((run) => attempt(() => readHead(host, run)) ?? []).sort(newestFirst);
}

export function newestFirst(a: RunHead, b: RunHead): number {
  return (a.startedAt === b.startedAt ? a.run < b.run : a.startedAt < b.startedAt) ? 1 : -1;
}

export function sortKey(head: RunHead): string {
  return `${head.startedAt}_${head.run}`;
}

/** Adds what the last line says. Only a run that has ended gets its steps and usage. */
export function summarise(host: Host, head: RunHead): RunSummary {
  const readLast = (): StoredEvent | undefined =>
    attempt(() => readLastEntry<StoredEvent>(logPathOf(host, "run", head.run)));
  // Most runs have ended, and for those the lock need not be looked at.
  const seen = readLast();
  const [last, status] = seen?.type === "run.finished"
    ? [seen, seen.data.status]
    : readWithStatus(host, "run", head.run, readLast);
  if (last?.type !== "run.finished") return { ...head, status, updatedAt: last?.at ?? head.startedAt };
  return { ...head, status: last.data.status, updatedAt: last.at, steps: last.data.steps, usage: last.data.usage };
}

/** Adds the steps and usage of a run that has not ended. This reads its whole log, so it is for rows that are shown. */
export function withSpendSoFar(host: Host, summary: RunSummary): RunSummary {
  const view = summary.usage ? undefined : attempt(() => viewRun(host, summary.run));
  return view ? { ...summary, steps: view.steps, usage: view.usage } : summary;
}

function readStart(host: Host, run: string): Extract<StoredEvent, { type: "run.started" }> | undefined {
  const first = readFirstEntry<StoredEvent>(logPathOf(host, "run", run));
  return first?.type === "run.started" ? first : undefined;
}
