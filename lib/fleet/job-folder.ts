import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { untrackedFiles } from "../git/changes.ts";
import type { Git } from "../git/git.ts";
import { readDocument, writeFile } from "../system/files.ts";
import { attempt } from "../util/errors.ts";

/** How far a job has got on this machine. Each step is stored when it ends, and is safe to repeat if it did not. */
interface Progress {
  /** Set once the clone is whole. */
  run?: string;
  base?: string;
  /** The commands that have passed. */
  when?: string;
  setup?: string;
  /** The last of them that began did not pass, and may have left anything behind. */
  spoiled?: boolean;
  /** The task as the agent last heard it. */
  task?: string;
  /** Untracked files that `when`, `setup` and `verify` left. */
  leftovers: string[];
  /** The untracked files before such a command, while it runs. */
  before?: string[];
}

/** A job's folder: its clone, and notes that the agent cannot write to. */
export class JobFolder {
  readonly clone: string;
  readonly outputDir: string;
  progress: Progress;
  readonly #notes: string;

  constructor(folder: string, slug: string) {
    this.clone = join(folder, "work", slug);
    this.outputDir = join(folder, "output");
    this.#notes = join(folder, "progress.json");
    this.progress = existsSync(this.#notes) && existsSync(this.clone)
      ? JSON.parse(readDocument(this.#notes))
      : { leftovers: [] };
    // Nothing of an earlier try is running, so any lock is stale.
    if (this.progress.run) attempt(() => rmSync(join(this.clone, ".git/index.lock"), { force: true }));
  }

  /** Forgets the clone, before a new one is made. */
  reset(): void {
    rmSync(this.#notes, { force: true });
    this.progress = { leftovers: [] };
  }

  note(changes: Partial<Progress>): void {
    this.progress = { ...this.progress, ...changes };
    writeFile(this.#notes, JSON.stringify(this.progress));
  }

  /** Runs one of the user's commands, noting the files that it leaves. */
  async watching<T>(git: Git, command: () => Promise<T>): Promise<T> {
    this.note({ before: await untrackedFiles(git) });
    const result = await command();
    await this.noteLeftovers(git);
    return result;
  }

  /** Also after a crash in the middle of such a command. */
  async noteLeftovers(git: Git): Promise<void> {
    if (!this.progress.before) return;
    const before = new Set(this.progress.before);
    const added = (await untrackedFiles(git)).filter((path) => !before.has(path));
    this.note({ leftovers: [...new Set([...this.progress.leftovers, ...added])], before: undefined });
  }
}
