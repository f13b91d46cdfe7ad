// The part of `undo` that puts files back. Each file changes in one step, so a kill leaves none half written.
import * as fs from "node:fs";
import { dirname } from "node:path";
import { bytesOf, type Content } from "../core/change.ts";
import { ancestors, isInside } from "../system/paths.ts";
import { attempt } from "../util/errors.ts";
import { Contents, type Wanted } from "./contents.ts";
import { Disk, draftFor, lstat, openToOwner, pathsIn, raw } from "./disk.ts";
import { hasContent, isSame, type Version } from "./file-store.ts";
import { fileSteps, type Turn } from "./history.ts";
import type { Keeper } from "./keeper.ts";
import type { Tools } from "./snapshot.ts";

export interface FilePlan {
  /** Each path that is not as it was, with its version before the run. A folder comes before what it holds. */
  wanted: (Wanted & { after?: Version })[];
  /** The paths among them, or in their way, that someone else has changed. */
  conflicts: string[];
}

/** `isRetry` is for an undo that was cut short, which may have cleared a path and not yet filled it. */
export async function planFiles(turns: Turn[], { disk, store }: Tools, isRetry: boolean): Promise<FilePlan> {
  const plan: FilePlan = { wanted: [], conflicts: [] };
  const all = fileSteps(turns);
  const paths = new Set(all.flat().map(({ path }) => path));
  const endedAt = turns.at(-1)?.ending.at ?? 0;
  for (const steps of all) {
    const [first, last] = [steps[0], steps.at(-1)];
    if (!first || !last) continue;
    const { snapshot, path, before } = first;
    const { after } = last;
    const stats = disk.look(path);
    const now = stats && await store.read(disk, path, stats, { known: after?.id ? after : before });
    await disk.pause();
    if (isSame(now, before)) continue;
    plan.wanted.push({ snapshot, path, version: before, after });

    const removesFolder = now?.kind === "folder" && (after?.kind === "unlisted" || hasContent(before));
    const isUntouched = after?.kind === "unlisted" ? now?.kind === "folder" : isSame(now, after) || isRetry && !now;
    if (!isUntouched || steps.length > 1 || last.isLater) plan.conflicts.push(path);
    else if (removesFolder) {
      const isNewer = ([inner, stats]: [string, fs.Stats]): boolean =>
        !stats.isDirectory() && !paths.has(inner) && stats.ctimeMs > endedAt + 1;
      plan.conflicts.push(...disk.below(path).filter(isNewer).map(([inner]) => inner).take(100));
    }
    const inTheWay = before && blockerOf(path, disk);
    if (inTheWay && !paths.has(inTheWay)) plan.conflicts.push(inTheWay);
  }
  return plan;
}

export interface FileWork {
  tools: Tools;
  keeper: Keeper;
  /** Does one path's part, and notes a failure instead of throwing it. */
  attemptFor(path: string, work: () => void | Promise<void>): Promise<void>;
}

/** Returns how many files it put back, and how many files and unlisted folders it removed. */
export async function undoFiles(
  { wanted }: FilePlan,
  { tools, keeper, attemptFor }: FileWork,
): Promise<{ restored: number; removed: number }> {
  const counts = { restored: 0, removed: 0 };
  const look = (path: string): fs.Stats | undefined => new Disk(tools.disk.signal).look(path);
  // The run may have left a folder that its owner cannot write to. One that git tracks has no mode to go back to.
  const modes = new Map<string, number>();
  for (const { path, snapshot } of wanted) {
    for (const folder of [dirname(path), path].filter((folder) => isInside(folder, snapshot.manifest.root))) {
      const before = snapshot.manifest.files[folder];
      const wasClosed = openToOwner(folder, look(folder));
      if (before?.kind === "folder" && (folder === path || wasClosed)) modes.set(folder, before.mode);
    }
  }
  for (const { path, version, after } of wanted.toReversed()) {
    const stats = version ? undefined : look(path);
    if (!stats) continue;
    await attemptFor(path, async () => {
      if (!stats.isDirectory() || after?.kind === "unlisted") {
        await keeper.takeAway(path);
        counts.removed++;
      } else if (!pathsIn(path)?.length) fs.rmdirSync(raw(path));
    });
  }

  const contents = new Contents(tools, wanted, true);
  for (const item of wanted) {
    const { path, version } = item;
    if (!version) continue;
    await attemptFor(path, async () => {
      const inTheWay = blockerOf(version.kind === "folder" ? `${path}/.` : path, new Disk(tools.disk.signal));
      if (inTheWay) await keeper.takeAway(inTheWay);
      makeFolder(version.kind === "folder" ? path : dirname(path));
      if (version.kind === "folder") return;
      await restoreFile(path, version, contents.lazily(item), keeper);
      counts.restored++;
    });
  }
  // A folder gets its mode last, since that may close it to writing.
  for (const [path, mode] of [...modes].reverse()) {
    const stats = look(path);
    if (!stats?.isDirectory() || (stats.mode & 0o7777) === mode) continue;
    await attemptFor(path, () => fs.chmodSync(raw(path), mode));
  }
  return counts;
}

async function restoreFile(path: string, version: Version, content: Content, keeper: Keeper): Promise<void> {
  const draft = draftFor(path);
  const old = lstat(path);
  if (version.kind === "link") {
    fs.rmSync(raw(draft), { force: true });
    fs.symlinkSync(await bytesOf(content), raw(draft));
  } else {
    await writeContent(draft, version.mode & 0o777, content);
    const mode = modeFor(version, old);
    if (mode !== undefined) fs.chmodSync(raw(draft), mode);
  }
  giveOwner(draft, old ?? lstat(dirname(path)));
  if (old?.isDirectory()) await keeper.takeAway(path);
  else keeper.keep(path);
  fs.renameSync(raw(draft), raw(path));
}

/** Writes a new file in place of whatever is at the path. If that fails, it leaves no part of it. */
async function writeContent(path: string, mode: number, content: Content): Promise<void> {
  fs.rmSync(raw(path), { force: true });
  const fd = fs.openSync(raw(path), "wx", mode);
  try {
    await content((piece) => fs.writeFileSync(fd, piece));
  } catch (error) {
    fs.rmSync(raw(path), { force: true });
    throw error;
  } finally {
    fs.closeSync(fd);
  }
}

/** Git knows only whether a file can be run. The rest is taken from the file that is there, or else left to the umask. */
function modeFor({ mode, modeFromGit }: Version, old: fs.Stats | undefined): number | undefined {
  if (!modeFromGit) return mode;
  if (!old?.isFile() || ~old.mode & 0o600) return undefined;
  const plain = old.mode & 0o666;
  return mode & 0o100 ? plain | (plain & 0o444) >> 2 : plain;
}

function makeFolder(path: string): void {
  if (lstat(path)) return;
  makeFolder(dirname(path));
  fs.mkdirSync(raw(path));
  giveOwner(path, lstat(dirname(path)));
}

/** helix may run as root, in a container, on another user's files. */
function giveOwner(path: string, like: fs.Stats | undefined): void {
  if (like && like.uid !== process.getuid?.()) attempt(() => fs.lchownSync(raw(path), like.uid, like.gid));
}

/** Returns the file or link that stands where a folder on the way to this path must be. */
function blockerOf(path: string, disk: Disk): string | undefined {
  return ancestors(dirname(path)).findLast((folder) => !disk.isFolder(folder) && disk.look(folder));
}
