// Lists runs for a process that does so again and again. It reads a log anew only if that has changed.
import { join } from "node:path";
import type { Host } from "../core/host.ts";
import type { RunSummary } from "../core/protocol/outcome.ts";
import { statOf } from "../system/paths.ts";
import { attempt } from "../util/errors.ts";
import { singleSpaced } from "../util/text.ts";
import { logPathOf } from "./folders.ts";
import { newestFirst, readHead, readTask, type RunHead, runIds, summarise } from "./run-list.ts";

/** A longer task is read for each search, so that memory does not grow with the tasks' lengths. */
const MAX_KEPT_CHARS = 2000;

export class RunIndex {
  #known = new Map<string, IndexedRun>();
  #folderVersion?: string;

  constructor(private readonly host: Host) {}

  /** Lists every readable run, newest first. */
  list(): IndexedRun[] {
    // A deleted run's id can be used again, but not without a change to the folder.
    const version = versionOf(join(this.host.home, "runs"));
    const isSameFolder = version === this.#folderVersion;
    const runs = runIds(this.host).flatMap((id) => {
      const known = this.#known.get(id);
      return known && (isSameFolder || known.isCurrent()) ? known : attempt(() => IndexedRun.read(this.host, id)) ?? [];
    });
    this.#folderVersion = version;
    this.#known = new Map(runs.map((run) => [run.head.run, run]));
    return runs.sort((a, b) => newestFirst(a.head, b.head));
  }
}

class IndexedRun {
  #task?: string;
  #ended?: { version: string; summary: RunSummary };

  private constructor(
    private readonly host: Host,
    private readonly path: string,
    /** That of the log, from before the head was read. */
    private readonly version: string,
    readonly head: RunHead,
  ) {}

  static read(host: Host, id: string): IndexedRun | undefined {
    const path = logPathOf(host, "run", id);
    const version = versionOf(path);
    const head = readHead(host, id);
    return head && new IndexedRun(host, path, version, head);
  }

  isCurrent(): boolean {
    return versionOf(this.path) === this.version;
  }

  /** Whether each word of `text` is in the run's id, task or folder, in any case. */
  mentions(text: string): boolean {
    const { host, head } = this;
    const task = this.#task ?? fold(head.task.endsWith("…") && attempt(() => readTask(host, head.run)) || head.task);
    if (task.length <= MAX_KEPT_CHARS) this.#task = task;
    const places = [task, head.run.toLowerCase(), head.workdir.toLowerCase()];
    return fold(text).split(" ").every((word) => places.some((place) => place.includes(word)));
  }

  summary(): RunSummary {
    const version = versionOf(this.path);
    if (this.#ended?.version === version) return this.#ended.summary;
    const summary = summarise(this.host, this.head);
    // The status of a run that has not ended depends on its lock too.
    this.#ended = summary.usage ? { version, summary } : undefined;
    return summary;
  }
}

function fold(text: string): string {
  return singleSpaced(text).toLowerCase();
}

function versionOf(path: string): string {
  const stats = statOf(path);
  return `${stats?.size} ${stats?.mtimeMs}`;
}
