// Logs in to an MCP server with OAuth: discovery, registration, and an authorization code with PKCE.
import {
  checkResourceAllowed,
  discoverOAuthServerInfo,
  exchangeAuthorization,
  type OAuthServerInfo,
  registerClient,
  startAuthorization,
} from "@modelcontextprotocol/client";
import { Failure, Stop, UsageError } from "../core/errors.ts";
import type { LoginStore, McpLogin } from "../core/mcp-login.ts";
import { union } from "../core/narrow-rules.ts";
import type { McpServer } from "../core/project.ts";
import { messageOf } from "../util/errors.ts";
import { orAbort } from "../util/waiting.ts";
import {
  Authorization,
  type Challenge,
  describeOAuthError,
  fromTokens,
  hasOwnToken,
  oauthFetch,
  tokenRequest,
} from "./authorization.ts";
import { Connection } from "./connection.ts";
import { LoginRedirect } from "./login-redirect.ts";

/** A server may ask for more scopes once it has seen a token, but not for ever. */
const MAX_ATTEMPTS = 3;
const NO_LOGINS: LoginStore = { get: () => undefined, update: () => Promise.resolve(undefined) };

/** The person at the terminal. */
export interface LoginUser {
  /** Gets them to open this address. `paste` takes the address that their browser ends at, and says if it was right. */
  visit(url: URL, paste: (address: string) => boolean): void;
}

/** Stores a login that the server accepts, and returns how many tools it then lists. */
export async function logIn(
  server: McpServer,
  logins: LoginStore,
  user: LoginUser,
  signal: AbortSignal,
): Promise<number> {
  if (server.transport === "stdio") {
    throw new UsageError(`"${server.name}" is a program, not an address. Give it its credentials in "env".`);
  }
  if (hasOwnToken(server)) {
    throw new UsageError(`"${server.name}" has an Authorization header in ${server.source}. Remove that to log in.`);
  }
  try {
    return await orAbort(logInUntilAccepted(server, logins, user), signal);
  } catch (error) {
    if (error instanceof Stop) throw error;
    throw new Failure("login_failed", `Could not log in to "${server.name}": ${describeOAuthError(error)}`);
  }
}

async function logInUntilAccepted(server: McpServer, logins: LoginStore, user: LoginUser): Promise<number> {
  let { challenge } = await probe(server, NO_LOGINS);
  for (let attempt = 1;; attempt++) {
    const login = await authorize(server, challenge, logins.get(server), user);
    await logins.update(server, () => login);
    const after = await probe(server, logins);
    if (!after.challenge) return after.tools;
    const wantsMore = !server.oauth?.scopes && after.challenge.scopes.some((scope) => !login.scopes.includes(scope));
    if (!wantsMore || attempt === MAX_ATTEMPTS) throw new Error("It refuses the token that was issued for it.");
    challenge = { ...after.challenge, resourceMetadataUrl: challenge?.resourceMetadataUrl };
  }
}

/** Lists the server's tools, to learn whether and how it asks for a login. */
async function probe(server: McpServer, logins: LoginStore): Promise<{ tools: number; challenge?: Challenge }> {
  const authorization = new Authorization(server, logins);
  const connection = new Connection(server, { authorization });
  try {
    return { tools: (await connection.tools()).length };
  } catch (error) {
    if (!authorization.challenge) throw error;
    return { tools: 0, challenge: authorization.challenge };
  } finally {
    await connection.close();
  }
}

