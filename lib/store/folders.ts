import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { UsageError } from "../core/errors.ts";
import { ID_PATTERN } from "../core/format.ts";
import type { Host } from "../core/host.ts";
import type { Secrets } from "../core/secrets.ts";
import { isDirectory } from "../system/paths.ts";
import { oneLine } from "../util/text.ts";
import { Journal, readJournal, storageFailure } from "./journal.ts";
import { type Release, tryLock } from "./lock.ts";

/** Runs and fleets are stored alike: a folder with a journal and a lock. */
export type Kind = "run" | "fleet";

export interface Held<Entry extends { v: number }> {
  entries: Entry[];
  journal: Journal<Entry>;
  release: Release;
}

export function newId(): string {
  const stamp = new Date().toISOString().replace(/[-:]/g, "").slice(2, 15).replace("T", "-");
  // A server may start hundreds in one second.
  return `${stamp}-${crypto.randomUUID().slice(-10)}`;
}

export function folderOf(host: Host, kind: Kind, id: string): string {
  if (!ID_PATTERN.test(id)) {
    throw new UsageError(
      `"${oneLine(id, 60)}" cannot be a ${kind}'s id: use up to 200 letters, digits, ".", "_" and "-".`,
    );
  }
  return join(host.home, `${kind}s`, id);
}

export function journalOf(host: Host, kind: Kind, id: string): string {
  return join(folderOf(host, kind, id), "events.jsonl");
}

export function notFound(kind: Kind, id: string): UsageError {
  const command = kind === "run" ? "runs" : "fleet";
  return new UsageError(`There is no ${kind} "${id}". See helix ${command} list.`, "not_found");
}

/** Takes the lock and opens the journal: a new one, or one that has begun. */
export function hold<Entry extends { v: number }>(
  host: Host,
  secrets: Secrets,
  kind: Kind,
  id: string,
  wanted: "new" | "existing",
): Held<Entry> {
  const folder = folderOf(host, kind, id);
  const inUse = new UsageError(`The ${kind} id "${id}" is in use. Choose another, or resume that ${kind}.`, "conflict");
  if (wanted === "existing" && !isDirectory(folder)) throw notFound(kind, id);
  let unlock: Release | undefined;
  try {
    mkdirSync(folder, { recursive: true });
    unlock = tryLock(folder);
    if (!unlock) throw wanted === "new" ? inUse : new UsageError(`The ${kind} "${id}" is still running.`, "conflict");
    const path = journalOf(host, kind, id);
    const { entries, end } = readJournal<Entry>(path);
    if (wanted === "new" && entries.length) throw inUse;
    if (wanted === "existing" && !entries.length) throw notFound(kind, id);
    const journal = new Journal<Entry>(path, end, secrets);
    const release = (): void => {
      journal.close();
      unlock!();
    };
    return { entries, journal, release };
  } catch (error) {
    unlock?.();
    throw error instanceof UsageError ? error : storageFailure(folder, error);
  }
}
