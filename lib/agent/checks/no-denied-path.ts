import { resolve } from "node:path";
import { namePaths } from "../../core/change.ts";
import type { Check } from "../../core/check.ts";

/** Python leaves this beside the tests that it runs, and running them is no edit. */
const BYTECODE = /(^|\/)__pycache__\/[^/]+\.pyc$/;

/** Holds the deny rules to the result, since a command can change a file without naming it. */
export const noDeniedPath: Check = {
  name: "denied",
  code: "denied_change",
  advice: "Put those files back as they were, then answer again. If the task needs that change, say so.",
  tries: 3,
  async fault({ change: readChange, boundary }) {
    const change = boundary.deniesEdits ? await readChange() : undefined;
    if (!change) return undefined;
    const edited = change.files.filter(({ path, before }) => before || !BYTECODE.test(path)).map(({ path }) => path);
    const byRule = Map.groupBy(edited, (path) => boundary.ruleAgainstEdit(resolve(change.root, path)));
    byRule.delete(undefined);
    const faults = [...byRule].map(([rule, paths]) =>
      `The deny rule ${rule} forbids the change to: ${namePaths(paths)}`
    );
    return faults.join("\n") || undefined;
  },
};
