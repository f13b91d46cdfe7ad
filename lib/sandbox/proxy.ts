// The only way from an isolated run to the network: an HTTP proxy that lets the hosts of `--allow-net` through.
import { lookup } from "node:dns/promises";
import { once } from "node:events";
import { createServer as createHttpServer, type IncomingMessage, request, type ServerResponse } from "node:http";
import { BlockList, connect, createServer, isIP, type LookupFunction, type Server, type Socket } from "node:net";
import { join } from "node:path";
import type { Duplex } from "node:stream";
import { connect as connectTls } from "node:tls";
import { allowsHost, canonicalHost, parseHostRule, PROXY_PORT, ruleFor } from "../core/host-rules.ts";
import type { Env } from "../core/host.ts";
import { proxyFor } from "../system/fetch.ts";
import type { Relay } from "../system/namespaces.ts";
import { messageOf } from "../util/errors.ts";

/** Where only the user's proxy can resolve names, a look-up may never be answered. */
const LOOKUP_TIMEOUT_MS = 5000;
const MAX_CONNECTIONS = 512;
/** These concern one connection, and are not passed on. */
const HOP_HEADERS = /^(connection|keep-alive|proxy-connection|proxy-authorization|upgrade|te|expect|host)$/i;

/** Addresses of the machine itself and of its link, which has a cloud's metadata service. */
const LOCAL = new BlockList();
for (const [address, bits] of [["0.0.0.0", 8], ["127.0.0.0", 8], ["169.254.0.0", 16]] as const) {
  LOCAL.addSubnet(address, bits);
}
for (const [address, bits] of [["::", 127], ["fe80::", 10], ["fd00:ec2::", 32]] as const) {
  LOCAL.addSubnet(address, bits, "ipv6");
}

class Refusal extends Error {}

/** A connection to a host, or to the user's own proxy for it. */
interface Upstream {
  socket: Socket;
  proxy?: URL;
}

export class NetworkProxy {
  readonly #servers: Server[] = [];
  readonly #sockets = new Set<Duplex>();

  /** `env` has the user's own proxy variables. */
  constructor(
    private readonly rules: string[],
    private readonly env: Env,
    private readonly onRefusal: (message: string) => void,
  ) {}

