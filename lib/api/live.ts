// The dashboard's live updates, over one WebSocket for each visible tab. A browser allows only six HTTP connections to
// a server, so event streams in a few tabs would block every other request. WebSockets do not count towards those six.
import { dirname, join } from "node:path";
import type { Host } from "../core/host.ts";
import { type LiveMessage, type LiveRequest, liveRequestSchema } from "../core/protocol/live.ts";
import { marksFolder } from "../fleet/log.ts";
import type { Service } from "../service/service.ts";
import { logPathOf } from "../store/folders.ts";
import { isLocked } from "../store/lock.ts";
import { statOf } from "../system/paths.ts";
import { attempt } from "../util/errors.ts";
import { sleep } from "../util/waiting.ts";
import type { ApiAuth } from "./auth.ts";

const POLL_MS = 500;
const SETTLE_MS = 2000;
const MAX_BUFFERED_BYTES = 1024 * 1024;
const BAD_MESSAGE = 1008;

type Socket = Bun.ServerWebSocket<LiveSession>;

export const liveSockets: Bun.WebSocketHandler<LiveSession> = {
  maxPayloadLength: 2 * 1024 * 1024,
  open: (socket) => socket.data.open(socket),
  message(socket, text) {
    const request = attempt(() => liveRequestSchema.parse(JSON.parse(String(text))));
    if (request) socket.data.update(request);
    else socket.close(BAD_MESSAGE);
  },
  close: (socket) => socket.data.close(),
};

/** Accepts a WebSocket that has the token. A page cannot give one headers, so the token is its subprotocol, in hex. */
export function upgradeToLive(
  request: Request,
  server: Bun.Server<LiveSession>,
  auth: ApiAuth,
  service: Service,
): boolean {
  const token = Buffer.from(request.headers.get("sec-websocket-protocol") ?? "", "hex").toString();
  return auth.acceptsToken(`Bearer ${token}`) && server.upgrade(request, { data: new LiveSession(service) });
}

/** What one page watches and follows. */
export class LiveSession {
  #socket!: Socket;
  #poll?: Timer;
  #versions = new Map<string, string | undefined>();
  readonly #followed = new Map<number, AbortController>();

  constructor(private readonly service: Service) {}

  open(socket: Socket): void {
    this.#socket = socket;
    this.#poll = setInterval(() => this.#reportChanges(), POLL_MS);
  }

  update({ watch, follow }: LiveRequest): void {
    // A new topic is reported at once, since it may have changed after the page read it.
    this.#versions = new Map(watch.map((topic) => [topic, this.#versions.get(topic)]));
    this.#reportChanges();

    for (const [id, stop] of this.#followed) {
      if (follow.some((wanted) => wanted.id === id)) continue;
      stop.abort();
      this.#followed.delete(id);
    }
    for (const wanted of follow) {
      if (this.#followed.has(wanted.id)) continue;
      const stop = new AbortController();
      this.#followed.set(wanted.id, stop);
      // The page learns that a run is missing or damaged from its other requests.
      this.#follow(wanted, stop.signal).catch(() => {});
    }
  }

  close(): void {
    clearInterval(this.#poll);
    for (const stop of this.#followed.values()) stop.abort();
  }

  #reportChanges(): void {
    const changed: string[] = [];
    for (const [topic, known] of this.#versions) {
      const version = versionOf(this.service.runtime.host, topic);
      if (version !== known) changed.push(topic);
      this.#versions.set(topic, version);
    }
    if (changed.length) this.#send({ changed });
  }

  /** Sends a run's events, through all its later turns, no faster than the page takes them. */
  async #follow({ id, run, after }: LiveRequest["follow"][number], signal: AbortSignal): Promise<void> {
    const { runs, runtime: { host } } = this.service;
    for (;;) {
      const version = versionOf(host, `runs/${run}`);
      for await (const events of runs.events(run, after)(signal)) {
        signal.throwIfAborted();
        after = events.findLast(({ seq }) => seq)?.seq ?? after;
        if (events.length) this.#send({ id, events });
        while (this.#socket.getBufferedAmount() > MAX_BUFFERED_BYTES) await sleep(10, signal);
      }
      while (versionOf(host, `runs/${run}`) === version) await sleep(POLL_MS, signal);
    }
  }

  #send(message: LiveMessage): void {
    this.#socket.send(JSON.stringify(message));
  }
}

/** Returns a text that changes whenever the topic does, whichever process changes it, without reading any log. */
function versionOf(host: Host, topic: string): string {
  const [, kind, id] = /^(run|fleet)s(?:\/(.+))?$/.exec(topic) ?? [];
  if (!kind) return "";
  if (id) {
    const log = attempt(() => logPathOf(host, kind as "run" | "fleet", id));
    if (!log) return "";
    const marks = kind === "fleet" && statOf(marksFolder(host, id))?.mtimeMs;
    return `${statOf(log)?.size} ${isLocked(dirname(log))} ${marks}`;
  }
  // A folder is made a moment before its log, so the list is reported a second time once it has settled.
  const modified = statOf(join(host.home, topic))?.mtimeMs ?? 0;
  return `${modified} ${Date.now() - modified < SETTLE_MS}`;
}
