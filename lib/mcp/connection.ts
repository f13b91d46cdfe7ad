import { basename } from "node:path";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { SSEClientTransport, SseError } from "@modelcontextprotocol/sdk/client/sse.js";
import { StreamableHTTPClientTransport, StreamableHTTPError } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js";
import {
  ErrorCode,
  LATEST_PROTOCOL_VERSION,
  ListRootsRequestSchema,
  McpError,
  ToolListChangedNotificationSchema,
} from "@modelcontextprotocol/sdk/types.js";
import { CfWorkerJsonSchemaValidator } from "@modelcontextprotocol/sdk/validation/cfworker";
import type { McpServer } from "../core/project.ts";
import { withoutCredentials } from "../core/secrets.ts";
import type { Process } from "../system/process.ts";
import { messageOf } from "../util/errors.ts";
import { clip, oneLine } from "../util/text.ts";
import { orAbort } from "../util/waiting.ts";
import type { Authorization } from "./authorization.ts";
import { StdioTransport } from "./stdio.ts";
import * as z from "zod";
import { version } from "../../package.json" with { type: "json" };

const CALL_TIMEOUT_MS = 600_000;
const END_SESSION_MS = 1000;
const MAX_INSTRUCTIONS_CHARS = 8000;
const MAX_TOOLS = 10_000;

/** This is looser than the SDK's schema, so that one bad tool does not cost the rest. */
const toolPage = z.object({
  tools: z.array(
    z.object({ name: z.string().catch(""), description: z.string().catch(""), inputSchema: z.unknown().optional() })
      .catch({ name: "", description: "" }),
  ),
  nextCursor: z.string().nullish(),
});

/** This is looser too, since a part of an unknown kind must not hide the result of a call that has run. */
const callResult = z.object({
  content: z.array(z.unknown()).catch([]),
  structuredContent: z.unknown().optional(),
  isError: z.boolean().catch(false),
});

export type CallResult = z.infer<typeof callResult>;
export type ListedTool = z.infer<typeof toolPage>["tools"][number];

interface ConnectionParts {
  authorization: Authorization;
  /** The project's root, which the server is told of. */
  root?: string;
  /** Starts a stdio server. */
  launch?: (signal: AbortSignal) => Promise<Process>;
}

/** One server, for one project. It connects when first needed, and again only if it has died. */
export class Connection {
  /** What the server says about using its tools, once it is connected. */
  instructions?: string;
  #client?: Promise<Client>;
  #tools?: Promise<ListedTool[]>;
  #transport?: Transport;
  #closed = false;
  /** Settles when the transports that were dropped have closed. */
  #closing: Promise<unknown> = Promise.resolve();

  constructor(readonly server: McpServer, private readonly parts: ConnectionParts) {}

