import { relative } from "node:path";
import { type Change, namePaths } from "../../core/change.ts";
import type { Check, Work } from "../../core/check.ts";
import type { Findings } from "../../proof/weakened.ts";
import { readFileInside } from "../../system/files.ts";

const WORDS: Record<string, string> = {
  tests_removed: "it removes tests from",
  tests_skipped: "it keeps tests from running in",
  checks_changed: "it changes what the checks run, in",
};

export const notWeakened: Check = {
  name: "weakened",
  code: "checks_weakened",
  advice: "Undo that, and make the checks pass as they were. If the task cannot be done without it, say why.",
  tries: 2,
  async fault({ weakenings, settings: { accept = [] } }) {
    const found = (await weakenings()).filter(({ kind }) => !accept.includes(kind));
    const lines = found.map(({ kind, paths }) => `- ${kind}: ${WORDS[kind]} ${namePaths(paths)}`);
    return lines.length ? ["The change weakens the checks:", ...lines].join("\n") : undefined;
  },
};

/** Reads a change for what it does to the tests and checks. Where there are no checks, nothing can weaken them. */
export async function readFlags(
  readChange: () => Promise<Change | undefined>,
  { settings: { test, verify }, boundary }: Pick<Work, "settings" | "boundary">,
): Promise<Findings> {
  const commands = [test, verify].filter((command) => command !== undefined);
  const change = commands.length ? await readChange() : undefined;
  if (!change?.files.length) return { flags: [], weakened: [] };
  const { findWeakening } = await import("../../proof/weakened.ts");
  return await findWeakening(change, {
    commands,
    test,
    dir: relative(change.root, boundary.absolute(".")),
    readUnchanged: (path) => Promise.resolve(readFileInside(change.root, path)),
  });
}
