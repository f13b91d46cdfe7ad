// An MCP server behind OAuth. Its authorization routes are the SDK's own, so they refuse what a real server refuses:
// a wrong PKCE verifier, an unknown client and an unregistered redirect. A refresh token works only once.
import { InvalidGrantError, InvalidTokenError } from "@modelcontextprotocol/sdk/server/auth/errors.js";
import { requireBearerAuth } from "@modelcontextprotocol/sdk/server/auth/middleware/bearerAuth.js";
import { createOAuthMetadata, mcpAuthRouter } from "@modelcontextprotocol/sdk/server/auth/router.js";
import { createMcpExpressApp } from "@modelcontextprotocol/sdk/server/express.js";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { createMcpHandler, McpServer as ModernServer } from "@modelcontextprotocol/server";
import { once } from "node:events";

export async function startOAuthServer(w) {
  const app = createMcpExpressApp();
  const listener = app.listen(0, "127.0.0.1");
  await once(listener, "listening");
  w.defer(() => listener.close().closeAllConnections());
  const origin = `http://127.0.0.1:${listener.address().port}`;
  const server = {
    url: `${origin}/mcp`,
    /** The access tokens that work now. */
    valid: new Set(),
    refreshTokens: new Set(),
    /** Each request's path and Authorization header. */
    requests: [],
    refreshes: 0,
    expiresIn: 3600,
    denies: false,
    /** Whether it speaks only the 2026-07-28 revision. */
    isModern: false,
    /** What is added to the redirect, and to the authorization server's metadata. */
    answer: {},
    metadata: {},
  };
  const clients = new Map();
  const challenges = new Map();
  const issue = () => {
    const [access_token, refresh_token] = ["access", "refresh"].map((kind) => `${kind}-${crypto.randomUUID()}`);
    server.valid.add(access_token);
    server.refreshTokens.add(refresh_token);
    return { access_token, refresh_token, token_type: "Bearer", expires_in: server.expiresIn };
  };
  const provider = {
    clientsStore: {
      getClient: (id) => clients.get(id),
      registerClient: (client) => (clients.set(client.client_id, client), client),
    },
    authorize(_, { codeChallenge, redirectUri, state }, response) {
      const code = crypto.randomUUID();
      challenges.set(code, codeChallenge);
      const answer = server.denies ? { error: "access_denied" } : { code };
      response.redirect(`${redirectUri}?${new URLSearchParams({ ...answer, ...server.answer, state })}`);
    },
    challengeForAuthorizationCode: (_, code) => challenges.get(code),
    exchangeAuthorizationCode: issue,
    exchangeRefreshToken(_, token) {
      server.refreshes++;
      if (!server.refreshTokens.delete(token)) throw new InvalidGrantError("The refresh token is not valid");
      return issue();
    },
    verifyAccessToken(token) {
      if (!server.valid.has(token)) throw new InvalidTokenError("The token is not valid");
      return { token, scopes: [], expiresAt: Date.now() };
    },
  };

  app.use((request, _, next) => (server.requests.push([request.path, request.headers.authorization]), next()));
  const options = { provider, issuerUrl: new URL(origin), resourceServerUrl: new URL(server.url) };
  app.get(
    "/.well-known/oauth-authorization-server",
    (_, response) => response.json({ ...createOAuthMetadata(options), ...server.metadata }),
  );
  app.use(mcpAuthRouter(options));
  const resourceMetadataUrl = `${origin}/.well-known/oauth-protected-resource/mcp`;
  app.post("/mcp", requireBearerAuth({ verifier: provider, resourceMetadataUrl }), async (request, response) => {
    const mcp = new (server.isModern ? ModernServer : McpServer)({ name: "guarded", version: "1" });
    mcp.registerTool("whoami", {}, () => ({ content: [{ type: "text", text: `You are ${request.auth.token}` }] }));
    if (server.isModern) {
      const sent = new Request(server.url, {
        method: "POST",
        headers: request.headers,
        body: JSON.stringify(request.body),
      });
      const answer = await createMcpHandler(() => mcp, { legacy: "reject" }).fetch(sent);
      return response.status(answer.status).type(answer.headers.get("content-type")).send(await answer.text());
    }
    const transport = new StreamableHTTPServerTransport({ enableJsonResponse: true });
    await mcp.connect(transport);
    await transport.handleRequest(request, response, request.body);
  });
  app.get("/mcp", (_, response) => response.sendStatus(405));
  return server;
}
