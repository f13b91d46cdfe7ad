import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { SSEClientTransport, SseError } from "@modelcontextprotocol/sdk/client/sse.js";
import { StreamableHTTPClientTransport, StreamableHTTPError } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js";
import {
  ErrorCode,
  ListRootsRequestSchema,
  McpError,
  ToolListChangedNotificationSchema,
} from "@modelcontextprotocol/sdk/types.js";
import { CfWorkerJsonSchemaValidator } from "@modelcontextprotocol/sdk/validation/cfworker";
import { basename } from "node:path";
import * as z from "zod";
import { version } from "../../package.json" with { type: "json" };
import type { McpServer } from "../core/project.ts";
import { withoutCredentials } from "../core/secrets.ts";
import { patientFetch } from "../system/fetch.ts";
import type { Process } from "../system/process.ts";
import { messageOf } from "../util/errors.ts";
import { oneLine } from "../util/text.ts";
import { orAbort } from "../util/waiting.ts";
import { StdioTransport } from "./stdio.ts";

const CALL_TIMEOUT_MS = 600_000;
const GOODBYE_MS = 1000;
const MAX_TOOLS = 10_000;

/** Looser than the SDK's own, so that one bad tool does not cost the rest. */
const toolPage = z.object({
  tools: z.array(
    z.object({ name: z.string().catch(""), description: z.string().catch(""), inputSchema: z.unknown().optional() })
      .catch({ name: "", description: "" }),
  ),
  nextCursor: z.string().nullish(),
});

/** Looser too: a part of an unknown kind must not hide the result of a call that has run. */
const callResult = z.object({
  content: z.array(z.unknown()).catch([]),
  structuredContent: z.unknown().optional(),
  isError: z.boolean().catch(false),
});

export type CallResult = z.infer<typeof callResult>;
export type ListedTool = z.infer<typeof toolPage>["tools"][number];

/** One server, for one project. It connects when first needed, and again only if it has died. */
export class Connection {
  #client?: Promise<Client>;
  #tools?: Promise<ListedTool[]>;
  #transport?: Transport;
  #closed = false;

  constructor(readonly server: McpServer, private readonly root: string, private readonly launch: () => Process) {}

  tools(): Promise<ListedTool[]> {
    return this.#tools ??= this.#withinDeadline(this.#list()).catch(async (error) => {
      const transport = this.#transport;
      await this.#drop();
      throw new Error(describe(error, transport));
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
      if (signal.aborted) own.abort("The run was stopped.");
      else if (!(error instanceof McpError) && this.#transport === transport) await this.#drop();
      // A server that has forgotten the session did not run the call, so it is safe to make again. Many say so with 400.
      if (error instanceof StreamableHTTPError && [400, 404].includes(error.code!) && !retried) {
        return this.call(name, input, signal, true);
      }
      throw new Error(`The MCP server "${this.server.name}" failed: ${describe(error, transport)}`);
    }
  }

  async close(): Promise<void> {
    this.#closed = true;
    if (this.#transport instanceof StreamableHTTPClientTransport) {
      await orAbort(this.#transport.terminateSession(), AbortSignal.timeout(GOODBYE_MS)).catch(() => {});
    }
    await this.#drop();
  }

  async #drop(): Promise<void> {
    const transport = this.#transport;
    this.#client = this.#tools = this.#transport = undefined;
    await transport?.close();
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
    const roots = [{ uri: Bun.pathToFileURL(this.root).href, name: basename(this.root) }];
    client.setRequestHandler(ListRootsRequestSchema, () => ({ roots }));
    client.setNotificationHandler(ToolListChangedNotificationSchema, () => void (this.#tools = undefined));
    client.onclose = () => {
      if (this.#transport === transport) this.#client = this.#tools = undefined;
    };
    await client.connect(transport, { timeout: this.server.timeoutSeconds * 2000 });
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
      if (!alive && this.#transport === transport) await this.#drop();
    };
  }

  #newTransport(): Transport {
    const { transport, url, headers } = this.server;
    if (transport === "stdio") return new StdioTransport(this.launch);
    const options = { requestInit: { headers }, fetch: patientFetch };
    return transport === "sse"
      ? new SSEClientTransport(new URL(url!), options)
      : new StreamableHTTPClientTransport(new URL(url!), options);
  }
}

function describe(error: unknown, transport: Transport | undefined): string {
  const lastWords = transport instanceof StdioTransport && transport.ended ? oneLine(transport.stderr, 500) : "";
  const status = error instanceof StreamableHTTPError || error instanceof SseError ? error.code ?? 0 : 0;
  return [
    (status >= 400 ? `HTTP ${status}: ` : "") + withoutCredentials(oneLine(messageOf(error), 2000)),
    lastWords && `it said: ${lastWords}`,
    status === 401 && 'helix does not sign in with OAuth, so give the server a token in "headers"',
  ].filter(Boolean).join("; ");
}
