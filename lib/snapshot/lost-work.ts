// Finds the work that a turn deleted or reverted, and that no commit holds.
import { join } from "node:path";
import { bytesOf } from "../core/change.ts";
import { changedFiles, shownPath } from "./changed-files.ts";
import type { Checkout, CheckoutRecord } from "./checkout.ts";
import type { Edit } from "./compare.ts";
import { Contents, type Wanted } from "./contents.ts";
import type { Version } from "./file-store.ts";
import { readRefs, REPOSITORY, STASH } from "./git-state.ts";
import { gitSteps, type Step, type Turn } from "./history.ts";
import { headOf } from "./root-refs.ts";
import type { Tools } from "./snapshot.ts";

const MAX_COMPARED_BYTES = 1024 * 1024;

type Staged = Map<string, Version | undefined>;

/** Names the files, stashes and repositories. */
export async function lostWork(turn: Turn, root: string, tools: Tools): Promise<string[]> {
  const steps = changedFiles([turn]);
  const moved = new Set(steps.filter(({ before }) => !before).map(({ after }) => after?.id));
  const staged = new Map<CheckoutRecord, Staged | undefined>();
  const lost: string[] = [];
  for (const step of steps) {
    const { snapshot, path, before, after } = step;
    const record = snapshot.checkoutOf(path);
    if (record && !staged.has(record)) staged.set(record, await stagedIn(snapshot.open(record, tools)));
    const committed = committedVersion(step, record && staged.get(record));
    if (before?.id === committed?.id || before && !after && moved.has(before.id)) continue;
    if (!after || committed && await isReverted(step, committed, tools)) lost.push(shownPath(path, root));
  }
  const gone = gitSteps([turn]).flat().filter(({ after }) => after === undefined);
  const repositories = gone.filter(({ key }) => key === REPOSITORY).map(({ top }) =>
    shownPath(join(top, ".git"), root)
  );
  const stashes = repositories.length ? [] : gone.filter(({ key }) => key.startsWith(STASH));
  return [...repositories, ...stashes.map(({ key }) => key.slice(0, STASH.length + 7)), ...lost];
}

/** Returns undefined on a branch with no commit. */
async function stagedIn(checkout: Checkout): Promise<Staged | undefined> {
  const head = await headOf(checkout.git, checkout.copies);
  const commit = head?.startsWith("refs/") ? (await readRefs(checkout.git))?.[head] : head;
  return commit ? await checkout.staged(commit).catch(() => new Map()) : undefined;
}

function committedVersion({ snapshot, path, before }: Step<Edit>, staged?: Staged): Version | undefined {
  if (!staged || staged.has(path)) return staged?.get(path);
  const { files, indexed } = snapshot.manifest;
  return path in files ? indexed[path] : before;
}

/** A file that is reverted and then edited has none of the lines that the user added, and all that they removed. */
async function isReverted(step: Step<Edit>, committed: Version, tools: Tools): Promise<boolean> {
  const { snapshot, path, before, after } = step;
  if (after?.id === committed.id) return true;
  if (!before) return false;
  const wanted = [committed, before, after].map((version) => ({ snapshot, path, version }));
  const contents = new Contents(tools, wanted);
  const [base, mine, theirs] = await Promise.all(wanted.map((side) => linesOf(contents, side)));
  if (!base || !mine || !theirs) return false;
  const [added, removed] = [mine.difference(base), base.difference(mine)];
  return added.size + removed.size > 0 && added.isDisjointFrom(theirs) && removed.isSubsetOf(theirs);
}

async function linesOf(contents: Contents, wanted: Wanted): Promise<Set<string> | undefined> {
  const source = await contents.find(wanted);
  if (!source || source.size > MAX_COMPARED_BYTES) return undefined;
  return new Set((await bytesOf(source.content)).toString("latin1").split(/\r?\n/));
}
