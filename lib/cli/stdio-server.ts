import { RpcChannel } from "../service/json-rpc.ts";
import { closeService, type Service } from "../service/service.ts";
import { cancelled } from "../store/cancel.ts";
import { orAbort } from "../util/waiting.ts";
import type { Invocation } from "./arguments.ts";
import { cancellation } from "./cancellation.ts";
import { openRuntime } from "./open-runtime.ts";
import { openService } from "./open-service.ts";

const LAST_ANSWERS_MS = 1000;

/** Speaks a protocol on the channel, and resolves when the channel's input has ended. */
type Adapter = (service: Service, channel: RpcChannel) => Promise<void>;

/** Serves one client on stdin and stdout. When the client goes, its work is stopped and can be resumed. */
export async function serveOnStdio(invocation: Invocation, adapter: Adapter): Promise<number> {
  const { out } = invocation.terminal;
  const signalled = cancellation(invocation);
  const clientGone = new AbortController();
  const stopping = AbortSignal.any([signalled, clientGone.signal]);
  const service = await openService(invocation, openRuntime(invocation), stopping);
  const channel = new RpcChannel(Bun.stdin.stream(), (message) => out.json(message));
  try {
    await orAbort(adapter(service, channel), signalled);
    return 0;
  } finally {
    clientGone.abort(cancelled());
    await channel.allAnswered(AbortSignal.timeout(LAST_ANSWERS_MS)).catch(() => {});
    await closeService(service);
    out.writer.stopWaiting();
  }
}
