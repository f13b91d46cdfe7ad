import { join } from "node:path";
import { UsageError } from "../core/errors.ts";
import { ID_PATTERN } from "../core/format.ts";
import type { Host } from "../core/host.ts";
import { oneLine } from "../util/text.ts";

/** Runs and fleets are stored alike, each in a folder named after its id. */
export type Kind = "run" | "fleet";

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

export function logPathOf(host: Host, kind: Kind, id: string): string {
  return join(folderOf(host, kind, id), "events.jsonl");
}

/** Returns the folder that notes the repositories in which a turn is at work, or was when helix was killed. */
export function gitGuardsFolder(host: Host): string {
  return join(host.home, "git-guards");
}

export function notFound(kind: Kind, id: string): UsageError {
  const command = kind === "run" ? "runs" : "fleet";
  return new UsageError(`There is no ${kind} "${id}". See helix ${command} list.`, "not_found");
}
