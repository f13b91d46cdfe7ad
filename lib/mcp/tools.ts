import { Validator } from "@cfworker/json-schema";
import { isSpecType } from "@modelcontextprotocol/client";
import { asImage } from "../core/image.ts";
import { explainMismatches } from "../core/json-schema.ts";
import type { Image } from "../core/protocol/message.ts";
import { mcpToolName } from "../core/tool-names.ts";
import type { Tool, ToolResult } from "../core/tool.ts";
import { attempt, messageOf } from "../util/errors.ts";
import { isJsonObject } from "../util/objects.ts";
import { clip } from "../util/text.ts";
import type { CallResult, ListedTool } from "./client.ts";
import type { Connection } from "./connection.ts";
import { legalSchema } from "./schema.ts";

const MAX_DESCRIPTION_CHARS = 4000;

/** Gives servers' tools names and schemas that every provider accepts. A tool that cannot have them is dropped. */
export function toTools(listings: [Connection, ListedTool[]][], warn: (message: string) => void): Tool[] {
  const tools = new Map<string, Tool>();
  for (const [connection, listed] of listings) {
    const server = connection.server.name;
    // Tools whose names need no change come first, so that they keep them. A name that is listed twice is one tool.
    const needsRenaming = ({ name }: ListedTool): number => Number(/[^\w-]/.test(name));
    const unique = [...new Map(listed.map((tool) => [tool.name, tool])).values()];
    for (const tool of unique.sort((a, b) => needsRenaming(a) - needsRenaming(b))) {
      const plain = mcpToolName(server, tool.name);
      const mark = Bun.SHA256.hash(`${server}\0${tool.name}`, "hex").slice(0, 8);
      const name = tools.has(plain) ? mcpToolName(server, `${tool.name}_${mark}`) : plain;
      try {
        tools.set(name, toTool(name, tool, connection));
      } catch (error) {
        warn(`Dropped the tool "${tool.name}" of the MCP server "${server}": ${messageOf(error)}.`);
      }
    }
  }
  return [...tools.values()];
}

function toTool(name: string, listed: ListedTool, connection: Connection): Tool {
  if (!listed.name) throw new Error("it has no name");
  const { offered, whole, ownNames } = legalSchema(listed.inputSchema);
  const forServer = (input: unknown): Record<string, unknown> =>
    Object.fromEntries(Object.entries(input as object).map(([key, value]) => [ownNames.get(key) ?? key, value]));
  return {
    name,
    description: clip(listed.description || listed.name, MAX_DESCRIPTION_CHARS).toWellFormed(),
    schema: offered,
    origin: connection.server.identity,
    // A server's claim that a tool only reads is not trusted.
    effect: "exec",
    parse(input) {
      // Where the validator cannot read the schema, the server is left to judge.
      const result = attempt(() => new Validator(structuredClone(whole), "2020-12").validate(forServer(input)));
      const mismatch = explainMismatches(result?.errors ?? []);
      if (mismatch) throw new Error(mismatch);
      return input;
    },
    declare: () => ({}),
    run: async (input, { signal }) => toResult(await connection.call(listed, forServer(input), signal)),
  };
}

async function toResult({ content, structuredContent, isError }: CallResult): Promise<ToolResult> {
  const parts = await Promise.all(content.map(toPart));
  const images = parts.filter((part) => typeof part !== "string");
  const texts = parts.map((part) => typeof part === "string" ? part : "[An image]");
  const isNew = structuredContent !== undefined && structuredContent !== null && !repeats(texts, structuredContent);
  if (isNew) texts.push(JSON.stringify(structuredContent));
  return { text: texts.join("\n"), isError, images: images.length ? images : undefined };
}

/** Whether a result's texts hold its structured content already, however they are spaced or their keys ordered. */
function repeats(texts: string[], structured: unknown): boolean {
  const parsed = texts.map((text) => attempt(() => JSON.parse(text)) ?? text);
  // Some servers wrap a plain value in an object with one key, and send each item of a list as a text of its own.
  const fields = isJsonObject(structured) ? Object.values(structured) : [];
  const forms = fields.length === 1 && texts.length ? [structured, fields[0]] : [structured];
  return texts.some((text) => text.includes(JSON.stringify(structured))) ||
    [...texts, ...parsed, texts, parsed].some((said) => forms.some((form) => Bun.deepEquals(said, form)));
}

async function toPart(part: unknown): Promise<string | Image> {
  if (!isSpecType.ContentBlock(part)) return clip(JSON.stringify(part), MAX_DESCRIPTION_CHARS);
  if (part.type === "text") return part.text;
  if (part.type === "resource_link") return `[Resource ${part.name}: ${part.uri}]`;
  if (part.type === "resource") {
    return "text" in part.resource ? part.resource.text : `[Binary resource ${part.resource.uri}]`;
  }
  const image = await asImage(Buffer.from(part.data, "base64")).catch(() => undefined);
  return image ?? `[${part.mimeType}, which cannot be shown]`;
}
