// Converts what an editor sends to what a run takes.
import type * as v1 from "@agentclientprotocol/sdk";
import type * as v2 from "@agentclientprotocol/sdk/experimental/v2";
import { UsageError } from "../core/errors.ts";
import type { McpServer } from "../core/project.ts";
import { clientServer } from "../mcp/config.ts";
import { block } from "../project/prompt-blocks.ts";
import { attempt } from "../util/errors.ts";

export type PromptBlock = v1.ContentBlock | v2.ContentBlock;
export type EditorServer = v1.McpServer | v2.McpServerStdio | v2.McpServerHttp & { type: "http" };

/** Joins a prompt's blocks into one message. A mentioned file becomes its path, and an embedded one follows the text. */
export function promptText(blocks: PromptBlock[]): string {
  const files: string[] = [];
  // The SDK has checked the blocks of the types that are read here, which are alike in both versions.
  const pieces = (blocks as v1.ContentBlock[]).map((part) => {
    if (part.type === "text") return part.text;
    if (part.type === "resource_link") return pathOf(part.uri);
    if (part.type !== "resource") {
      throw new UsageError(`helix takes no ${part.type} in a prompt. Name the file instead.`);
    }
    const path = pathOf(part.resource.uri);
    if ("text" in part.resource) files.push(block("file", { path }, part.resource.text));
    return path;
  });
  const words = pieces.reduce(
    (text, piece) => text + (/\S/.test(text.slice(-1)) && /^\S/.test(piece) ? " " : "") + piece,
    "",
  );
  const message = [words.trim(), ...files].join("\n\n");
  if (!message) throw new UsageError("The prompt is empty.");
  return message;
}

/** A selection's lines, which editors put after a `#`, are kept. */
function pathOf(uri: string): string {
  return attempt(() => Bun.fileURLToPath(uri) + new URL(uri).hash) ?? uri;
}

export function toMcpServers(servers: EditorServer[]): McpServer[] {
  return servers.map((server) =>
    clientServer(
      server.name,
      "url" in server
        ? { transport: server.type, url: server.url, headers: toRecord(server.headers) }
        : { transport: "stdio", command: server.command, args: server.args ?? [], env: toRecord(server.env) },
    )
  );
}

function toRecord(pairs: { name: string; value: string }[] = []): Record<string, string> {
  return Object.fromEntries(pairs.map(({ name, value }) => [name, value]));
}
