// Prints what `fleet apply` would do.
import type { PlannedChange } from "../../fleet/protocol/changes.ts";
import type { Invocation } from "../arguments.ts";
import { cell } from "./format.ts";
import { columns } from "./streams.ts";

export function printChanges(invocation: Invocation, jobs: PlannedChange[]): void {
  const { out, err } = invocation.terminal;
  if (invocation.has("json")) return out.json({ jobs });
  const rows = jobs.filter(({ action }) => action !== "none").map(({ name, action, setup, test, error }) => {
    const notes = [setup && `setup: ${setup}`, test && `test: ${test}`, error && `${error.code}: ${error.message}`];
    return [cell(name, 40), action, cell(notes.filter(Boolean).join("; "), 300)];
  });
  if (rows.length) out.line(columns(rows).join("\n"));
  const counts = [...Map.groupBy(jobs, ({ action }) => action)].map(([action, { length }]) => `${length} ${action}`);
  err.line(`${counts.join(", ")}. Nothing was changed.`);
}
