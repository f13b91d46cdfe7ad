// This folder is `helix acp`: it lets an editor hold conversations with helix over the Agent Client Protocol.
// A session is a run with the same id. v1.ts and v2.ts hold each version's messages, and the other files serve both.
import type { AnyMessage, Stream } from "@agentclientprotocol/sdk";
import type { RpcChannel, RpcMessage } from "../service/json-rpc.ts";
import type { Service } from "../service/service.ts";
import { isJsonObject } from "../util/objects.ts";

/** Answers an editor until its input ends. */
export async function serveAcp(service: Service, channel: RpcChannel): Promise<void> {
  // The SDK's input is never closed, since it would then drop the answers that are still to come.
  const { readable, writable } = new TransformStream<AnyMessage, AnyMessage>();
  const stream: Stream = { readable, writable: new WritableStream({ write: (message) => channel.send(message) }) };
  const input = writable.getWriter();
  let isConnected = false;
  for await (const message of channel.messages()) {
    if (!isConnected) {
      const { createAgent } = asksForV2(message) ? await import("./v2.ts") : await import("./v1.ts");
      createAgent(service, channel).connect(stream);
      isConnected = true;
    }
    await input.write(message as AnyMessage);
  }
}

/** The SDK's router would refuse an editor that names a later version but sends the first one's fields. */
function asksForV2({ method, params }: RpcMessage): boolean {
  return method === "initialize" && isJsonObject(params) && Number(params.protocolVersion) >= 2 && "info" in params;
}
