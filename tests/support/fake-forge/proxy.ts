// A proxy in front of a forge, real or fake. It records what helix asks, and lets a test spoil any request.
import { createServer, request as forward } from "node:http";

/** Headers about one connection, which a proxy does not pass on. */
const HOP_HEADERS = ["connection", "keep-alive", "transfer-encoding"];
const endToEnd = (headers) => Object.fromEntries(Object.entries(headers).filter(([key]) => !HOP_HEADERS.includes(key)));

export class ForgeProxy {
  /** Every request, git's included: `{ method, path, headers, body, isWrite, at, status }`. Empty it to count afresh. */
  requests = [];
  /**
   * `before` runs before the forge gets a request, and `after` once the forge has answered. Either may be async, and
   * may return `{ status, headers, body }` to answer in the forge's place, or `"reset"` to drop the connection.
   */
  before = () => {};
  after = () => {};
  /** Sees each of the forge's own answers, as `(request, text)`. */
  observe = () => {};
  #server = createServer((incoming, outgoing) => this.#relay(incoming, outgoing).catch(() => outgoing.destroy()));

  /** `port` is the forge's. The proxy's own is any free one, unless `ownPort` names it. */
  static async start(port, ownPort = 0) {
    const proxy = new ForgeProxy();
    proxy.#server.keepAliveTimeout = 600_000;
    await new Promise((ready, fail) => proxy.#server.once("error", fail).listen(ownPort, "127.0.0.1", ready));
    return Object.assign(proxy, { port, url: `http://127.0.0.1:${proxy.#server.address().port}` });
  }

  /** The requests to the API, without git's. */
  get apiRequests() {
    return this.requests.filter(({ path }) => path.startsWith("/api/"));
  }

  reset() {
    Object.assign(this, { requests: [], before: () => {}, after: () => {} });
  }

  close() {
    this.#server.closeAllConnections();
    this.#server.close();
  }

  async #relay(incoming, outgoing) {
    const { method, url: path, headers } = incoming;
    const bytes = Buffer.concat(await incoming.toArray());
    const isJson = headers["content-type"]?.includes("json") && bytes.length > 0;
    const request = { method, path, headers, body: isJson ? JSON.parse(bytes) : undefined, at: performance.now() };
    // A fetch and a GraphQL query are sent by POST too.
    request.isWrite = method !== "GET" && !path.endsWith("upload-pack") && !request.body?.query?.startsWith("query");
    this.requests.push(request);
    let instead = await this.before(request);
    if (!instead) {
      const options = { host: "127.0.0.1", port: this.port, method, path, headers: endToEnd(headers), agent: false };
      const reply = await new Promise((resolve, reject) => forward(options, resolve).on("error", reject).end(bytes));
      const answer = Buffer.concat(await reply.toArray());
      request.status = reply.statusCode;
      if (path.startsWith("/api/")) this.observe(request, answer.toString());
      instead = await this.after(request);
      if (!instead) return outgoing.writeHead(reply.statusCode, endToEnd(reply.headers)).end(answer);
    }
    if (instead === "reset") return incoming.socket.destroy();
    const { status, body = { message: "Not now" } } = instead;
    outgoing.writeHead(status, { "content-type": "application/json", ...instead.headers })
      .end(typeof body === "string" ? body : JSON.stringify(body));
  }
}
