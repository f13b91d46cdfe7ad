// Puts a run's folders back as they were before it.
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { namePaths } from "../core/change.ts";
import { Failure, UsageError } from "../core/errors.ts";
import type { Host } from "../core/host.ts";
import { folderOf } from "../store/folders.ts";
import { messageOf } from "../util/errors.ts";
import { shownPath } from "./changed-files.ts";
import { freePath, lstat } from "./disk.ts";
import { isUndone } from "./history.ts";
import { Keeper } from "./keeper.ts";
import { openStoredRun } from "./stored-run.ts";
import { type FileWork, planFiles, undoFiles } from "./undo-files.ts";
import { planGit, undoGit } from "./undo-git.ts";

export interface Undone {
  /** How many files were put back. */
  restored: number;
  /** How many files were removed. A folder that git ignores counts as one. */
  removed: number;
  /** What was put back in git: refs, stashes, `HEAD`, `index` and the like, or the whole `repository`. */
  git: string[];
  /** The branches and tags that the run made, which stay. */
  left: string[];
  /** The ignored folders that have gone, of which there was no copy. */
  notKept: string[];
  /** What could not be put back. Another undo tries those again. */
  failed: { path: string; message: string }[];
  /** The folder that has whatever was overwritten or removed. */
  keptIn?: string;
}

export interface UndoOptions {
  /** Goes on even where something has changed since the run. */
  force?: boolean;
  signal: AbortSignal;
}

/** It can be repeated after a kill or a failure, and then does the rest. A refusal, `changed_since`, changes nothing. */
export async function undoRun(host: Host, run: string, { force, signal }: UndoOptions): Promise<Undone> {
  using stored = await openStoredRun(host, run, signal);
  if (stored.isLive) throw new UsageError(`The run "${run}" is still running. End it first.`, "conflict");
  const turns = stored.turns.filter((turn) => !isUndone(turn));
  const shown = (path: string): string => shownPath(path, stored.root);
  const isRetry = turns.some(({ folder }) => existsSync(join(folder, "undoing")));
  const files = await planFiles(turns, stored.tools(), isRetry);
  const repositories = await planGit(turns, stored.tools(), isRetry);
  const conflicts = new Set([files, ...repositories].flatMap(({ conflicts }) => conflicts).map(shown));
  if (conflicts.size && !force) {
    throw new Failure(
      "changed_since",
      `Nothing was undone, since these have changed apart from the run: ${namePaths([...conflicts], 100)}. ` +
        "--force goes on, and keeps a copy of them.",
    );
  }

  for (const { folder } of turns) writeFileSync(join(folder, "undoing"), "");
  const keeper = new Keeper(freePath(folderOf(host, "run", run), "undo"), signal);
  const tools = stored.tools();
  const failed: Undone["failed"] = [];
  const attemptFor: FileWork["attemptFor"] = async (path, work) => {
    try {
      await work();
    } catch (error) {
      signal.throwIfAborted();
      failed.push({ path: shown(path), message: messageOf(error) });
    }
    await tools.disk.pause();
  };
  // Files come first, since a link that the run made may stand where a repository must go.
  const counts = await undoFiles(files, { tools, keeper, attemptFor });
  const git: string[] = [];
  for (const plan of repositories) {
    const { common } = plan.record.gitDirs;
    if (files.wanted.some(({ path, version }) => path === common && !version)) continue;
    await attemptFor(common, async () => void git.push(...await undoGit(plan, tools, keeper)));
  }
  if (!failed.length) { for (const { folder } of turns) writeFileSync(join(folder, "undone"), ""); }

  const ignored = turns[0]?.snapshots.flatMap(({ manifest }) => manifest.ignored) ?? [];
  return {
    ...counts,
    git,
    left: repositories.flatMap(({ left }) => left),
    notKept: ignored.filter((folder) => !lstat(folder)).map(shown),
    failed,
    keptIn: keeper.isEmpty ? undefined : keeper.folder,
  };
}
