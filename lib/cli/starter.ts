import type { Starter } from "../core/starter.ts";
import type { Invocation } from "./arguments.ts";

const ROLES: Record<string, Starter["role"]> = {
  "chat": "interactive",
  "acp": "interactive",
  "serve": "server",
  "mcp serve": "server",
  "worker": "worker",
};

export function starterOf(invocation: Invocation): Starter {
  const namesCap = invocation.has("max-cost") ?? invocation.has("max-tokens") ?? false;
  return { role: ROLES[invocation.name] ?? "command", namesCap };
}
