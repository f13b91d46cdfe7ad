// This folder is `helix mcp serve`: it offers the service's runs and fleets to another agent as MCP tools.
// tools.ts has the tools, and this file joins them to the protocol.
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js";
import {
  CallToolRequestSchema,
  type CallToolResult,
  ErrorCode,
  InitializeRequestSchema,
  JSONRPCMessageSchema,
  ListToolsRequestSchema,
  McpError,
  type Tool,
} from "@modelcontextprotocol/sdk/types.js";
import { CfWorkerJsonSchemaValidator } from "@modelcontextprotocol/sdk/validation/cfworker";
import { asStop } from "../core/errors.ts";
import { explainIssues, validated } from "../core/schema.ts";
import { RPC_ERRORS, type RpcChannel, type RpcMessage } from "../service/json-rpc.ts";
import type { Service } from "../service/service.ts";
import { isJsonObject } from "../util/objects.ts";
import { unknownAmong } from "../util/suggest.ts";
import { type CallContext, type ServedTool, TOOLS } from "./tools.ts";
import * as z from "zod";
import { version } from "../../package.json" with { type: "json" };

const REQUESTS = [InitializeRequestSchema, ListToolsRequestSchema, CallToolRequestSchema];

/** Answers an MCP client until its input ends. */
export async function serveMcp(service: Service, channel: RpcChannel): Promise<void> {
  const transport: Transport = {
    start: () => Promise.resolve(),
    close: () => Promise.resolve(),
    send: (message) => Promise.resolve(channel.send(message)),
  };
  await createServer(service).connect(transport);
  for await (const message of channel.messages()) {
    const { data, error } = JSONRPCMessageSchema.safeParse(message);
    const fault = paramsFault(message);
    if (data && !fault) transport.onmessage!(data);
    else if (message.method && "id" in message) {
      const code = fault ? RPC_ERRORS.invalidParams : RPC_ERRORS.invalidRequest;
      channel.refuse(message.id, code, fault ?? explainIssues(error!.issues));
    }
    // The protocol gives a cancelled request no answer.
    if (data && message.method === "notifications/cancelled") channel.forget((message.params as RpcMessage)?.requestId);
  }
}

/** Says what is wrong with a request's parameters. The SDK would report that as an internal error. */
function paramsFault(message: RpcMessage): string | undefined {
  const error = REQUESTS.find(({ shape }) => shape.method.value === message.method)?.safeParse(message).error;
  return error && explainIssues(error.issues);
}

function createServer(service: Service): Server {
  const server = new Server({ name: "helix", version }, {
    capabilities: { tools: {} },
    instructions: "helix hands a task to a coding agent that is pinned to one project, with that project's own " +
      "instructions and tools, or to a fleet of such agents, one a repository. Name a project from list_projects, " +
      `or a directory in ${service.scope.folders.join(" or ")}.`,
    jsonSchemaValidator: new CfWorkerJsonSchemaValidator(),
  });
  server.setRequestHandler(ListToolsRequestSchema, () => ({ tools: TOOLS.map(listing) }));
  server.setRequestHandler(CallToolRequestSchema, ({ params }, { signal, sendNotification }) => {
    const tool = TOOLS.find(({ name }) => name === params.name);
    if (!tool) {
      throw new McpError(ErrorCode.InvalidParams, unknownAmong("tool", params.name, TOOLS.map(({ name }) => name)));
    }
    const progressToken = params._meta?.progressToken;
    let progress = 0;
    const report = (message: string): void => {
      if (progressToken === undefined) return;
      sendNotification({ method: "notifications/progress", params: { progressToken, progress: ++progress, message } });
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