  /** Listens on sockets in `folder`, and returns the addresses of the run's loopback that are to lead to them. */
  async listen(folder: string): Promise<Relay[]> {
    const http = createHttpServer({ requestTimeout: 0 }, (message, response) => this.#forward(message, response))
      .on("connect", (message, client, head) => this.#tunnel(message, client, head));
    // Programs use no proxy for loopback, so an allowed loopback address appears on the run's own as it is.
    const loopback = this.rules.flatMap((text) => {
      const { host = "", ports = [] } = parseHostRule(text) ?? {};
      return /^(127(\.\d+){3}|\[::1\])$/.test(host) ? ports.map((port) => ({ host, port })) : [];
    });
    const direct = [...new Map(loopback.map((address) => [`${address.host}:${address.port}`, address])).values()];
    return await Promise.all([
      this.#listen(http, folder, { host: "127.0.0.1", port: PROXY_PORT }),
      ...direct.map(({ host, port }) => {
        const pass = (client: Socket): void => splice(client, this.#track(open([unbracketed(host)], port)));
        return this.#listen(createServer({ allowHalfOpen: true }, pass), folder, { host, port });
      }),
    ]);
  }

  close(): void {
    for (const server of this.#servers) server.close();
    for (const socket of this.#sockets) socket.destroy();
  }

  async #listen(server: Server, folder: string, address: Omit<Relay, "socket">): Promise<Relay> {
    const socket = join(folder, `.${crypto.randomUUID().slice(0, 8)}`);
    // One run must not use up the open files of a server or a fleet. A connection that fails concerns only its client.
    server.maxConnections = MAX_CONNECTIONS;
    this.#servers.push(server.on("connection", (client) => this.#track(client)).on("error", () => {}));
    await once(server.listen(socket), "listening");
    return { ...address, socket };
  }

  #track<T extends Duplex>(socket: T): T {
    this.#sockets.add(socket);
    // A failure closes the socket, and whatever is joined to it acts on that.
    return socket.on("error", () => {}).on("close", () => this.#sockets.delete(socket));
  }

  /** Serves CONNECT, which carries HTTPS and anything else. */
  async #tunnel({ url = "" }: IncomingMessage, client: Duplex, head: Buffer): Promise<void> {
    this.#track(client);
    try {
      const [, name = "", port = "0"] = /^(.+):(\d{1,5})$/.exec(url) ?? [];
      const { socket, proxy } = await this.#reach("https", name, Number(port));
      if (proxy) await askForTunnel(socket, `${canonicalHost(name)}:${port}`, proxy);
      client.write("HTTP/1.1 200 Connection established\r\n\r\n");
      if (head.length) socket.write(head);
      splice(client, socket);
    } catch (error) {
      const { status, text } = this.#failure(error);
      const reason = error instanceof Refusal ? "Forbidden" : "Bad Gateway";
      client.end(`HTTP/1.1 ${status} ${reason}\r\nContent-Length: ${Buffer.byteLength(text)}\r\n\r\n${text}`);
    }
  }

  /** Serves a plain HTTP request. Each is checked by itself, since one connection may carry several. */
  async #forward(message: IncomingMessage, response: ServerResponse): Promise<void> {
    const fail = (error: unknown): void => {
      if (response.writableEnded) return;
      if (response.headersSent) return void response.destroy();
      const { status, text } = this.#failure(error);
      response.writeHead(status, { "content-type": "text/plain", "connection": "close" }).end(text);
    };
    try {
      const url = URL.parse(message.url ?? "");
      if (url?.protocol !== "http:") throw new Error("This is a proxy, and takes CONNECT or a whole http:// URL.");
      const { socket, proxy } = await this.#reach("http", url.hostname, Number(url.port || 80));
      response.on("close", () => socket.destroy());
      const onward = request({
        createConnection: () => socket,
        method: message.method,
        path: (proxy ? url.origin : "") + url.pathname + url.search,
        headers: { ...endToEnd(message), host: url.host, ...proxy && credentialsFor(proxy) },
      });
      message.pipe(onward.on("error", fail).on("upgrade", () => fail(new Error("Use CONNECT for a WebSocket."))));
      const [reply] = await once(onward, "response") as [IncomingMessage];
      reply.on("error", fail).pipe(response.writeHead(reply.statusCode!, endToEnd(reply)));
    } catch (error) {
      fail(error);
    }
  }

  /** Connects to an allowed host, at the very addresses that were checked, or to the user's proxy. */
  async #reach(scheme: "http" | "https", name: string, port: number): Promise<Upstream> {
    const host = canonicalHost(name);
    if (!host || !port) throw new Error("The request names no host and port.");
    if (!allowsHost(this.rules, host, port)) {
      throw new Refusal(
        `The sandbox refused a connection to ${host}:${port}. The user can allow it with --allow-net ${
          ruleFor(host, port)
        }.`,
      );
    }
    const isAddress = isIP(unbracketed(host)) > 0;
    const addresses = isAddress ? [unbracketed(host)] : await resolveName(host, this.#proxyFor(scheme, host, port));
    const local = addresses.find((address) => LOCAL.check(address, isIP(address) === 6 ? "ipv6" : "ipv4"));
    if (local && !isAddress) {
      const rule = ruleFor(isIP(local) === 6 ? `[${local}]` : local, port);
      throw new Refusal(
        `The sandbox refused ${host}:${port}, which is the local address ${local}. The user can allow that with --allow-net ${rule}.`,
      );
    }
    // A name that does not resolve can only be the proxy's to find, whatever NO_PROXY says.
    const proxy = local ? undefined : this.#proxyFor(scheme, addresses.length ? host : undefined, port);
    if (!proxy && !addresses.length) throw new Error(`The name ${host} does not resolve.`);
    const socket = this.#track(proxy ? openProxy(proxy) : open(addresses, port));
    await once(socket, proxy?.protocol === "https:" ? "secureConnect" : "connect");
    return { socket, proxy };
  }

  #proxyFor(scheme: string, host: string | undefined, port: number): URL | undefined {
    const env = host ? this.env : { ...this.env, no_proxy: "", NO_PROXY: "" };
    const address = proxyFor(`${scheme}://${host ?? "unknown"}:${port}`, env)?.address;
    if (!address) return undefined;
    const url = URL.parse(address.includes("://") ? address : `http://${address}`);
    if (!url || !/^https?:$/.test(url.protocol)) throw new Error(`${scheme}_proxy is not an HTTP or HTTPS proxy.`);
    return url;
  }

  #failure(error: unknown): { status: number; text: string } {
    if (!(error instanceof Refusal)) return { status: 502, text: `helix's proxy: ${messageOf(error)}\n` };
    this.onRefusal(error.message);
    return { status: 403, text: `${error.message}\n` };
  }
}

