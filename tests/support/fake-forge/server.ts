// What the fakes of GitHub and GitLab share: tokens, routing, pages, a clock, and git over HTTP.
import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join, posix } from "node:path";
import { FakeOrganisation } from "./organisation.ts";
import { USERS } from "./owner.ts";
import { ForgeProxy } from "./proxy.ts";
import { FakeRepository } from "./repository.ts";

const GIT_PATH = /^\/(?<path>.+)\.git\/(?:info\/refs\?service=)?git-(?<service>upload-pack|receive-pack)$/;

/** Ends a route with an error. */
export function refuse(status, message, more) {
  throw Response.json({ message, ...more }, { status });
}

/** A subclass has `api`, `root`, `updateIntervalMs`, `routes`, `pullUrl`, `pullRefs` and `authenticate`. */
export class FakeForge {
  dir = mkdtempSync("/var/tmp/helix-test-forge-");
  env = { PATH: process.env.PATH, HOME: this.dir, GIT_CONFIG_NOSYSTEM: "1" };
  tokens = Object.fromEntries(USERS.map((name) => [name, crypto.randomUUID()]));
  organisations = [];
  repositories = new Map();
  /** The repository that each old path leads to. */
  moved = new Map();
  /** What was sent or answered against the forge's documentation. A test expects none. */
  violations = [];
  /** How far this forge's clock is ahead. */
  aheadMs = 0;
  /** Like the real forges, it looks for conflicts only after it has been asked. Each time, that makes helix wait. */
  judgesLate = true;
  #lastId = 100;
  #patterns = new Map();
  #server;

  static async start({ pageSize = 2, port } = {}) {
    const forge = new this();
    forge.#server = Bun.serve({ hostname: "127.0.0.1", port: 0, fetch: (request) => forge.#answer(request) });
    const proxy = await ForgeProxy.start(forge.#server.port, port);
    return Object.assign(forge, { pageSize, proxy, directUrl: forge.#server.url.origin });
  }

  async stop() {
    this.proxy.close();
    await this.#server.stop(true);
    rmSync(this.dir, { recursive: true, force: true });
  }

  /** Makes a new organisation, resets the proxy, the clock and `judgesLate`, and puts robot's token in the world's FORGE_TOKEN. */
  organisation(world) {
    this.organisations.push(`acme${this.organisations.length + 1}`);
    this.proxy.reset();
    this.aheadMs = 0;
    this.judgesLate = true;
    return new FakeOrganisation(world, this, this.organisations.at(-1));
  }

  /** Writes the repositories, with their pull requests and checks, to a folder. */
  save(folder) {
    cpSync(this.dir, folder, { recursive: true });
    const state = { time: this.now(), lastId: this.#lastId, repositories: [...this.repositories.values()] };
    writeFileSync(join(folder, "state.json"), JSON.stringify(state));
  }

  /** Serves what `save` wrote. The clock goes on from a minute after that. */
  restore(folder) {
    cpSync(folder, this.dir, { recursive: true });
    const { time, lastId, repositories } = JSON.parse(readFileSync(join(folder, "state.json"), "utf8"));
    for (const saved of repositories) this.repositories.set(saved.path, FakeRepository.restore(this, saved));
    this.#lastId = lastId;
    this.aheadMs = time + 60_000 - Date.now();
  }

  nextId() {
    return ++this.#lastId;
  }

  now() {
    return Date.now() + this.aheadMs;
  }

  loginOf(token) {
    return Object.keys(this.tokens).find((login) => this.tokens[login] === token);
  }

  repoAt(path) {
    return this.repositories.get(path) ?? this.moved.get(path);
  }

  repoById(id) {
    return this.repositories.values().find((repo) => repo.id === Number(id));
  }

  /** Tells whether a request, with its `login` and `token`, may see a repository. */
  shows({ login }, repo) {
    return Boolean(repo?.roleOf(login));
  }

  /** Lists the repositories that this user can see, and whose paths start so. */
  visibleTo(login, start) {
    return [...this.repositories.values()].filter((repo) => repo.path.startsWith(start) && repo.roleOf(login));
  }

  /** Answers with one page of a list. `wrap` makes the body from the page's items. */
  page({ url, query }, items, wrap = (some) => some) {
    const [number, size] = [Number(query.page ?? 1), Math.min(this.pageSize, query.per_page ?? 20)];
    const link = (rel, page) =>
      `<${this.proxy.url}${url.pathname}?${new URLSearchParams({ ...query, page })}>; rel="${rel}"`;
    const links = [number > 1 && link("prev", number - 1), number * size < items.length && link("next", number + 1)];
    const headers = links.some(Boolean) ? { link: links.filter(Boolean).join(", ") } : {};
    return Response.json(wrap(items.slice((number - 1) * size, number * size)), { headers });
  }

  async #answer(request) {
    const url = new URL(request.url);
    const git = GIT_PATH.exec(url.pathname + url.search);
    if (git) return await this.#serveGit(request, git.groups);
    const text = await request.text();
    const call = { url, query: Object.fromEntries(url.searchParams), body: text ? JSON.parse(text) : undefined };
    const response = await Promise.try(() => this.#route(request, call)).catch((thrown) => {
      if (thrown instanceof Response) return thrown;
      this.violations.push(thrown.stack);
      return new Response("", { status: 500 });
    });
    response.headers.set("date", new Date(this.now()).toUTCString());
    return response;
  }

  #route(request, call) {
    const token = request.headers.get("authorization")?.replace(/^Bearer /, "");
    const login = this.authenticate(request.headers, token, call.url);
    for (const [route, handle] of Object.entries(this.routes)) {
      const [method, path] = route.split(" ");
      const match = method === request.method && this.#patternFor(path).exec(request.url);
      if (!match) continue;
      const params = Object.entries(match.pathname.groups).map(([name, value]) => [name, decodeURIComponent(value)]);
      const answer = handle({ ...call, ...Object.fromEntries(params), login, token });
      if (answer instanceof Response || answer instanceof Promise) return answer;
      return Response.json(answer, { status: method === "POST" ? 201 : 200 });
    }
    this.violations.push(`There is no route for ${request.method} ${call.url.pathname}`);
    refuse(404, "Not Found");
  }

  #patternFor(path) {
    return this.#patterns.getOrInsertComputed(path, () => new URLPattern({ pathname: posix.join(this.root, path) }));
  }

