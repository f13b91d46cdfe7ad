// Groups the jobs of a fleet that made the same change, so that it is read once.
import { basename } from "node:path";
import { parsePatch } from "diff";
import type { Runtime } from "../../runtime/runtime.ts";
import { Semaphore } from "../../util/waiting.ts";
import { diffBytes, PATCH_FLAGS } from "./diff.ts";
import type { DiffGroup } from "../protocol/diff-group.ts";
import { changeOf, type Committed, type Job } from "../job/job.ts";
import type { FleetState } from "../job/fleet.ts";

const GITS_AT_ONCE = 8;
const MAX_FILES_NAMED = 20;
const MAX_REMEMBERED = 50_000;
const ORDINARY_MODE = "100644";

type Change = Omit<DiffGroup, "jobs">;

/** Groups diffs, and remembers what each commit changed, so that grouping a fleet again runs git only for new ones. */
export class DiffGrouper {
  readonly #changes = new Map<string, Change>();
  readonly #gits = new Semaphore(GITS_AT_ONCE);

  constructor(private readonly runtime: Runtime) {}

  /** Returns the groups of the changed jobs among `jobs`, the largest first. */
  async group(state: FleetState, signal: AbortSignal, jobs = [...state.jobs.values()]): Promise<DiffGroup[]> {
    const changes = await Promise.all(jobs.flatMap((job) => {
      const committed = changeOf(job);
      return committed
        ? this.#describe(state, job, committed, signal).then((change) => ({ name: job.name, ...change }))
        : [];
    }));
    return Map.groupBy(changes, ({ id }) => id).values().map((members): DiffGroup => {
      const { id, added, removed } = members[0]!;
      const files = [...new Set(members.flatMap(({ files }) => files))].slice(0, MAX_FILES_NAMED);
      return { id, jobs: members.map(({ name }) => name), files, added, removed };
    }).toArray().sort((a, b) => b.jobs.length - a.jobs.length);
  }

  async #describe(state: FleetState, job: Job, committed: Committed, signal: AbortSignal): Promise<Change> {
    const range = `${committed.branch.base}..${committed.commit}`;
    const read = async (): Promise<Change> => {
      const flags = [...PATCH_FLAGS, "--unified=0", "--full-index"];
      const change = describeChange(await diffBytes(this.runtime, state, job.plan, committed, signal, flags));
      if (this.#changes.size >= MAX_REMEMBERED) this.#changes.clear();
      this.#changes.set(range, change);
      return change;
    };
    return this.#changes.get(range) ?? await this.#gits.use(signal, read).catch(() => {
      signal.throwIfAborted();
      // A diff that cannot be read is not known to be like any other. Asking for that job's diff says why.
      return { id: digest(`unread ${job.name}`), files: [], added: 0, removed: 0 };
    });
  }
}

/**
 * Describes a patch. Two have the same id if they remove and add the same lines, in whichever files and at whichever
 * place. What has no lines counts too: a binary file's content, a rename, and a file's mode.
 */
export function describeChange(patch: Buffer): Change {
  // Latin-1 keeps every byte distinct. As UTF-8, all invalid ones would be the same character.
  const files = patch.toString("latin1").split(/(?<=^|\n)(?=diff --git )/).filter(Boolean).map(describeFile);
  return {
    id: digest(files.map(({ identity }) => identity).sort().join("\n")),
    files: files.slice(0, MAX_FILES_NAMED).map(({ path }) => path),
    added: files.reduce((sum, { added }) => sum + added, 0),
    removed: files.reduce((sum, { removed }) => sum + removed, 0),
  };
}

function describeFile(section: string): { identity: string; path: string; added: number; removed: number } {
  const [header = "", ...hunks] = section.split(/\n(?=@@ )/);
  const lines = hunks.flatMap((hunk) => hunk.split("\n"));
  const [removed = [], added = []] = ["-", "+"].map((sign) => lines.filter((line) => line.startsWith(sign)));
  const file = parsePatch(Buffer.from(header, "latin1").toString())[0]!;
  const [oldPath = "", path = ""] = [file.oldFileName, file.isDelete ? file.oldFileName : file.newFileName]
    .map((name) => name?.slice("a/".length));
  const identity = JSON.stringify({
    removed,
    added,
    mode: file.isCreate && file.newMode === ORDINARY_MODE ? undefined : file.newMode,
    rename: file.isRename && [basename(oldPath), basename(path)],
    withoutLines: !lines.length && [basename(path), /\nindex \w+\.\.(\w+)/.exec(header)?.[1]],
  });
  return { identity, path, added: added.length, removed: removed.length };
}

function digest(text: string): string {
  return Bun.SHA256.hash(text, "hex").slice(0, 24);
}
