import { readFileSync, readlinkSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { attempt, errnoOf } from "../util/errors.ts";

// A lock is a symbolic link that names its holder, since making one is atomic. A dead holder's link is stepped
// over and never removed: two processes that both found it dead could otherwise remove each other's.

export type Release = () => void;

/** The holder of a lock that is no link, as after a backup that keeps links as files. */
const NOBODY = "nobody";

/** Nothing if a live process, this one included, holds the folder. */
export function tryLock(folder: string): Release | undefined {
  for (let generation = 0;;) {
    const path = join(folder, `lock.${generation}`);
    try {
      symlinkSync(`${process.pid}:${startTimeOf(process.pid)}`, path);
      return () => rmSync(path, { force: true });
    } catch (error) {
      if (errnoOf(error) !== "EEXIST") throw error;
    }
    const holder = holderAt(path);
    if (holder && isAlive(holder)) return undefined;
    // A holder may have let go and ended between the two looks, and another taken its place.
    if (holder && holder === holderAt(path)) generation++;
  }
}

export function isLocked(folder: string): boolean {
  return holderOf(folder) !== undefined;
}

/** Names the live process that holds the folder. */
export function holderOf(folder: string): string | undefined {
  for (let generation = 0;; generation++) {
    const holder = holderAt(join(folder, `lock.${generation}`));
    if (!holder || isAlive(holder)) return holder;
  }
}

function holderAt(path: string): string | undefined {
  try {
    return readlinkSync(path);
  } catch (error) {
    return errnoOf(error) === "EINVAL" ? NOBODY : undefined;
  }
}

function isAlive(holder: string): boolean {
  const [pid, startTime] = holder.split(":");
  return holder !== NOBODY && startTimeOf(Number(pid)) === startTime;
}

/** Tells a process from a later one with the same id, where the system says. Nothing if it is dead. */
function startTimeOf(pid: number): string | undefined {
  const stat = attempt(() => readFileSync(`/proc/${pid}/stat`, "utf8"));
  if (!stat) return attempt(() => process.kill(pid, 0)) ? "" : undefined;
  const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  return fields[0] === "Z" ? undefined : fields[19];
}
