import {
  InsufficientScopeError,
  ProtocolError,
  SdkError,
  SdkErrorCode,
  SdkHttpError,
  SSEClientTransport,
  SseError,
  type Transport,
} from "@modelcontextprotocol/client";
import type { McpServer } from "../core/project.ts";
import { withoutCredentials } from "../core/secrets.ts";
import type { Process } from "../system/process.ts";
import { messageOf } from "../util/errors.ts";
import { clip, oneLine } from "../util/text.ts";
import { orAbort } from "../util/waiting.ts";
import type { Authorization } from "./authorization.ts";
import { type CallResult, type ListedTool, ToolClient } from "./client.ts";
import { HttpTransport } from "./http.ts";
import { asksForModern, type Era, ERAS, MODERN_REVISION, unknownRevisions } from "./revisions.ts";
import { StdioTransport } from "./stdio.ts";

const CALL_TIMEOUT_MS = 600_000;
const END_SESSION_MS = 1000;
const MAX_INSTRUCTIONS_CHARS = 8000;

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
  #client?: Promise<ToolClient>;
  #tools?: Promise<ListedTool[]>;
  #transport?: Transport;
  /** The eras to try, beginning with the one that worked last. */
  #eras: Era[];
  /** The client that a modern server is telling of changes to its tools. */
  #subscriber?: ToolClient;
  #closed = false;
  /** Settles when the transports that were dropped have closed. */
  #closing: Promise<unknown> = Promise.resolve();

  constructor(readonly server: McpServer, private readonly parts: ConnectionParts) {
    this.#eras = ERAS[server.transport];
  }

  tools(): Promise<ListedTool[]> {
    return this.#tools ??= this.#withinDeadline(this.#list()).catch((error) => {
      const transport = this.#transport;
      this.#drop();
      throw new Error(this.#describe(error, transport));
    });
  }

  async call(
    tool: ListedTool,
    input: Record<string, unknown>,
    signal: AbortSignal,
    retried = false,
  ): Promise<CallResult> {
    if (!this.#client) await orAbort(this.tools(), signal);
    const client = await orAbort(this.#connected(), signal);
    const transport = this.#transport;
    // The SDK tells the server why a call was cancelled, and the run's own reason is not the server's to read.
    const own = new AbortController();
    try {
      return await orAbort(client.call(tool, input, { signal: own.signal, timeout: CALL_TIMEOUT_MS }), signal);
    } catch (error) {
      const isHttpFailure = error instanceof SdkHttpError;
      const isRefusal = error instanceof ProtocolError || (error instanceof SdkError && !isHttpFailure) ||
        this.parts.authorization.challenge;
      if (signal.aborted) own.abort("The run was stopped.");
      else if (!isRefusal && this.#transport === transport) this.#drop();
      // A server that has forgotten the session did not run the call, so it is safe to make again. Many say so with 400.
      if (isHttpFailure && [400, 404].includes(error.status) && !retried) return this.call(tool, input, signal, true);
      throw new Error(`The MCP server "${this.server.name}" failed: ${this.#describe(error, transport)}`);
    }
  }

  async close(): Promise<void> {
    this.#closed = true;
    if (this.#transport instanceof HttpTransport) {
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
    this.#subscribe(client);
    return await client.allTools();
  }

  /** A modern server tells of changes only when asked. Once it has stopped, the next turn lists and asks again. */
  #subscribe(client: ToolClient): void {
    const offersChanges = client.getProtocolEra() === "modern" && client.getServerCapabilities()?.tools?.listChanged;
    if (!offersChanges || this.#subscriber === client) return;
    this.#subscriber = client;
    client.listen({ toolsListChanged: true }).then(({ closed }) => closed).catch(() => {}).then(() => {
      if (this.#subscriber === client) this.#subscriber = this.#tools = undefined;
    });
  }

  #connected(): Promise<ToolClient> {
    if (this.#closed) throw new Error("it was stopped");
    return this.#client ??= this.#connect();
  }

  async #connect(): Promise<ToolClient> {
    const failures: Partial<Record<Era, { error: unknown; transport: Transport }>> = {};
    for (const era of this.#eras) {
      const transport = this.#transport = this.#newTransport();
      try {
        return await this.#open(era, transport);
      } catch (error) {
        // A program that is still running may hold a port or a lock that its next start needs.
        await transport.close();
        if (this.#transport !== transport || unknownRevisions(error)) throw error;
        failures[era] = { error, transport };
      }
    }
    // Only one of the failures is the server's real trouble, and most servers are legacy ones.
    const { legacy, modern = legacy } = failures;
    const telling = asksForModern(legacy?.error) ? modern : legacy;
    this.#transport = telling?.transport;
    throw telling?.error;
  }

  async #open(era: Era, transport: Transport): Promise<ToolClient> {
    const client = new ToolClient(era, this.parts.root);
    client.setNotificationHandler("notifications/tools/list_changed", () => void (this.#tools = undefined));
    // A legacy server may never answer a modern request, so that gets half the time. The deadline ends the other wait.
    await client.connect(transport, { timeout: this.server.timeoutSeconds * (era === "modern" ? 500 : 2000) });
    client.onclose = () => {
      if (this.#transport === transport) this.#client = this.#tools = undefined;
    };
    this.#eras = [...new Set([era, ...this.#eras])];
    this.instructions = clip(client.getInstructions()?.trim() ?? "", MAX_INSTRUCTIONS_CHARS).toWellFormed();
    if (!(transport instanceof StdioTransport)) this.#watch(client, transport);
    return client;
  }

  /** When a remote server dies, the SDK only reports a broken stream, and leaves its calls to wait out their time. */
  #watch(client: ToolClient, transport: Transport): void {
    let asking = false;
    client.onerror = async (error) => {
      const isRefusal = error instanceof SdkError || error instanceof InsufficientScopeError;
      if (asking || isRefusal) return;
      asking = true;
      // An SSE session ends with its stream. Any answer, even a refusal, shows that a server lives.
      const alive = !(error instanceof SseError) &&
        await client.probe().then(() => true, (failure) => failure instanceof ProtocolError);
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
      : new HttpTransport(new URL(url!), options);
  }

  #describe(error: unknown, transport: Transport | undefined): string {
    const revisions = unknownRevisions(error)?.join(" or ");
    if (revisions) return `it speaks MCP revision ${revisions}, and the newest that helix speaks is ${MODERN_REVISION}`;
    if (error instanceof SdkError && error.code === SdkErrorCode.CapabilityNotSupported) {
      return "it asked for input from a person or a model, which helix does not give";
    }
    const stderr = transport instanceof StdioTransport && transport.ended ? oneLine(transport.stderr, 500) : "";
    const status = statusOf(error);
    const { advice } = this.parts.authorization;
    return [
      // The body of a refusal is cut shorter, so that the advice after it is not lost.
      (status >= 400 ? `HTTP ${status}: ` : "") + withoutCredentials(oneLine(messageOf(error), advice ? 200 : 2000)),
      stderr && `it said: ${stderr}`,
      advice,
    ].filter(Boolean).join("; ");
  }
}

function statusOf(error: unknown): number {
  if (error instanceof SdkHttpError) return error.status;
  return error instanceof SseError ? error.code ?? 0 : 0;
}
