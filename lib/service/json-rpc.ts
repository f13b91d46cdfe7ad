// JSON-RPC with one message a line, as both MCP and ACP speak it on stdio. The SDKs' own readers ignore some malformed
// lines and close the connection on others, whereas this one answers each with an error and goes on.
import { attempt } from "../util/errors.ts";
import { splitLines } from "../util/lines.ts";
import { isJsonObject } from "../util/objects.ts";
import { Notifier } from "../util/waiting.ts";

const MAX_LINE_CHARS = 32 * 1024 * 1024;

export const RPC_ERRORS = { parse: -32700, invalidRequest: -32600, invalidParams: -32602, internal: -32603 };

export type RpcMessage = Record<string, unknown>;

export class RpcChannel {
  readonly #unanswered = new Set<unknown>();
  readonly #answered = new Notifier();

  constructor(private readonly input: ReadableStream<Uint8Array>, private readonly write: (message: object) => void) {}

  /** Yields each well-formed message, until the input ends. */
  async *messages(): AsyncGenerator<RpcMessage, void> {
    for await (const line of splitLines(this.input, { maxChars: MAX_LINE_CHARS, tooLong: "\0" })) {
      if (!line.trim()) continue;
      const message = attempt(() => JSON.parse(line));
      if (message === undefined) this.refuse(null, RPC_ERRORS.parse, "The line is not JSON, or is over 32 MiB.");
      else if (!isWellFormed(message)) {
        this.refuse(message?.id, RPC_ERRORS.invalidRequest, "The line is not one JSON-RPC 2.0 message.");
      } else {
        if (message.method && "id" in message) this.#unanswered.add(message.id);
        yield message;
      }
    }
  }

  send(message: RpcMessage): void {
    this.write(message);
    if (!message.method) this.forget(message.id);
  }

  refuse(id: unknown, code: number, message: string): void {
    this.send({ jsonrpc: "2.0", id: isId(id) ? id : null, error: { code, message } });
  }

  /** Notes that a request needs no further answer. */
  forget(id: unknown): void {
    this.#unanswered.delete(id);
    this.#answered.notify();
  }

  /** Resolves once every request so far has its answer. */
  async allAnswered(signal: AbortSignal): Promise<void> {
    while (this.#unanswered.size) await this.#answered.wait(signal);
  }
}

function isId(id: unknown): boolean {
  return typeof id === "string" || typeof id === "number";
}

function isWellFormed(message: unknown): message is RpcMessage {
  if (!isJsonObject(message) || message.jsonrpc !== "2.0") return false;
  if (!("method" in message)) return "result" in message || "error" in message;
  return typeof message.method === "string" && (!("id" in message) || isId(message.id));
}
