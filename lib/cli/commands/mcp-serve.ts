import { serveMcp } from "../../mcp-server/server.ts";
import type { Invocation } from "../arguments.ts";
import { serveOnStdio } from "../stdio-server.ts";

export function mcpServe(invocation: Invocation): Promise<number> {
  return serveOnStdio(invocation, serveMcp);
}
