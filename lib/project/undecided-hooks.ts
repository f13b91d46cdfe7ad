// Words the refusal of a run whose project has a guard that the user has neither allowed nor turned off.
import type { RunSpec } from "../core/protocol/spec.ts";
import type { Starter } from "../core/starter.ts";

export interface Chooser {
  role: Starter["role"];
  spec: Pick<RunSpec, "fleet">;
  /** Whether the top-level agent may run commands. Without that, allowing a project's hooks does not run them. */
  hasShell: boolean;
}

/** Names only what would work where the run is. `folder` holds the `.claude`, in the checkout that can be trusted. */
export function undecidedMessage(folder: string, file: string, { role, spec, hasShell }: Chooser): string {
  const problem = `${file} has a PreToolUse hook that guards a tool of this run, and it is not trusted.`;
  const give = {
    command: spec.fleet ? `Run helix fleet resume ${spec.fleet} with` : "Pass",
    interactive: "Start helix with",
    server: "Start the server with",
    worker: "Start the worker with",
  }[role];
  if (!hasShell) return `${problem} A run with no bash tool cannot run it. ${give} --no-hooks to go on without it.`;
  const choice = `${give} --hooks to run the project's hooks, or --no-hooks to go on without them.`;
  // A job's source may be helix's own clone of a URL, or lie on another machine.
  return spec.fleet ? `${problem} ${choice}` : `${problem} ${choice} To run them always: helix trust --hooks ${folder}`;
}
