// What an agent has to work with in its present place. lib/runtime/ builds it; the loop and the tools use it.
import type { Hook, HookExit } from "./hooks.ts";
import type { RunState } from "./state.ts";
import type { Tool, ToolServices } from "./tool.ts";

export interface Workspace extends ToolServices {
  /** The system prompt. */
  system: string;
  /** The tools that the model may call. */
  tools: Tool[];
  /** Returns the tools whose schemas are sent to the model. */
  offered(state: RunState): Tool[];
  /** The hooks that run here. */
  hooks: Hook[];
  runHook(hook: Hook, input: object, signal: AbortSignal): Promise<HookExit>;
}
