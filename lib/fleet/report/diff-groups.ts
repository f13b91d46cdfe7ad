// Groups the jobs of a fleet that made the same change, so that it is read once.
import { basename } from "node:path";
import { countLines, readPatchedFile, splitPatch } from "../../git/patch.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import { Semaphore } from "../../util/waiting.ts";
import { evidenceOf } from "../job/evidence.ts";
import type { FleetState } from "../job/fleet.ts";
import { changeOf, type Committed, type Job } from "../job/job.ts";
import { headOf } from "../job/review.ts";
import type { DiffGroup, Variation } from "../protocol/diff-group.ts";
import { digest, type Likeness, likenessOf, NAME } from "./diff-likeness.ts";
import { diffBytes, PATCH_FLAGS } from "./diff.ts";

const GITS_AT_ONCE = 8;
const MAX_FILES_NAMED = 20;
const MAX_REMEMBERED_PARTS = 500_000;

export interface Change extends Pick<DiffGroup, "files" | "added" | "removed"> {
  /** With the job's name taken out, and with it left in, since a job may be named like a word that all the diffs have. */
  forms: [Likeness, Likeness];
}

export interface Member extends Change {
  name: string;
  commit: string;
  isFlagged: boolean;
}

/** Reads diffs, and remembers what each commit changed, so that grouping a fleet again runs git only for new ones. */
export class DiffGrouper {
  readonly #changes = new Map<string, Change>();
  readonly #gits = new Semaphore(GITS_AT_ONCE);
  #parts = 0;

  constructor(private readonly runtime: Runtime) {}

  /** Describes the changed jobs among `jobs`. */
  members(state: FleetState, signal: AbortSignal, jobs = [...state.jobs.values()]): Promise<Member[]> {
    return Promise.all(jobs.flatMap((job) => {
      const [committed, commit] = [changeOf(job), headOf(job)];
      if (!committed || !commit) return [];
      const own = { name: job.name, commit, isFlagged: Boolean(evidenceOf(job)?.flags.length) };
      return this.#describe(state, job, committed, signal).then((change) => ({ ...own, ...change }));
    }));
  }

  async #describe(state: FleetState, job: Job, committed: Committed, signal: AbortSignal): Promise<Change> {
    const { name, plan: { repo, dir } } = job;
    const key = `${committed.branch.base}..${headOf(job)} ${name}`;
    const read = async (): Promise<Change> => {
      const flags = [...PATCH_FLAGS, "--unified=0", "--full-index"];
      const patch = await diffBytes(this.runtime, state, job, committed, signal, flags);
      return this.#remember(key, describeChange(patch, dir, [name, basename(repo, ".git"), basename(dir ?? "")]));
    };
    return this.#changes.get(key) ?? await this.#gits.use(signal, read).catch((): Change => {
      signal.throwIfAborted();
      // A diff that cannot be read is not known to be like any other. Asking for that job's diff says why.
      const form = { id: digest(`unread ${name}`), parts: [] };
      return { forms: [form, form], files: [], added: 0, removed: 0 };
    });
  }

  #remember(key: string, change: Change): Change {
    if (this.#parts > MAX_REMEMBERED_PARTS) {
      this.#changes.clear();
      this.#parts = 0;
    }
    this.#parts += change.forms[0].parts.length + 1;
    this.#changes.set(key, change);
    return change;
  }
}

export function describeChange(patch: Buffer, dir?: string, names: string[] = []): Change {
  // Latin-1 keeps every byte distinct. As UTF-8, all invalid ones would be the same character.
  const files = splitPatch(patch.toString("latin1")).map((section) => readPatchedFile(section, "latin1"));
  return {
    forms: [likenessOf(files, dir, names), likenessOf(files, dir)],
    files: files.slice(0, MAX_FILES_NAMED).map(({ path }) => path),
    ...countLines(files.flatMap(({ hunks }) => hunks)),
  };
}

/** Returns the groups that have flagged jobs first, and then the largest. */
export function groupChanges(members: Member[]): DiffGroup[] {
  const holders = Map.groupBy(members.flatMap(({ forms }) => [...new Set(forms.map(({ id }) => id))]), String);
  const countOf = ({ id }: Likeness): number => holders.get(id)?.length ?? 0;
  const placed = members.map(({ forms: [unnamed, named], ...member }) => (
    { ...member, ...countOf(named) > countOf(unnamed) ? named : unnamed }
  )).sort((a, b) => Number(b.isFlagged) - Number(a.isFlagged));
  const groups = [...Map.groupBy(placed, ({ id }) => id)].map(([id, jobs]): DiffGroup => ({
    id,
    jobs: jobs.map(({ name }) => name),
    commits: jobs.map(({ commit }) => commit),
    flagged: jobs.filter(({ isFlagged }) => isFlagged).length,
    files: [...new Set(jobs.flatMap(({ files }) => files))].slice(0, MAX_FILES_NAMED),
    added: jobs[0]?.added ?? 0,
    removed: jobs[0]?.removed ?? 0,
    varies: variationsIn(jobs),
  }));
  return groups.sort((a, b) => Math.sign(b.flagged) - Math.sign(a.flagged) || b.jobs.length - a.jobs.length);
}

function variationsIn(jobs: (Likeness & { name: string })[]): Variation[] {
  const [first, second] = jobs;
  if (!first || !second) return [];
  return first.parts.flatMap(({ path, kind, text }, at) => {
    const byText = Map.groupBy(jobs, ({ parts }) => parts[at]?.text ?? "");
    if (byText.size === 1 && !text.includes(NAME)) return [];
    const values = [...byText].map(([text, jobs]) => ({
      text: kind === "path" ? text : Buffer.from(text, "latin1").toString(),
      jobs: jobs.map(({ name }) => name),
    }));
    return { path, kind, values: values.sort((a, b) => b.jobs.length - a.jobs.length) };
  });
}
