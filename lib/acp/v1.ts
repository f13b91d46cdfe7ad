// Version 1 of the protocol, in which the answer to a prompt ends its turn.
import { agent, type AgentApp, PROTOCOL_VERSION, type SessionUpdate } from "@agentclientprotocol/sdk";
import { version } from "../../package.json" with { type: "json" };
import type { RpcChannel } from "../service/json-rpc.ts";
import type { Service } from "../service/service.ts";
import {
  type CallContent,
  type CallEnding,
  type CallStart,
  type Chunk,
  CHUNK_UPDATES,
  sendUpdate,
  type SessionView,
} from "./editor.ts";
import type { Session } from "./session.ts";
import { Sessions } from "./sessions.ts";

export function createAgent(service: Service, channel: RpcChannel): AgentApp {
  let showsNotices = false;
  const sessions = new Sessions(service, (id) => new View((update) => sendUpdate(channel, id, update), showsNotices));

  return agent({ name: "helix" })
    .onRequest("initialize", ({ params }) => {
      showsNotices = Boolean(params.clientCapabilities?.session?.notices);
      return {
        protocolVersion: PROTOCOL_VERSION,
        agentInfo: { name: "helix", version },
        authMethods: [],
        agentCapabilities: {
          loadSession: true,
          promptCapabilities: { embeddedContext: true },
          mcpCapabilities: { http: true, sse: true },
          sessionCapabilities: { list: {}, resume: {}, close: {} },
        },
      };
    })
    .onRequest("session/new", ({ params }) =>
      sessions.answer(async () => {
        const session = await sessions.create(params);
        offerCommands(session);
        return { sessionId: session.id };
      }))
    .onRequest("session/load", ({ params }) =>
      sessions.answer(async () => {
        const session = await sessions.reopen(params.sessionId, params);
        session.replay();
        offerCommands(session);
        return {};
      }))
    .onRequest("session/resume", ({ params }) =>
      sessions.answer(async () => {
        offerCommands(await sessions.reopen(params.sessionId, params));
        return {};
      }))
    .onRequest("session/list", ({ params }) => sessions.answer(() => sessions.list(params)))
    .onRequest("session/prompt", ({ params, signal }) =>
      sessions.answer(async () => {
        const session = sessions.named(params.sessionId);
        signal.addEventListener("abort", () => session.cancel());
        const { ended } = await session.prompt(params.prompt);
        const ending = await ended;
        if ("error" in ending) throw ending.error;
        return ending;
      }))
    .onNotification("session/cancel", ({ params }) => sessions.find(params.sessionId)?.cancel())
    .onRequest(
      "session/close",
      ({ params }) => sessions.answer(() => sessions.close(params.sessionId).then(() => ({}))),
    );
}

function offerCommands({ skills, view }: Session<View>): void {
  const availableCommands = skills.map(({ name, description }) => ({
    name,
    description,
    input: { hint: "arguments" },
  }));
  // An editor drops the updates of a session until it has the answer that names it.
  setTimeout(() => view.send({ sessionUpdate: "available_commands_update", availableCommands }));
}

class View implements SessionView {
  /** Whether the last update was the agent's text, which an editor would join to the next. */
  #endsInText = false;

  constructor(readonly send: (update: SessionUpdate) => void, private readonly showsNotices: boolean) {}

  prompt(_id: string, text: string, isReplay: boolean): void {
    this.#endsInText = false;
    // The editor has shown a live prompt itself.
    if (isReplay) this.send({ sessionUpdate: "user_message_chunk", content: { type: "text", text } });
  }

  chunk({ kind, text, isFirst }: Omit<Chunk, "id">): void {
    const gap = kind === "text" && isFirst && this.#endsInText ? "\n\n" : "";
    this.send({ sessionUpdate: CHUNK_UPDATES[kind], content: { type: "text", text: gap + text } });
    this.#endsInText = kind === "text";
  }

  callStarted(call: CallStart): void {
    this.#endsInText = false;
    this.send({ sessionUpdate: "tool_call", ...call, status: "in_progress" });
  }

  callChanged(toolCallId: string, content: CallContent[], ending?: CallEnding): void {
    this.send({
      sessionUpdate: "tool_call_update",
      toolCallId,
      status: ending === "cancelled" ? "failed" : ending,
      content: content.map((part) => {
        if (part.type !== "diff") return part;
        return { type: "diff", path: part.path, oldText: part.oldText, newText: part.newText };
      }),
    });
  }

  warn(message: string): void {
    if (this.showsNotices) this.send({ sessionUpdate: "notice", severity: "warning", title: message });
    else this.chunk({ kind: "text", text: `helix: ${message}\n\n`, isFirst: true });
    this.#endsInText = false;
  }
}
