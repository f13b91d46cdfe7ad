// This folder is `helix mcp serve`: it offers the service's runs and fleets to another agent as MCP tools.
// tools.ts has the tools, and this file joins them to the protocol.
import {
  type CallToolResult,
  parseJSONRPCMessage,
  ProtocolError,
  Server,
  type Tool,
  type Transport,
} from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { CfWorkerJsonSchemaValidator } from "@modelcontextprotocol/server/validators/cf-worker";
import { asStop } from "../core/errors.ts";
import { validated } from "../core/schema.ts";
import { RPC_ERRORS, type RpcChannel, type RpcMessage } from "../service/json-rpc.ts";
import type { Service } from "../service/service.ts";
import { attempt } from "../util/errors.ts";
import { isJsonObject } from "../util/objects.ts";
import { unknownAmong } from "../util/suggest.ts";
import { type CallContext, type ServedTool, TOOLS } from "./tools.ts";
import * as z from "zod";
import { version } from "../../package.json" with { type: "json" };

/** Answers an MCP client until its input ends. The client's first request says which revision it speaks. */
export async function serveMcp(service: Service, channel: RpcChannel): Promise<void> {
  const transport: Transport = {
    start: () => Promise.resolve(),
    close: () => Promise.resolve(),
    send: (message) => Promise.resolve(channel.send(message)),
  };
  serveStdio(() => createServer(service), { transport });
  for await (const message of channel.messages()) {
    const parsed = attempt(() => parseJSONRPCMessage(message));
    if (parsed) transport.onmessage?.(parsed);
    else if (message.method && "id" in message) {
      channel.refuse(message.id, RPC_ERRORS.invalidRequest, "The line is not a request of the Model Context Protocol.");
    }
    // The protocol gives a cancelled request no answer, and a subscription none while the server lives.
    if (parsed && message.method === "notifications/cancelled") {
      channel.forget((message.params as RpcMessage)?.requestId);
    }
    if (message.method === "subscriptions/listen") channel.forget(message.id);
  }
}

function createServer(service: Service): Server {
  const server = new Server({ name: "helix", version }, {
    capabilities: { tools: {} },
    instructions: "helix hands a task to a coding agent that is pinned to one project, with that project's own " +
      "instructions and tools, or to a fleet of such agents, one a repository. Name a project from list_projects, " +
      `or a directory in ${service.scope.folders.join(" or ")}.`,
    jsonSchemaValidator: new CfWorkerJsonSchemaValidator(),
  });
  server.setRequestHandler("tools/list", () => ({ tools: TOOLS.map(listing) }));
  server.setRequestHandler("tools/call", ({ params }, { mcpReq: { signal, notify } }) => {
    const tool = TOOLS.find(({ name }) => name === params.name);
    if (!tool) {
      throw new ProtocolError(
        RPC_ERRORS.invalidParams,
        unknownAmong("tool", params.name, TOOLS.map(({ name }) => name)),
      );
    }
    const progressToken = params._meta?.progressToken;
    let progress = 0;
    const report = (message: string): void => {
      if (progressToken === undefined) return;
      notify({ method: "notifications/progress", params: { progressToken, progress: ++progress, message } });
    };
    return callTool(tool, params.arguments ?? {}, { service, signal, report });
  });
  return server;
}

function listing({ name, description, input, readOnly = false }: ServedTool): Tool {
  const inputSchema = JSON.parse(JSON.stringify(z.toJSONSchema(input, { io: "input" })), toPortableSchema);
  return { name, description, inputSchema, annotations: { readOnlyHint: readOnly } };
}

/** Respells the parts of a JSON Schema that some clients' models refuse. */
function toPortableSchema(keyword: string, node: unknown): unknown {
  if (keyword === "$schema") return undefined;
  if (!isJsonObject(node)) return node;
  if (keyword === "additionalProperties" && !Object.keys(node).length) return true;
  const { type, ...rest } = node;
  return Array.isArray(type) ? { ...rest, anyOf: type.map((type) => ({ type })) } : node;
}

/** A refusal is a result and not a protocol error, so that the calling model reads it and can correct itself. */
async function callTool(tool: ServedTool, input: unknown, context: CallContext): Promise<CallToolResult> {
  try {
    const { data, text = JSON.stringify(data), isError } = await tool.call(
      validated(tool.input, input, tool.name) as never,
      context,
    );
    return { content: [{ type: "text", text }], structuredContent: data, isError };
  } catch (error) {
    const { code, message } = asStop(error);
    const text = context.service.runtime.secrets.redact(message);
    return { content: [{ type: "text", text }], structuredContent: { error: { code, message: text } }, isError: true };
  }
}
