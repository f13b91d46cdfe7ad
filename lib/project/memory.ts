// The user's notes on a project, which are one Markdown file in helix's home.
import { basename, join } from "node:path";
import type { Host } from "../core/host.ts";
import type { Place } from "../core/protocol/spec.ts";
import { readDocument, writeFile } from "../system/files.ts";
import { nameFor, statOf } from "../system/paths.ts";
import { findGitRoot, inSource } from "../system/place.ts";

export function memoryPath(host: Host, place: Place): string {
  const root = inSource(place, findGitRoot(place.root) ?? place.root);
  return join(host.home, "memory", `${basename(root).slice(0, 60)}-${nameFor(root)}.md`);
}

/**
 * Adds a line to the memory, and returns its path. It is rewritten whole, since an editor may have changed its
 * encoding.
 */
export function remember(host: Host, place: Place, text: string): string {
  const path = memoryPath(host, place);
  const before = statOf(path) ? readDocument(path).trimEnd() : "";
  writeFile(path, `${before}${before && "\n"}- ${text}\n`);
  return path;
}
