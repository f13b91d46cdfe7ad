// Version 2 of the protocol, in which a prompt is answered once it is stored, and updates say how its turn ends.
import {
  agent,
  type AgentApp,
  type AvailableCommand,
  McpServer,
  type NewSessionRequest,
  PROTOCOL_VERSION,
  type SessionUpdate,
  type ToolCallContent,
} from "@agentclientprotocol/sdk/experimental/v2";
import { createTwoFilesPatch, FILE_HEADERS_ONLY } from "diff";
import { version } from "../../package.json" with { type: "json" };
import { UsageError } from "../core/errors.ts";
import type { RpcChannel } from "../service/json-rpc.ts";
import type { Service } from "../service/service.ts";
import {
  type CallContent,
  type CallEnding,
  type CallStart,
  type Chunk,
  CHUNK_UPDATES,
  type Ending,
  type FileChange,
  sendUpdate,
  type SessionView,
} from "./editor.ts";
import type { Session, SessionRequest } from "./session.ts";
import { Sessions } from "./sessions.ts";

const MESSAGE_UPDATES = { text: "agent_message", reasoning: "agent_thought" } as const;
const DIFF_TIMEOUT_MS = 1000;

export function createAgent(service: Service, channel: RpcChannel): AgentApp {
  const sessions = new Sessions(service, (id) => new View((update) => sendUpdate(channel, id, update)));

  return agent({ name: "helix" })
    .onRequest("initialize", () => ({
      protocolVersion: PROTOCOL_VERSION,
      info: { name: "helix", version },
      capabilities: { session: { prompt: { embeddedContext: {} }, mcp: { stdio: {}, http: {} } } },
    }))
    .onRequest("session/new", ({ params }) =>
      sessions.answer(async () => {
        const session = await sessions.create(checked(params));
        return { sessionId: session.id, availableCommands: commandsOf(session) };
      }))
    .onRequest("session/resume", ({ params: { sessionId, replayFrom, ...request } }) =>
      sessions.answer(async () => {
        if (replayFrom && replayFrom.type !== "start") {
          throw new UsageError('replayFrom: helix replays only from "start".');
        }
        const session = await sessions.reopen(sessionId, checked(request));
        if (replayFrom) {
          session.replay();
          session.view.send({ sessionUpdate: "replay_complete" });
        }
        session.view.send({ sessionUpdate: "state_update", state: "idle" });
        return { availableCommands: commandsOf(session) };
      }))
    .onRequest("session/list", ({ params }) => sessions.answer(() => sessions.list(params)))
    .onRequest("session/prompt", ({ params: { sessionId, prompt, idempotencyKey } }) =>
      sessions.answer(async () => {
        const session = sessions.named(sessionId);
        if (idempotencyKey) return { messageId: await session.promptOnce(prompt, idempotencyKey) };
        return { messageId: (await session.prompt(prompt)).messageId };
      }))
    .onNotification("session/cancel", ({ params }) => sessions.find(params.sessionId)?.cancel())
    .onRequest("session/close", ({ params: { sessionId } }) =>
      sessions.answer(async () => {
        if (sessions.find(sessionId)) await sessions.close(sessionId);
        return {};
      }));
}

/** The SDK lets through, unchecked, a server of a type that it does not know. */
function checked({ cwd, mcpServers = [] }: Pick<NewSessionRequest, "cwd" | "mcpServers">): SessionRequest {
  return {
    cwd,
    mcpServers: mcpServers.map((server) => {
      if (McpServer.isStdio(server) || McpServer.isHttp(server)) return server;
      throw new UsageError(`mcpServers: The type "${server.type}" is neither "stdio" nor "http".`);
    }),
  };
}

function commandsOf({ skills }: Session<View>): AvailableCommand[] {
  return skills.map(({ name, description }) => ({
    type: "command",
    name,
    description,
    input: { type: "text", hint: "arguments" },
  }));
}

class View implements SessionView {
  #isRunning = false;

  constructor(readonly send: (update: SessionUpdate) => void) {}

  prompt(messageId: string, text: string, isReplay: boolean): void {
    this.send({ sessionUpdate: "user_message", messageId, content: [{ type: "text", text }] });
    if (isReplay || this.#isRunning) return;
    this.#isRunning = true;
    this.send({ sessionUpdate: "state_update", state: "running" });
  }

  chunk({ kind, id: messageId, text, isFirst }: Chunk): void {
    // This clears what the editor has from before a replay, or from a reply that is being tried again.
    if (isFirst) this.send({ sessionUpdate: MESSAGE_UPDATES[kind], messageId, content: [] } as SessionUpdate);
    this.send({ sessionUpdate: CHUNK_UPDATES[kind], messageId, content: { type: "text", text } } as SessionUpdate);
  }

  callStarted(call: CallStart): void {
    this.send({ sessionUpdate: "tool_call_update", ...call, status: "in_progress" });
  }

  callChanged(toolCallId: string, parts: CallContent[], status?: CallEnding): void {
    const content = parts.map((part) => part.type === "diff" ? toDiff(part) : part);
    this.send({ sessionUpdate: "tool_call_update", toolCallId, status, content });
  }

  warn(message: string): void {
    this.send({ sessionUpdate: "notice", severity: "warning", title: message });
  }

  turnEnded(ending: Ending): void {
    this.#isRunning = false;
    const reason = "error" in ending ? { stopReason: "error", error: ending.error.toErrorResponse() } : ending;
    this.send({ sessionUpdate: "state_update", state: "idle", ...reason } as SessionUpdate);
  }
}

function toDiff(change: FileChange): ToolCallContent {
  const { path, oldText, isPartial } = change;
  // A partial change has no patch, since the numbers of its lines are not known.
  const text = isPartial ? undefined : patchOf(change);
  return {
    type: "diff",
    changes: [oldText === null && !isPartial ? { operation: "add", path } : { operation: "modify", path }],
    patch: text ? { format: "git_patch", text } : undefined,
  };
}

/** Writes git's format, but with absolute paths, as the protocol wants. A name that git would quote gets no patch. */
function patchOf({ path, oldText, newText }: FileChange): string | undefined {
  if (/[\p{C}"\\]/u.test(path)) return undefined;
  const isNew = oldText === null;
  const options = { context: 3, timeout: DIFF_TIMEOUT_MS, headerOptions: FILE_HEADERS_ONLY };
  const body = createTwoFilesPatch(
    isNew ? "/dev/null" : path,
    path,
    oldText ?? "",
    newText,
    undefined,
    undefined,
    options,
  );
  return body && `diff --git ${path} ${path}\n${isNew ? "new file mode 100644\n" : ""}${body}`;
}
