// Gives one process at a time the right to write in a folder.
//
// A lock is a symbolic link that names its holder, since making one is atomic. It reads `PID:START:RECORD`, where the
// record is the file that the holder has locked in the kernel. A dead holder's link is stepped over and never removed,
// because two processes that both found it dead could otherwise remove each other's.
import { readlinkSync, rmSync, symlinkSync } from "node:fs";
import { join, relative } from "node:path";
import type { Host } from "../core/host.ts";
import { isRecordLocked, ownRecord, startTimeOf } from "../system/liveness.ts";
import { errnoOf } from "../util/errors.ts";

export type Release = () => void;

/** The holder of a lock that is not a link, as after a backup that keeps links as files. */
const NOBODY = "nobody";

/** Locks a folder in `$HELIX_HOME`. Returns undefined if a live process, this one included, holds it. */
export function tryLock(host: Host, folder: string): Release | undefined {
  const self = `${process.pid}:${startTimeOf(process.pid)}:${relative(folder, ownRecord(host))}`;
  for (let generation = 0;;) {
    const path = join(folder, `lock.${generation}`);
    try {
      symlinkSync(self, path);
      return () => rmSync(path, { force: true });
    } catch (error) {
      if (errnoOf(error) !== "EEXIST") throw error;
    }
    const holder = holderAt(path);
    if (holder && isAlive(holder, folder)) return undefined;
    // The holder may have unlocked and ended since the link was read, and another may have taken its place.
    if (holder && holder === holderAt(path)) generation++;
  }
}

export function isLocked(folder: string): boolean {
  return holderOf(folder) !== undefined;
}

/** Names the live process that holds the folder, if there is one. */
export function holderOf(folder: string): string | undefined {
  for (let generation = 0;; generation++) {
    const holder = holderAt(join(folder, `lock.${generation}`));
    if (!holder || isAlive(holder, folder)) return holder;
  }
}

function holderAt(path: string): string | undefined {
  try {
    return readlinkSync(path);
  } catch (error) {
    return errnoOf(error) === "EINVAL" ? NOBODY : undefined;
  }
}

/** The process id is tried first, since that is quicker. A lock that names no record is held by nobody else. */
function isAlive(holder: string, folder: string): boolean {
  if (holder === NOBODY) return false;
  const [pid, startTime, record] = holder.split(":");
  return startTimeOf(Number(pid)) === startTime || record !== undefined && isRecordLocked(join(folder, record));
}
