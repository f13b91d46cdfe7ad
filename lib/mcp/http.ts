import {
  isJSONRPCRequest,
  isJSONRPCResponse,
  type JSONRPCMessage,
  ProtocolErrorCode,
  StreamableHTTPClientTransport,
} from "@modelcontextprotocol/client";

type SendOptions = Parameters<StreamableHTTPClientTransport["send"]>[1];

/** Fails a call whose stream has ended for good with no answer. The SDK would leave it to wait out its time. */
export class HttpTransport extends StreamableHTTPClientTransport {
  readonly #unanswered = new Set<unknown>();

  /** The client keeps this listener, and adds its own. */
  override onmessage = (message: JSONRPCMessage): void => {
    if (isJSONRPCResponse(message)) this.#unanswered.delete(message.id);
  };

  override send(message: JSONRPCMessage, options?: SendOptions): Promise<void> {
    if (!isJSONRPCRequest(message) || message.method !== "tools/call") return super.send(message, options);
    const { id } = message;
    const error = { code: ProtocolErrorCode.InternalError, message: "the connection ended before its answer came" };
    const onRequestStreamEnd = (): void => {
      if (this.#unanswered.has(id)) this.onmessage({ jsonrpc: "2.0", id, error });
    };
    this.#unanswered.add(id);
    return super.send(message, { ...options, onRequestStreamEnd });
  }
}
