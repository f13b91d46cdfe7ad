// Lets one helix tell whether another is still running, and clean up after one that was killed.
//
// Each process keeps a record in `$HELIX_HOME/processes`, on which it holds the kernel's lock. That lock is seen from
// other containers too, where process ids mean nothing. The record names the folder that has its temporary folders.
import * as fs from "node:fs";
import { basename, dirname, join } from "node:path";
import type { Host } from "../core/host.ts";
import { attempt, errnoOf } from "../util/errors.ts";
import { listFolder, removeFolderSync } from "./files.ts";
import { lockFile, queryLauncher } from "./launcher.ts";
import { isDirectory } from "./paths.ts";

const RECORD_NAME = /^(\d+)-(\d*)-(\w+)$/;
/** The first sweep waits this long, so that it does not delay a run's first request. */
const SWEEP_DELAY_MS = 1000;

const records = new Map<string, string>();

/** Returns the path of this process's record, which is made on first use. */
export function ownRecord(host: Host): string {
  return records.getOrInsertComputed(host.home, () => {
    const folder = join(host.home, "processes");
    const record = join(folder, `${process.pid}-${startTimeOf(process.pid)}-${crypto.randomUUID().slice(0, 8)}`);
    // It gets its name only once it is locked, or another process could take it for a dead one's.
    const draft = `${record}.new`;
    fs.mkdirSync(folder, { recursive: true });
    const fd = fs.openSync(draft, "wx+", 0o600);
    fs.writeSync(fd, tempBase(host));
    lockFile(host, fd);
    fs.renameSync(draft, record);

    if (!records.size) process.on("exit", cleanUpAtExit);
    setTimeout(() => sweep(folder), SWEEP_DELAY_MS).unref();
    return record;
  });
}

/** Tells whether some process, in any container, holds the kernel's lock on a record. */
export function isRecordLocked(record: string): boolean {
  let fd: number;
  try {
    fd = fs.openSync(record, "r");
  } catch (error) {
    // A record that cannot be opened, such as another user's, may be a live one's.
    return errnoOf(error) !== "ENOENT";
  }
  try {
    return queryLauncher(dirname(dirname(record)), ["test"], fd) === 1;
  } finally {
    fs.closeSync(fd);
  }
}

/**
 * Returns when a process started, which tells it from a later one with the same id. That is empty where the system
 * does not say, and undefined if the process has ended.
 */
export function startTimeOf(pid: number): string | undefined {
  const stat = attempt(() => fs.readFileSync(`/proc/${pid}/stat`, "utf8"));
  if (!stat) return attempt(() => process.kill(pid, 0)) ? "" : undefined;
  const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  return fields[0] === "Z" ? undefined : fields[19];
}

/** Makes a private folder that is removed when this process ends or, if it is killed, by the next helix. */
export function makeOwnedTempDir(host: Host): string {
  return makeTempDir(host, tempPrefixOf(ownRecord(host)));
}

/** Makes a private folder that helix never removes by itself. */
export function makeTempDir(host: Host, prefix: string): string {
  return fs.realpathSync(fs.mkdtempSync(join(tempBase(host), prefix)));
}

function tempBase({ env }: Host): string {
  return env.TMPDIR && isDirectory(env.TMPDIR) ? fs.realpathSync(env.TMPDIR) : "/tmp";
}

function tempPrefixOf(record: string): string {
  return `helix-${RECORD_NAME.exec(basename(record))![3]}`;
}

function cleanUpAtExit(): void {
  for (const record of records.values()) {
    attempt(() => discard(record));
    sweep(dirname(record));
  }
}

function sweep(folder: string): void {
  for (const { name } of listFolder(folder)) {
    const [, pid, startTime] = RECORD_NAME.exec(name) ?? [];
    const record = join(folder, name);
    // Another helix may be sweeping too, and cleaning up is never worth a failure.
    if (pid && startTimeOf(Number(pid)) !== startTime) attempt(() => isRecordLocked(record) || discard(record));
  }
}

function discard(record: string): void {
  const base = fs.readFileSync(record, "utf8");
  const prefix = tempPrefixOf(record);
  for (const name of attempt(() => fs.readdirSync(base)) ?? []) {
    if (name.startsWith(prefix)) removeFolderSync(join(base, name));
  }
  fs.rmSync(record);
}