async function authorize(
  server: McpServer,
  challenge: Challenge | undefined,
  earlier: McpLogin | undefined,
  user: LoginUser,
): Promise<McpLogin> {
  const found = await discover(server, challenge);
  const { authorizationServerUrl: url, authorizationServerMetadata: metadata } = found;
  const scopes = scopesFor(server, found, challenge, earlier);
  const scope = scopes.join(" ") || undefined;
  await using redirect = new LoginRedirect(server.oauth?.callbackPort, metadata?.issuer);
  const client = await clientFor(server, found, redirect.url, scope);
  const issuer = { url, metadata, client, resource: found.resourceMetadata?.resource };
  const request = tokenRequest(issuer);
  const { authorizationUrl, codeVerifier } = await startAuthorization(url, {
    ...request,
    redirectUrl: redirect.url,
    state: redirect.state,
    scope,
  });
  user.visit(authorizationUrl, (address) => redirect.accept(address));
  const tokens = await exchangeAuthorization(url, {
    ...request,
    ...await redirect.answer,
    codeVerifier,
    redirectUri: redirect.url,
  });
  return { ...fromTokens(tokens), scopes, issuer };
}

async function discover(server: McpServer, challenge: Challenge | undefined): Promise<OAuthServerInfo> {
  const url = new URL(server.url!);
  const found = await discoverOAuthServerInfo(url, {
    ...challenge,
    fetchFn: oauthFetch,
    skipIssuerMetadataValidation: true,
  });
  const { resourceMetadata, authorizationServerMetadata: metadata } = found;
  // Some servers list their tools for anyone, and ask for a login only when one is called.
  if (!challenge && !resourceMetadata && !metadata) throw new Error("It asks for no login, and offers none.");
  const resource = resourceMetadata?.resource;
  if (resource && !checkResourceAllowed({ requestedResource: url, configuredResource: resource })) {
    throw new Error(`It asks for a token that is meant for another address, ${resource}.`);
  }
  // Under another's name, it could collect that one's codes. The SDK would also refuse a path, which older servers add.
  if (metadata && URL.parse(metadata.issuer)?.origin !== new URL(found.authorizationServerUrl).origin) {
    throw new Error(`Its authorization server, ${found.authorizationServerUrl}, claims to be ${metadata.issuer}.`);
  }
  const unsafe = [found.authorizationServerUrl, metadata?.authorization_endpoint, metadata?.token_endpoint]
    .find((address) => address && !["https:", url.protocol].includes(new URL(address).protocol));
  if (unsafe) throw new Error(`It sends the login to ${unsafe}, which is not https.`);
  return found;
}

function scopesFor(server: McpServer, found: OAuthServerInfo, challenge?: Challenge, earlier?: McpLogin): string[] {
  if (server.oauth?.scopes) return server.oauth.scopes;
  const asked = challenge?.scopes.length ? challenge.scopes : found.resourceMetadata?.scopes_supported;
  // The earlier scopes are kept only when adding to them, so that one which the server has dropped does not linger.
  const scopes = union(earlier?.missingScopes && union(earlier.scopes, earlier.missingScopes), asked);
  // Some servers give a refresh token only for this scope. Alone, it would replace their default scopes.
  const offline = found.authorizationServerMetadata?.scopes_supported?.filter((scope) => scope === "offline_access");
  return scopes.length ? union(scopes, offline) : [];
}

/** Returns the client that the user registered, or registers one for this login's redirect. */
async function clientFor(
  { oauth }: McpServer,
  { authorizationServerUrl, authorizationServerMetadata: metadata }: OAuthServerInfo,
  redirectUrl: string,
  scope: string | undefined,
): Promise<McpLogin["issuer"]["client"]> {
  if (oauth?.clientId) return { client_id: oauth.clientId, client_secret: oauth.clientSecret };
  const methods = metadata?.token_endpoint_auth_methods_supported ?? ["none"];
  const clientMetadata = {
    client_name: "helix",
    application_type: "native",
    redirect_uris: [redirectUrl],
    grant_types: ["authorization_code", "refresh_token"],
    response_types: ["code"],
    token_endpoint_auth_method: ["none", "client_secret_basic", "client_secret_post"].find((way) =>
      methods.includes(way)
    ),
  };
  return await registerClient(authorizationServerUrl, { metadata, clientMetadata, scope, fetchFn: oauthFetch })
    .catch((error) => {
      throw new Error(
        `helix could not register itself. Register it by hand, and set "oauth": { "clientId": … }. ${messageOf(error)}`,
      );
    });
}
