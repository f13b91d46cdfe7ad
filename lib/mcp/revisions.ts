// Which revision of the protocol a server speaks. The legacy ones begin with `initialize`, and the modern one does not.
import { ProtocolError, SUPPORTED_PROTOCOL_VERSIONS } from "@modelcontextprotocol/client";
import type { McpServer } from "../core/project.ts";
import { messageOf } from "../util/errors.ts";

export type Era = "legacy" | "modern";

export const MODERN_REVISION = "2026-07-28";

/**
 * The order in which the eras are tried, each on a new connection. The specification suggests modern first on stdio
 * too, but there some legacy servers ignore an unknown first request, or stop answering after it, and silence cannot
 * be told from a slow start. A modern server must refuse `initialize`, so this order waits for neither.
 */
export const ERAS: Record<McpServer["transport"], Era[]> = {
  stdio: ["legacy", "modern"],
  http: ["modern", "legacy"],
  sse: ["legacy"],
};

/** Returns the revisions that a server named in refusing helix's, unless helix speaks one of them. */
export function unknownRevisions(error: unknown): string[] | undefined {
  const named = revisionsIn(error);
  const isKnown = (revision: string): boolean =>
    revision === MODERN_REVISION || SUPPORTED_PROTOCOL_VERSIONS.includes(revision);
  return named.length && !named.some(isKnown) ? named : undefined;
}

/** Whether a server's refusal says that it is modern. */
export function asksForModern(error: unknown): boolean {
  return revisionsIn(error).includes(MODERN_REVISION);
}

/** Over HTTP the revisions are in the error's text. */
function revisionsIn(error: unknown): string[] {
  const text = messageOf(error) + (error instanceof ProtocolError ? JSON.stringify(error.data) : "");
  const [, listed, chosen] = /"supported":\s*\[([^\]]*)|protocol version is not supported: (\S+)/.exec(text) ?? [];
  return (listed ?? chosen)?.match(/\d{4}-\d\d-\d\d/g) ?? [];
}