  tools(): Promise<ListedTool[]> {
    return this.#tools ??= this.#withinDeadline(this.#list()).catch((error) => {
      const transport = this.#transport;
      this.#drop();
      throw new Error(this.#describe(error, transport));
    });
  }

  async call(
    name: string,
    input: Record<string, unknown>,
    signal: AbortSignal,
    retried = false,
  ): Promise<CallResult> {
    if (!this.#client) await orAbort(this.tools(), signal);
    const client = await this.#connected();
    const transport = this.#transport;
    // The SDK never takes its listener off a signal, and would cancel finished calls when the turn's one fires.
    const own = new AbortController();
    const request = { method: "tools/call", params: { name, arguments: input } };
    try {
      const result = client.request(request, callResult, { signal: own.signal, timeout: CALL_TIMEOUT_MS });
      return await orAbort(result, signal);
    } catch (error) {
      const isRefusal = error instanceof McpError || this.parts.authorization.challenge;
      if (signal.aborted) own.abort("The run was stopped.");
      else if (!isRefusal && this.#transport === transport) this.#drop();
      // A server that has forgotten the session did not run the call, so it is safe to make again. Many say so with 400.
      if (error instanceof StreamableHTTPError && [400, 404].includes(error.code!) && !retried) {
        return this.call(name, input, signal, true);
      }
      throw new Error(`The MCP server "${this.server.name}" failed: ${this.#describe(error, transport)}`);
    }
  }

  async close(): Promise<void> {
    this.#closed = true;
    if (this.#transport instanceof StreamableHTTPClientTransport) {
      await orAbort(this.#transport.terminateSession(), AbortSignal.timeout(END_SESSION_MS)).catch(() => {});
    }
    this.#drop();
    await this.#closing;
  }

  /** Forgets the connection at once. A stdio server may take a while to end, and no run should wait for that. */
  #drop(): void {
    const transport = this.#transport;
    this.#client = this.#tools = this.#transport = undefined;
    this.#closing = Promise.allSettled([this.#closing, transport?.close()]);
  }

  #withinDeadline<T>(work: Promise<T>): Promise<T> {
    const deadline = AbortSignal.timeout(this.server.timeoutSeconds * 1000);
    return orAbort(work, deadline).catch((error) => {
      throw deadline.aborted
        ? new Error(`no answer within ${this.server.timeoutSeconds}s (its timeoutSeconds)`)
        : error;
    });
  }

  async #list(): Promise<ListedTool[]> {
    const client = await this.#connected();
    if (!client.getServerCapabilities()?.tools) return [];
    const tools: ListedTool[] = [];
    const cursors = new Set<string | undefined>();
    let cursor: string | undefined;
    while (!cursors.has(cursor) && tools.length < MAX_TOOLS) {
      cursors.add(cursor);
      const page = await client.request({ method: "tools/list", params: { cursor } }, toolPage);
      tools.push(...page.tools);
      cursor = page.nextCursor || undefined;
    }
    return tools;
  }

  #connected(): Promise<Client> {
    if (this.#closed) throw new Error("it was stopped");
    return this.#client ??= this.#connect();
  }

  async #connect(): Promise<Client> {
    const client = new Client({ name: "helix", version }, {
      capabilities: { roots: {} },
      jsonSchemaValidator: new CfWorkerJsonSchemaValidator(),
    });
    const transport = this.#transport = this.#newTransport();
    const { root } = this.parts;
    const roots = root ? [{ uri: Bun.pathToFileURL(root).href, name: basename(root) }] : [];
    client.setRequestHandler(ListRootsRequestSchema, () => ({ roots }));
    client.setNotificationHandler(ToolListChangedNotificationSchema, () => void (this.#tools = undefined));
    client.onclose = () => {
      if (this.#transport === transport) this.#client = this.#tools = undefined;
    };
    await client.connect(transport, { timeout: this.server.timeoutSeconds * 2000 });
    this.instructions = clip(client.getInstructions()?.trim() ?? "", MAX_INSTRUCTIONS_CHARS).toWellFormed();
    if (!(transport instanceof StdioTransport)) this.#watch(client, transport);
    return client;
  }

  /** When a remote server dies, the SDK only reports a broken stream, and leaves its calls to wait out their time. */
  #watch(client: Client, transport: Transport): void {
    let asking = false;
    client.onerror = async (error) => {
      if (asking || error instanceof StreamableHTTPError) return;
      asking = true;
      // An SSE session ends with its stream. Any answer to a ping, even a refusal, shows that a server lives.
      const alive = !(error instanceof SseError) && await client.ping().then(
        () => true,
        (failure) => failure instanceof McpError && failure.code !== ErrorCode.RequestTimeout,
      );
      asking = false;
      if (!alive && this.#transport === transport) this.#drop();
    };
  }

  #newTransport(): Transport {
    const { transport, url, headers } = this.server;
    if (transport === "stdio") return new StdioTransport(this.parts.launch!);
    const options = { requestInit: { headers }, fetch: this.parts.authorization.fetch };
    return transport === "sse"
      ? new SSEClientTransport(new URL(url!), options)
      : new StreamableHTTPClientTransport(new URL(url!), options);
  }

  #describe(error: unknown, transport: Transport | undefined): string {
    const revisions = revisionsIn(error);
    if (revisions) {
      return `it speaks MCP revision ${revisions}, and the newest that helix speaks is ${LATEST_PROTOCOL_VERSION}`;
    }
    const stderr = transport instanceof StdioTransport && transport.ended ? oneLine(transport.stderr, 500) : "";
    const status = error instanceof StreamableHTTPError || error instanceof SseError ? error.code ?? 0 : 0;
    const { advice } = this.parts.authorization;
    return [
      // The body of a refusal is cut shorter, so that the advice after it is not lost.
      (status >= 400 ? `HTTP ${status}: ` : "") + withoutCredentials(oneLine(messageOf(error), advice ? 200 : 2000)),
      stderr && `it said: ${stderr}`,
      advice,
    ].filter(Boolean).join("; ");
  }
}

/** Returns the protocol revisions that a server named in refusing helix's. Over HTTP they are in the error's text. */
function revisionsIn(error: unknown): string | undefined {
  const text = messageOf(error) + (error instanceof McpError ? JSON.stringify(error.data) : "");
  const [, listed, chosen] = /"supported":\s*\[([^\]]*)|protocol version is not supported: (\S+)/.exec(text) ?? [];
  return (listed ?? chosen)?.match(/\d{4}-\d\d-\d\d/g)?.join(" or ");
}
