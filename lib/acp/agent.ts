// This folder is `helix acp`: it lets an editor hold conversations with helix over the Agent Client Protocol.
// A session is a run with the same id. This file answers the protocol's requests.
import { agent, type AgentApp, type AnyMessage, PROTOCOL_VERSION, RequestError } from "@agentclientprotocol/sdk";
import { version } from "../../package.json" with { type: "json" };
import { asStop } from "../core/errors.ts";
import { RPC_ERRORS, type RpcChannel } from "../service/json-rpc.ts";
import type { Service } from "../service/service.ts";
import { newId } from "../store/folders.ts";
import { attempt } from "../util/errors.ts";
import { realPath } from "../system/paths.ts";
import { type Editor, Session, type SessionRequest } from "./session.ts";

const SESSIONS_A_PAGE = 100;
const ERROR_CODES: Record<string, number> = {
  bad_input: RPC_ERRORS.invalidParams,
  forbidden: RPC_ERRORS.invalidParams,
  hooks_undecided: RPC_ERRORS.invalidParams,
  not_found: RequestError.resourceNotFound().code,
};

/** Answers an editor until its input ends. */
export async function serveAcp(service: Service, channel: RpcChannel): Promise<void> {
  const editor: Editor = {
    showsNotices: false,
    update: (sessionId, update) =>
      channel.send({ jsonrpc: "2.0", method: "session/update", params: { sessionId, update } }),
  };
  // The SDK's input is never closed, since it would then drop the answers that are still to come.
  const { readable, writable } = new TransformStream<AnyMessage, AnyMessage>();
  const output = new WritableStream<AnyMessage>({ write: (message) => channel.send(message) });
  createAgent(service, editor).connect({ readable, writable: output });
  const input = writable.getWriter();
  for await (const message of channel.messages()) await input.write(message as AnyMessage);
}

function createAgent(service: Service, editor: Editor): AgentApp {
  const sessions = new Map<string, Session>();

  const open = async (id: string, request: SessionRequest, how: "new" | "load" | "resume"): Promise<void> => {
    await sessions.get(id)?.close();
    const session = await Session.open(service, editor, id, request);
    if (how !== "new") session.requireStored();
    if (how === "load") session.replay();
    sessions.set(id, session);
    // An editor drops the updates of a session until it has the answer that names it.
    setTimeout(() => session.offerCommands());
  };

  const sessionNamed = (id: string): Session => {
    const session = sessions.get(id);
    if (!session) throw new RequestError(ERROR_CODES.not_found!, `The session "${id}" is not open. Load it first.`);
    return session;
  };

  /** Turns helix's errors into the protocol's. The SDK would call each one "Internal error". */
  const answer = <T>(work: () => T | Promise<T>): Promise<T> =>
    Promise.try(work).catch((error) => {
      if (error instanceof RequestError) throw error;
      const { code, message } = asStop(error);
      throw new RequestError(ERROR_CODES[code] ?? RPC_ERRORS.internal, service.runtime.secrets.redact(message), {
        code,
      });
    });

  return agent({ name: "helix" })
    .onRequest("initialize", ({ params }) => {
      editor.showsNotices = Boolean(params.clientCapabilities?.session?.notices);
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
      answer(async () => {
        const sessionId = newId();
        await open(sessionId, params, "new");
        return { sessionId };
      }))
    .onRequest("session/load", ({ params }) => answer(() => open(params.sessionId, params, "load").then(() => ({}))))
    .onRequest(
      "session/resume",
      ({ params }) => answer(() => open(params.sessionId, params, "resume").then(() => ({}))),
    )
    .onRequest("session/list", ({ params: { cwd, cursor } }) =>
      answer(() => {
        const workdir = cwd ? attempt(() => realPath(cwd)) ?? cwd : undefined;
        const { runs, next } = service.runs.list({ workdir, cursor: cursor ?? undefined, limit: SESSIONS_A_PAGE });
        const sessions = runs.filter(({ fleet }) => !fleet)
          .map(({ run, workdir, task, updatedAt }) => ({
            sessionId: run,
            cwd: cwd ?? workdir,
            title: task,
            updatedAt,
          }));
        return { sessions, nextCursor: next };
      }))
    .onRequest(
      "session/prompt",
      ({ params, signal }) => answer(() => sessionNamed(params.sessionId).prompt(params.prompt, signal)),
    )
    .onNotification("session/cancel", ({ params }) => sessions.get(params.sessionId)?.cancel())
    .onRequest("session/close", ({ params }) =>
      answer(async () => {
        await sessionNamed(params.sessionId).close();
        sessions.delete(params.sessionId);
        return {};
      }));
}