  /** Speaks git's smart HTTP protocol. */
  async #serveGit({ method, headers, body }, { path, service }) {
    const repo = this.repoAt(path);
    const [, token] = atob(headers.get("authorization")?.replace(/^Basic /i, "") ?? "").split(":");
    const login = this.loginOf(token);
    const isPush = service === "receive-pack";
    if (!login && (isPush || !repo?.isPublic)) {
      return new Response("", { status: 401, headers: { "www-authenticate": 'Basic realm="forge"' } });
    }
    if (!this.shows({ login, token }, repo)) return new Response("Repository not found.", { status: 404 });
    if (isPush && (repo.archived || !repo.canWrite(login))) {
      return new Response("Write access denied.", { status: 403 });
    }
    const isListing = method === "GET";
    const sent = await new Response(body).bytes();
    const child = Bun.spawn(["git", service, "--stateless-rpc", ...isListing ? ["--advertise-refs"] : [], repo.dir], {
      env: this.env,
      stdin: headers.get("content-encoding") === "gzip" ? Bun.gunzipSync(sent) : sent,
      stderr: "ignore",
    });
    const [output] = await Promise.all([child.stdout.bytes(), child.exited]);
    if (isPush && !isListing) repo.noticePush(login);
    const banner = `# service=git-${service}\n`;
    const start = isListing ? `${(banner.length + 4).toString(16).padStart(4, "0")}${banner}0000` : "";
    const type = `application/x-git-${service}-${isListing ? "advertisement" : "result"}`;
    return new Response(new Blob([start, output]), { headers: { "content-type": type } });
  }
}
