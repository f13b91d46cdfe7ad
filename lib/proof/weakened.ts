// Reads a change for what it does to the tests, and to the commands that run them.
import type { Change } from "../core/change.ts";
import type { Flag } from "./flags.ts";

export interface Checks {
  /** The `test` and `verify` commands. */
  commands: string[];
  /** Where they run, relative to the change's root. */
  dir: string;
  /** Reads a file that the change left alone, by its path from the root. Returns nothing if there is no such file. */
  readUnchanged(path: string): Promise<Uint8Array | undefined>;
}

export interface Findings {
  /** All that a reviewer should know, with one flag for each kind. */
  flags: Flag[];
  /** The part of `flags` that stops the change, unless its kind is accepted. */
  weakened: Flag[];
}

export function findWeakening(change: Change, _checks: Checks): Promise<Findings> {
  const paths = change.files.filter(({ path, after }) => !after && /\.test\.\w+$/.test(path)).map(({ path }) => path);
  const flags: Flag[] = paths.length ? [{ kind: "tests_removed", paths }] : [];
  return Promise.resolve({ flags, weakened: flags });
}
