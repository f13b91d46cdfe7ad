// This folder keeps git's hooks and configuration out of an agent's hands, since the user's own git obeys them later,
// outside any sandbox. A guard notes them before a turn can write, and takes back what the turn did to them.
// The notes are stored and locked, so that another helix can finish the job after a kill.
import { existsSync, mkdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { Host } from "../../core/host.ts";
import type { Git } from "../../git/git.ts";
import { storageFailure } from "../../store/event-log.ts";
import { folderOf, gitGuardsFolder } from "../../store/folders.ts";
import { type Release, tryLock } from "../../store/lock.ts";
import { listFolder, writeFile } from "../../system/files.ts";
import { isInside, nameFor } from "../../system/paths.ts";
import { findGitRoot, linkedGitDir } from "../../system/place.ts";
import { attempt, messageOf } from "../../util/errors.ts";
import { clip } from "../../util/text.ts";
import { freePath } from "../disk.ts";
import { plainGit } from "../private-git.ts";
import { type Baseline, readBaseline } from "./baseline.ts";
import { takeBack } from "./take-back.ts";

/** Taking back is not cancelled with the turn, so it has a deadline of its own. */
const TIMEOUT_MS = 30_000;
/** Marks this process's guards, so that a server with many runs need not try the lock of each. */
const OWN_PREFIX = crypto.randomUUID().slice(0, 9);

interface Note {
  run: string;
  baseline: Baseline;
  /** The git folders that `--add-dir` names. */
  allowed: string[];
  /** Set, though not stored, once taking back has failed. */
  hasFailed?: true;
}

export class GitGuard {
  readonly #folder: string;
  readonly #notes: Note[] = [];
  #unlock?: Release;

  constructor(private readonly host: Host, private readonly run: string) {
    this.#folder = join(gitGuardsFolder(host), `${OWN_PREFIX}${crypto.randomUUID()}`);
  }

  /** Notes the repository that a folder is in, and that the folder has none of its own if that is so. */
  async watch(folder: string, addDirs: string[]): Promise<void> {
    if (isGitDir(folder)) return;
    for (const top of new Set([folder, findGitRoot(folder) ?? folder])) {
      for (const path of [join(top, ".git"), linkedGitDir(top)]) {
        if (!path || this.#notes.some(({ baseline }) => isInside(path, baseline.path))) continue;
        // Another run may have changed the repository already, and its note shows what the user had.
        const baseline = this.#notedByAnother(path) ?? await readBaseline(path, top, gitFor(this.host, top));
        this.#store({ run: this.run, baseline: { ...baseline, top }, allowed: addDirs.filter(isGitDir) });
      }
    }
  }

  /** Takes back the changes to the repositories that it watches. Returns what the user must be told. */
  takeBack(): Promise<string[]> {
    return takeBackAll(this.host, this.#notes);
  }

  /** Does the same for repositories that the turn has made, which had nothing before. */
  takeBackIn(tops: string[], addDirs: string[]): Promise<string[]> {
    const unwatched = tops.filter((top) => !this.#notes.some(({ baseline }) => baseline.top === top));
    const notes = unwatched.map((top) => ({
      run: this.run,
      baseline: { path: join(top, ".git"), top, gitDirs: [], included: [], files: {} },
      allowed: addDirs.filter(isGitDir),
    }));
    return takeBackAll(this.host, notes);
  }

  /** Stops watching. If something could not be taken back, the notes stay for the next helix. */
  close(): void {
    if (!this.#notes.some(({ hasFailed }) => hasFailed)) rmSync(this.#folder, { recursive: true, force: true });
    this.#unlock?.();
  }

  #notedByAnother(path: string): Baseline | undefined {
    const guards = gitGuardsFolder(this.host);
    const notes = listFolder(guards).values().map(({ name }) => join(guards, name, fileFor(path))).filter(existsSync);
    return notes.map(readNote).find(Boolean)?.baseline;
  }

  #store(note: Note): void {
    try {
      mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
      this.#unlock ??= tryLock(this.host, this.#folder);
      writeFile(join(this.#folder, fileFor(note.baseline.path)), JSON.stringify(note), 0o600);
    } catch (error) {
      throw storageFailure(this.#folder, error);
    }
    this.#notes.push(note);
  }
}

/** Finishes the job of every guard whose helix was killed. Returns what the user must be told. */
export async function takeBackAbandoned(host: Host): Promise<string[]> {
  const notices: string[] = [];
  for (const { name } of listFolder(gitGuardsFolder(host))) {
    if (name.startsWith(OWN_PREFIX)) continue;
    const folder = join(gitGuardsFolder(host), name);
    const files = (): string[] => listFolder(folder).map(({ name }) => name).filter((name) => name.endsWith(".json"));
    // One with no note yet may be about to be locked by its own guard.
    const unlock = files().length > 0 && attempt(() => tryLock(host, folder));
    if (!unlock) continue;
    const notes = files().flatMap((name) => readNote(join(folder, name)) ?? []);
    notices.push(...await takeBackAll(host, notes));
    if (!notes.some(({ hasFailed }) => hasFailed)) rmSync(folder, { recursive: true, force: true });
    unlock();
  }
  return notices;
}

async function takeBackAll(host: Host, notes: Note[]): Promise<string[]> {
  const notices: string[] = [];
  for (const note of notes) {
    const { run, baseline, allowed } = note;
    const { top } = baseline;
    const keepIn = freePath(folderOf(host, "run", run), "taken-back");
    try {
      const { names, hooksPath } = await takeBack(baseline, { git: gitFor(host, top), allowed, keepIn });
      if (hooksPath) notices.push(`The run ${run} set core.hooksPath, so git will run the hooks in ${hooksPath}.`);
      if (!names.length) continue;
      notices.push(
        `Took back what the run ${run} did to git's hooks and configuration in ${top}: ` +
          `${clip(names.join(", "), 400)}. ${existsSync(keepIn) ? `A copy is in ${keepIn}. ` : ""}` +
          "--add-dir .git allows such changes.",
      );
    } catch (error) {
      note.hasFailed = true;
      notices.push(
        `Could not take back what the run ${run} did to git's hooks and configuration, so look at ${baseline.path} ` +
          `before you run git there. ${messageOf(error)}`,
      );
    }
  }
  return notices;
}

/** A folder above a repository gives no right to its hooks: only its git folder does, or one inside that. */
function isGitDir(folder: string): boolean {
  return folder.split("/").includes(".git") ||
    ["HEAD", "objects", "refs"].every((name) => existsSync(join(folder, name)));
}

function gitFor(host: Host, top: string): Git {
  return plainGit(host, [top], AbortSignal.timeout(TIMEOUT_MS));
}

function fileFor(path: string): string {
  return `${nameFor(path)}.json`;
}

function readNote(path: string): Note | undefined {
  return attempt(() => JSON.parse(readFileSync(path, "utf8")));
}
