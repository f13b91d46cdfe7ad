// Reads a change for what it does to the tests, and to the commands that run them.
import type { Change } from "../core/change.ts";
import { weakenedCi } from "./ci-files.ts";
import type { Flag } from "./flags.ts";
import { weakenedRunners } from "./runner-settings.ts";
import { type Checks, editedScripts } from "./scripts.ts";
import { compareTests } from "./test-changes.ts";

/** Other projects' code, whose tests are not this project's checks. */
const VENDORED = /(^|\/)(node_modules|vendor|third_party|site-packages|__pycache__)\//;

export interface Findings {
  /** All that a reviewer should know, with one flag for each kind. */
  flags: Flag[];
  /** The part of `flags` that stops the change, unless its kind is accepted. */
  weakened: Flag[];
}

export async function findWeakening(change: Change, checks: Checks): Promise<Findings> {
  const files = change.files.filter(({ path }) => !VENDORED.test(path));
  const { removed, removedWithSource, skipped, changed } = await compareTests(files);
  const scripts = await editedScripts(change.files, checks);
  const edited = [...scripts, ...await weakenedRunners(files), ...await weakenedCi(files)];
  // A script in a folder of tests is told of once, as a script.
  const asTests = (paths: string[]): string[] => paths.filter((path) => !scripts.includes(path));
  const named = new Set([...skipped, ...edited]);
  const weakened = { tests_removed: asTests(removed), tests_skipped: asTests(skipped), checks_changed: edited };
  return {
    weakened: toFlags(weakened),
    flags: toFlags({
      ...weakened,
      tests_removed: [...weakened.tests_removed, ...removedWithSource],
      tests_changed: changed.filter((path) => !named.has(path)),
    }),
  };
}

function toFlags(byKind: Partial<Record<Flag["kind"], string[]>>): Flag[] {
  return Object.entries(byKind)
    .map(([kind, paths]) => ({ kind: kind as Flag["kind"], paths: [...new Set(paths)].sort() }))
    .filter(({ paths }) => paths.length);
}
