// Refuses a run that its sandbox could not make safe, before it costs anything.
import { UsageError } from "../core/errors.ts";
import type { RunSettings } from "../core/settings.ts";
import { requireRootWithoutCredentials, whyNoCommands } from "../sandbox/availability.ts";
import type { Runtime } from "./runtime.ts";
import { type PlanInput, planWorkspace, type WorkspacePlan } from "./workspace-plan.ts";

export async function checkSandbox(runtime: Runtime, input: PlanInput): Promise<void> {
  const policy = runtime.policyFor(input.project.place, input.spec);
  await requireRootWithoutCredentials(runtime.host, policy);
  // Most machines can confine commands, and there the run need not be planned twice.
  const fault = whyNoCommands(runtime.host, policy);
  if (fault && startsCommands(input.spec, planWorkspace(runtime, input))) throw new UsageError(fault);
}

/** A project's hooks need no mention, since they run only where the top-level agent has a shell. */
export function startsCommands({ test, verify }: RunSettings, { builtIns, servers }: WorkspacePlan): boolean {
  return Boolean(test ?? verify) || builtIns.some((tool) => tool.effect === "exec") ||
    servers.some((server) => server.fromProject && server.transport === "stdio");
}
