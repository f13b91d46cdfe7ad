// Refuses to start a run past a project's guard that the user has neither allowed nor turned off.
import { refuseUndecided } from "../core/hooks.ts";
import { isNamed, mcpToolName } from "../core/tool-names.ts";
import type { Runtime } from "./runtime.ts";
import { type PlanInput, planWorkspace } from "./workspace-plan.ts";

/** Throws a `UsageError` with the code `hooks_undecided`. It starts no server and calls no model. */
export function checkHooks(runtime: Runtime, input: PlanInput): void {
  // Most projects have no guard, and need not be planned twice.
  if (!input.project.hasGuards) return;
  const { hooks, builtIns, servers, policy } = planWorkspace(runtime, input);
  // A server's tools are not known until it has started, so those that the guards name are taken to exist.
  const written = hooks.flatMap(({ matcher, condition }) => `${matcher} ${condition}`.match(/mcp__[\w-]+/g) ?? []);
  const mcpTools = servers.flatMap((
    server,
  ) => [mcpToolName(server.name, "any"), ...written.filter((name) => name.startsWith(mcpToolName(server.name, "")))])
    .filter((name) =>
      policy.tools.every(({ only, without = [] }) => (!only || isNamed(name, only)) && !isNamed(name, without))
    );
  refuseUndecided(hooks, [...builtIns, ...mcpTools.map((name) => ({ name }))]);
}
