// Remembers the keys that an editor gave its prompts, so that one which is sent again is not acted on twice.
// They are kept beside the run's log, since the editor may send it again to another process.
import { appendFileSync } from "node:fs";
import { join } from "node:path";
import type { Host } from "../core/host.ts";
import { folderOf } from "../store/folders.ts";
import { readJsonLines } from "../store/json-lines.ts";

interface Row {
  key: string;
  messageId: string;
}

/** Returns the id of the stored prompt that came with this key. */
export function promptWithKey(host: Host, run: string, key: string): string | undefined {
  return readJsonLines<Row>(pathOf(host, run)).entries.find((row) => row.key === key)?.messageId;
}

export function storePromptKey(host: Host, run: string, row: Row): void {
  appendFileSync(pathOf(host, run), `${JSON.stringify(row)}\n`, { mode: 0o600 });
}

function pathOf(host: Host, run: string): string {
  return join(folderOf(host, "run", run), "prompt-keys.jsonl");
}
