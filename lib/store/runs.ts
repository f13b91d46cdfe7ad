import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Host } from "../core/host.ts";
import type { StoredEvent } from "../core/protocol/events.ts";
import type { RunView, Usage } from "../core/protocol/outcome.ts";
import type { RunState } from "../core/state.ts";
import { addUsage, NO_USAGE } from "../core/usage.ts";
import { listFolder, removeFolderSync, writeFile } from "../system/files.ts";
import { attempt } from "../util/errors.ts";
import { readLog, readWithStatus } from "./event-log.ts";
import { folderOf, logPathOf, notFound } from "./folders.ts";
import { readJsonLines } from "./json-lines.ts";
import { tryLock } from "./lock.ts";
import { RUN_LOG } from "./run-log.ts";

export function readEvents(host: Host, run: string): StoredEvent[] {
  return readJsonLines<StoredEvent>(logPathOf(host, "run", run)).entries;
}

export function readState(host: Host, run: string): RunState | undefined {
  return readLog(host, RUN_LOG, run);
}

/** Returns what a run and all below it have used, in all and run by run, and how many sub-agents they are. */
export function treeTotals(host: Host, state: RunState | undefined): { usage: Usage; usages: Usage[]; agents: number } {
  const usages = treeUsages(host, state);
  return { usage: usages.reduce(addUsage), usages, agents: usages.length - 1 - (state?.judges.size ?? 0) };
}

/** Each log counts only its own usage. */
function treeUsages(host: Host, state: RunState | undefined): Usage[] {
  return [state?.usage ?? NO_USAGE, ...runsBelow(state).flatMap((child) => treeUsages(host, readState(host, child)))];
}

function runsBelow(state: RunState | undefined): string[] {
  return state ? [...state.children.keys(), ...state.judges] : [];
}

export function viewRun(host: Host, run: string): RunView {
  const [state, status] = readWithStatus(host, "run", run, () => readState(host, run));
  if (!state) throw notFound("run", run);
  return state.outcome ?? { run, status, text: "", steps: state.steps, usage: treeTotals(host, state).usage };
}

/** Returns the folder where an isolated sub-agent's clone is, until its work has come back. */
export function workFolderOf(host: Host, run: string): string {
  return join(folderOf(host, "run", run), "work");
}

export function snapshotsFolderOf(host: Host, run: string): string {
  return join(folderOf(host, "run", run), "snapshots");
}

/** Records a child's clone before it is made, so that it is deleted with the parent even if a crash keeps it out of the log. */
export function noteClone(host: Host, parent: string, child: string): void {
  writeFile(join(cloneNotesOf(host, parent), child), "");
}

function cloneNotesOf(host: Host, run: string): string {
  return join(folderOf(host, "run", run), "clones");
}

/** Deletes a run with its sub-agents' logs. It stays if it is live, or if one of its clones holds the only copy of some work. */
export function deleteRun(host: Host, run: string): boolean {
  const unlock = attempt(() => tryLock(host, folderOf(host, "run", run)));
  if (!unlock) return false;
  const runs = withDescendants(host, run);
  // An agent that never started has done no work.
  const holdsWork = (id: string): boolean =>
    existsSync(workFolderOf(host, id)) && existsSync(logPathOf(host, "run", id));
  if (runs.some(holdsWork)) {
    unlock();
    return false;
  }
  for (const id of runs) removeFolderSync(folderOf(host, "run", id));
  return true;
}

/** Lists children before their parents, so that a deletion which is cut short can be repeated. */
function withDescendants(host: Host, run: string): string[] {
  const spawned = runsBelow(attempt(() => readState(host, run)));
  const cloned = listFolder(cloneNotesOf(host, run)).map(({ name }) => name);
  return [...new Set([...spawned, ...cloned])].flatMap((child) => withDescendants(host, child)).concat(run);
}
