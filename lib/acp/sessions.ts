import type { ListSessionsResponse } from "@agentclientprotocol/sdk";
import type { Service } from "../service/service.ts";
import { newId } from "../store/folders.ts";
import { realPath } from "../system/paths.ts";
import { attempt } from "../util/errors.ts";
import type { SessionView } from "./editor.ts";
import { notOpen, toRequestError } from "./errors.ts";
import { Session, type SessionRequest } from "./session.ts";

const SESSIONS_A_PAGE = 100;

/** The sessions that one editor has open. */
export class Sessions<View extends SessionView> {
  readonly #open = new Map<string, Session<View>>();

  constructor(private readonly service: Service, private readonly viewOf: (id: string) => View) {}

  async create(request: SessionRequest): Promise<Session<View>> {
    const id = newId();
    const session = await Session.open(this.service, this.viewOf(id), id, request);
    this.#open.set(id, session);
    return session;
  }

  /** Opens a stored run. If it is open already, it is closed first, since the request may bring other MCP servers. */
  async reopen(id: string, request: SessionRequest): Promise<Session<View>> {
    await this.#open.get(id)?.close();
    const session = await Session.open(this.service, this.viewOf(id), id, request);
    session.requireStored();
    this.#open.set(id, session);
    return session;
  }

  find(id: string): Session<View> | undefined {
    return this.#open.get(id);
  }

  named(sessionId: string): Session<View> {
    const session = this.find(sessionId);
    if (!session) throw notOpen(sessionId);
    return session;
  }

  async close(id: string): Promise<void> {
    await this.named(id).close();
    this.#open.delete(id);
  }

  list({ cwd, cursor }: { cwd?: string | null; cursor?: string | null }): ListSessionsResponse {
    const workdir = cwd ? attempt(() => realPath(cwd)) ?? cwd : undefined;
    const { runs, next } = this.service.runs.list({ workdir, cursor: cursor ?? undefined, limit: SESSIONS_A_PAGE });
    const sessions = runs.filter(({ fleet }) => !fleet)
      .map(({ run, workdir, task, updatedAt }) => ({ sessionId: run, cwd: cwd ?? workdir, title: task, updatedAt }));
    return { sessions, nextCursor: next };
  }

  /** Does a request's work, and fails as the protocol does. */
  answer<T>(work: () => T | Promise<T>): Promise<T> {
    return Promise.try(work).catch((error) => Promise.reject(toRequestError(this.service, error)));
  }
}