async function resolveName(host: string, proxy: URL | undefined): Promise<string[]> {
  const found = lookup(host, { all: true }).then((rows) => rows.map(({ address }) => address), () => []);
  return await (proxy ? Promise.race([found, Bun.sleep(LOOKUP_TIMEOUT_MS).then(() => [])]) : found);
}

/** Connects to whichever of the addresses answers. */
function open(addresses: string[], port: number): Socket {
  const all = addresses.map((address) => ({ address, family: isIP(address) }));
  const lookup: LookupFunction = (_host, _options, done) => done(null, all);
  return connect({
    host: all.length > 1 ? "checked" : addresses[0],
    port,
    allowHalfOpen: true,
    autoSelectFamily: true,
    lookup,
  });
}

function openProxy({ protocol, hostname, port }: URL): Socket {
  const host = unbracketed(hostname);
  return protocol === "https:"
    ? connectTls({ host, port: Number(port || 443), servername: isIP(host) ? undefined : host })
    : connect({ host, port: Number(port || 80), allowHalfOpen: true });
}

/** The client gets the connection only once it is a tunnel, or it could ask the user's proxy for any other host. */
async function askForTunnel(socket: Socket, authority: string, proxy: URL): Promise<void> {
  const headers = { host: authority, ...credentialsFor(proxy) };
  const asking = request({ createConnection: () => socket, method: "CONNECT", path: authority, headers }).end();
  const [{ statusCode }, , head] = await once(asking, "connect") as [IncomingMessage, Socket, Buffer];
  if (statusCode !== 200) {
    socket.destroy();
    throw new Error(`The user's own proxy answered ${statusCode} for ${authority}.`);
  }
  if (head.length) socket.unshift(head);
}

function credentialsFor({ username, password }: URL): Record<string, string> {
  const pair = Buffer.from(`${unescape(username)}:${unescape(password)}`, "latin1");
  return username ? { "proxy-authorization": `Basic ${pair.toString("base64")}` } : {};
}

function endToEnd({ headers }: IncomingMessage): IncomingMessage["headers"] {
  return Object.fromEntries(Object.entries(headers).filter(([name]) => !HOP_HEADERS.test(name)));
}

/** Joins two sockets. When one closes, the other first sends what it still holds. */
function splice(a: Duplex, b: Duplex): void {
  for (const [from, to] of [[a, b], [b, a]] as const) {
    if (from.destroyed) to.destroy();
    from.pipe(to);
    from.on("close", () => to.end(() => to.destroy()));
  }
}

function unbracketed(host: string): string {
  return host.replace(/^\[|\]$/g, "");
}
