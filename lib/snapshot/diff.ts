// Shows what a run changed.
import { bytesOf } from "../core/change.ts";
import { UsageError } from "../core/errors.ts";
import type { Host } from "../core/host.ts";
import { changedFiles, shownPath, sidesOf } from "./changed-files.ts";
import { Contents, type Wanted } from "./contents.ts";
import type { Version } from "./file-store.ts";
import { isUndone } from "./history.ts";
import { type FilePatch, patchOf, type Side } from "./patch.ts";
import { openStoredRun } from "./stored-run.ts";

const MAX_TEXT_BYTES = 16 * 1024 * 1024;

export interface FileDiff extends FilePatch {
  path: string;
  status: "added" | "modified" | "deleted";
}

/**
 * Yields the change to each file, in order of path. A file that someone else edited between two turns comes once for
 * each, so that their edit is not shown as the run's.
 */
export async function* diffRun(host: Host, run: string, signal: AbortSignal): AsyncGenerator<FileDiff> {
  using stored = await openStoredRun(host, run, signal);
  const { root, turns } = stored;
  if (stored.isLive && !turns.length) throw new UsageError(`The run "${run}" is still running.`, "conflict");
  const standing = turns.filter((turn) => !isUndone(turn));
  const steps = changedFiles(standing.length ? standing : turns);
  const tools = stored.tools();
  const contents = new Contents(tools, steps.flatMap(sidesOf), true);
  for (const step of steps) {
    const path = shownPath(step.path, root);
    const [old, now] = sidesOf(step);
    const [before, after] = [await sideOf(contents, old), await sideOf(contents, now)];
    // Git shows a file that has become a link as one removed and one added.
    if (before && after && step.before?.kind !== step.after?.kind) {
      yield { path, status: "deleted", ...patchOf(path, before, undefined, false) };
      yield { path, status: "added", ...patchOf(path, undefined, after, false) };
      continue;
    }
    const isSameContent = step.before?.id !== undefined && step.before.id === step.after?.id;
    yield { path, status: statusOf(before, after), ...patchOf(path, before, after, isSameContent) };
    await tools.disk.pause();
  }
}

function statusOf(before: Side | undefined, after: Side | undefined): FileDiff["status"] {
  if (!before) return "added";
  return after ? "modified" : "deleted";
}

async function sideOf(contents: Contents, wanted: Wanted): Promise<Side | undefined> {
  if (!wanted.version) return undefined;
  const source = await contents.find(wanted);
  const bytes = source && source.size <= MAX_TEXT_BYTES ? await bytesOf(source.content) : undefined;
  return { mode: gitModeOf(wanted.version), text: bytes?.includes(0) ? undefined : bytes?.toString("latin1") };
}

function gitModeOf({ kind, mode }: Version): string {
  if (kind === "link") return "120000";
  return mode & 0o100 ? "100755" : "100644";
}
