import { serveAcp } from "../../acp/agent.ts";
import type { Invocation } from "../arguments.ts";
import { serveOnStdio } from "../stdio-server.ts";

export function acp(invocation: Invocation): Promise<number> {
  return serveOnStdio(invocation, serveAcp);
}
