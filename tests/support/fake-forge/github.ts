// A fake of GitHub Enterprise Server's REST and GraphQL APIs, written from their documentation.
import { describeRepo, invalid, notFound, user } from "./github/answers.ts";
import { APP_LOGIN, FakeApp } from "./github/app.ts";
import { answerGraphQl } from "./github/graphql.ts";
import { REPO_ROUTES } from "./github/rest.ts";
import { checkExchange } from "./openapi.ts";
import { USERS } from "./owner.ts";
import { FakeForge, refuse } from "./server.ts";

export class FakeGitHub extends FakeForge {
  api = "github";
  root = "/api/v3/";
  pullRefs = "refs/pull";
  updateIntervalMs = 0;
  /** robot's token is `classic`, `fine-grained`, an `app`'s, or one that is `not for SSO`. */
  tokenKind = "classic";
  /** Like Enterprise Server, it has no limits until they are set: `writeGapMs`, and `queries` for GraphQL. */
  limits = {};
  app = new FakeApp(this);
  #lastWrite = -Infinity;
  /** Logs are on another host, which must not get the token. */
  #logs = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    fetch: ({ url, headers }) => {
      if (headers.has("authorization")) this.violations.push("The host of the logs was sent a token");
      const checks = [...this.repositories.values()].flatMap((repo) => repo.checks);
      return new Response(checks.find(({ id }) => url.endsWith(`/${id}`)).log);
    },
  });
  logsUrl = this.#logs.url;

  static async start(options) {
    const forge = await super.start(options);
    forge.proxy.observe = (request, text) => forge.violations.push(...checkExchange(request, text));
    return forge;
  }

  async stop() {
    await Promise.all([super.stop(), this.#logs.stop(true)]);
  }

  organisation(world) {
    Object.assign(this, { tokenKind: "classic", limits: {} });
    return super.organisation(world);
  }

  pullUrl(repo, pull) {
    return `${this.proxy.url}/${repo.path}/pull/${pull.number}`;
  }

  authenticate(headers, token, { pathname }) {
    if (!headers.has("user-agent")) refuse(403, "Please make sure your request has a User-Agent header");
    if (headers.get("x-github-api-version") !== "2022-11-28") refuse(400, "The API version is not supported");
    // These routes take only the App's own signed token, and check it themselves.
    if (/\/(app|installation|access_tokens)$/.test(pathname) && !pathname.includes("/repos/")) return APP_LOGIN;
    return this.loginOf(token) ?? refuse(401, "Bad credentials");
  }

  loginOf(token) {
    return this.app.installationOf(token) ? APP_LOGIN : super.loginOf(token);
  }

  shows(call, repo) {
    const { owner = repo?.owner } = this.app.installationOf(call.token) ?? {};
    return super.shows(call, repo) && repo.owner === owner;
  }

  requireWritable(repo, login) {
    if (repo.archived) refuse(403, "Repository was archived so is read-only.");
    if (!repo.canWrite(login)) refuse(403, "Resource not accessible by personal access token");
  }

  routes = {
    ...this.app.routes,
    "GET user": (call) => this.#refuseApp(call) ?? user(call.login),
    "POST ../graphql": (call) => this.#limitGraphQl(call) ?? answerGraphQl({ ...call, forge: this }),
    "GET orgs/:owner/repos": (call) =>
      this.organisations.includes(call.owner)
        ? this.#list(call, this.visibleTo(call.login, `${call.owner}/`))
        : notFound(),
    "GET users/:owner/repos": (call) =>
      USERS.includes(call.owner) ? this.#list(call, this.visibleTo(undefined, `${call.owner}/`)) : notFound(),
    "GET user/repos": (call) => {
      this.#refuseApp(call);
      const response = this.#list(call, this.visibleTo(call.login, "").filter(({ isPublic }) => !isPublic));
      if (this.tokenKind === "not for SSO") response.headers.set("x-github-sso", "partial-results; organizations=21");
      return response;
    },
    "GET installation/repositories": (call) => {
      const { owner, selection } = this.app.installationOf(call.token) ?? refuse(403, "You must be an installation");
      const all = this.visibleTo(call.login, `${owner}/`).map((repo) => describeRepo(repo));
      return this.page(call, all, (repositories) => ({ repository_selection: selection, repositories }));
    },
    ...Object.fromEntries(
      Object.entries(REPO_ROUTES).flatMap(([route, handle]) =>
        ["repos/:owner/:name", "repositories/:repoId"].map((start) => [
          route.replace(" ", ` ${start}/`).replace(/\/$/, ""),
          (call) => this.#belowRepo(call, route, handle),
        ])
      ),
    ),
  };

  #list(call, repos) {
    return this.page(call, repos.map((repo) => describeRepo(repo, call.login)));
  }

  /** An old path redirects to the repository's id. */
  #belowRepo(call, route, handle) {
    const path = `${call.owner}/${call.name}`;
    const repo = call.repoId ? this.repoById(call.repoId) : this.repoAt(path);
    if (!this.shows(call, repo)) notFound();
    const isRead = route.startsWith("GET");
    if (!call.repoId && !this.repositories.has(path)) {
      const location = call.url.pathname.replace(`repos/${path}`, `repositories/${repo.id}`) + call.url.search;
      return Response.json({ message: "Moved" }, { status: isRead ? 301 : 307, headers: { location } });
    }
    if (!isRead) {
      this.requireWritable(repo, call.login);
      if (this.#isTooSoon()) route === "POST pulls" ? invalid("was submitted too quickly") : refuseSecondary();
    }
    return handle({ ...call, forge: this, repo, pull: call.number && (repo.pulls[call.number - 1] ?? notFound()) });
  }

  /** GraphQL's primary limit is told with a status of 200. It ends after a second here. */
  #limitGraphQl({ body: { query } }) {
    if (query.startsWith("mutation") && this.#isTooSoon()) refuseSecondary();
    if (this.limits.queries === undefined || this.limits.queries-- > 0) return;
    delete this.limits.queries;
    const headers = { "x-ratelimit-remaining": "0", "x-ratelimit-reset": Math.floor(this.now() / 1000) };
    return Response.json({ errors: [{ type: "RATE_LIMITED", message: "API rate limit exceeded" }] }, { headers });
  }

  #isTooSoon() {
    if (performance.now() - this.#lastWrite < (this.limits.writeGapMs ?? 0)) return true;
    this.#lastWrite = performance.now();
  }

  #refuseApp({ login }) {
    if (this.tokenKind === "app" || login === APP_LOGIN) refuse(403, "Resource not accessible by integration");
  }
}

function refuseSecondary() {
  const message = "You have exceeded a secondary rate limit. Please wait a few minutes before you try again.";
  throw Response.json({ message }, { status: 403, headers: { "retry-after": "1" } });
}
