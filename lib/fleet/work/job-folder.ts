// A job's folder on the machine that works on it: its clone, and notes that the agent cannot write to.
import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { Commands } from "../../proof/toolchains.ts";
import { writeFile } from "../../system/files.ts";
import { attempt } from "../../util/errors.ts";

/** How far a job has got on this machine. Each step is stored when it ends, and is safe to repeat if it did not. */
export interface Progress {
  /** Set once the clone is whole. */
  run?: string;
  /** The commit that the clone began at, and the round that it is for. */
  base?: string;
  roundNumber?: number;
  /** How many messages the run had before this round, if it goes on with an earlier conversation. */
  messagesBefore?: number;
  /** The paths in which the round's merge, or the revert, conflicted. */
  conflicts?: string[];
  /** The commands that have passed. */
  when?: string;
  setup?: string;
  /** It passed on the base, and `isFlaky` says that this took two tries. */
  test?: string;
  isFlaky?: boolean;
  auto?: Commands;
  /** What `setup` made that no commit will hold, and how that stood after the last of the user's commands. */
  installed?: { paths: string[]; digest: string };
  /** The ignored files and folders that there were at that time. */
  ignored?: string[];
  /** Something else has changed those files, or added to these. */
  patched?: boolean;
  /** The script that has run, with the digest of its files. */
  script?: string;
  /** The last of these commands that began did not pass, and may have left anything behind. */
  spoiled?: boolean;
  /** The task as the agent last heard it. */
  task?: string;
  /** Untracked files that `when`, `setup` and the checks left. */
  leftovers: string[];
  /** The untracked files before such a command, while it runs. */
  before?: string[];
  /** Files that appeared at about the time when helix was killed, and may be that command's or the user's. */
  undecided?: string[];
  /** Files that have been moved out of the clone while `verify` is tried without them. */
  aside?: string[];
}

export class JobFolder {
  readonly clone: string;
  readonly outputDir: string;
  readonly changesDir: string;
  readonly asideDir: string;
  readonly notes: string;
  progress: Progress;

  constructor(folder: string, slug: string) {
    this.clone = join(folder, "work", slug);
    this.outputDir = join(folder, "output");
    this.changesDir = join(folder, "changes");
    this.asideDir = join(folder, "aside");
    this.notes = join(folder, "progress.json");
    this.progress = existsSync(this.notes) && existsSync(this.clone)
      ? migrated(JSON.parse(readFileSync(this.notes, "utf8")))
      : { leftovers: [] };
    // Nothing of an earlier try is running, so any lock is stale.
    if (this.progress.run) attempt(() => rmSync(join(this.clone, ".git/index.lock"), { force: true }));
  }

  /** Forgets the clone, before a new one is made. */
  reset(): void {
    rmSync(this.notes, { force: true });
    this.progress = { leftovers: [] };
  }

  note(changes: Partial<Progress>): void {
    this.progress = { ...this.progress, ...changes };
    writeFile(this.notes, JSON.stringify(this.progress));
  }
}

/** Older notes have the round's number as `serial`, or are of a first round and have none. */
function migrated({ serial = 0, ...progress }: Progress & { serial?: number }): Progress {
  return { roundNumber: serial, ...progress };
}
