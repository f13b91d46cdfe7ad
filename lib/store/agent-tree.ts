import type { Host } from "../core/host.ts";
import type { AgentRow } from "../core/protocol/outcome.ts";
import { addUsage } from "../core/usage.ts";
import { oneLine } from "../util/text.ts";
import { readWithStatus } from "./event-log.ts";
import { notFound } from "./folders.ts";
import { readState } from "./runs.ts";

/** Lists a run and all below it, each parent before its children. */
export function agentsOf(host: Host, run: string, depth = 0): AgentRow[] {
  const [state, unfinished] = readWithStatus(host, "run", run, () => readState(host, run));
  if (!state && depth) return [];
  if (!state) throw notFound("run", run);
  const below = [...state.children.keys()].flatMap((child) => agentsOf(host, child, depth + 1));
  return [{
    run,
    depth,
    agent: state.spec.agent ?? "orchestrator",
    workdir: state.place.workdir,
    task: oneLine(state.task, 200),
    status: state.outcome?.status ?? unfinished,
    steps: state.steps,
    usage: below.filter((row) => row.depth === depth + 1).map((row) => row.usage).reduce(addUsage, state.usage),
  }, ...below];
}
