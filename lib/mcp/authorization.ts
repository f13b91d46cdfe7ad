// Sends a stored login's token with a server's requests, and refreshes it. It never begins a login, so no run waits for one.
import {
  type AuthorizationServerMetadata,
  extractWWWAuthenticateParams,
  type FetchLike,
  OAuthError,
  OAuthErrorCode,
  type OAuthTokens,
  refreshAuthorization,
} from "@modelcontextprotocol/client";
import type { LoginStore, McpLogin } from "../core/mcp-login.ts";
import { union } from "../core/narrow-rules.ts";
import type { McpServer } from "../core/project.ts";
import { patientFetch } from "../system/fetch.ts";
import { messageOf } from "../util/errors.ts";
import { oneLine } from "../util/text.ts";

const OAUTH_TIMEOUT_MS = 15_000;

/** What a server said when it asked for a login, or for a wider one. */
export interface Challenge {
  resourceMetadataUrl?: URL;
  scopes: string[];
}

export class Authorization {
  /** Set while the server's latest answer is a challenge. */
  challenge?: Challenge;
  #refreshFailure?: string;

  constructor(private readonly server: McpServer, private readonly logins: LoginStore) {}

  /** What the user can do about the latest challenge. */
  get advice(): string | undefined {
    if (!this.challenge) return undefined;
    if (hasOwnToken(this.server)) return 'check the Authorization in its "headers"';
    const why = this.#refreshFailure ? `its login could not be refreshed (${this.#refreshFailure}). ` : "";
    return `${why}Give it a token in "headers", or run: helix mcp login ${Bun.$.escape(this.server.name)}`;
  }

  fetch: FetchLike = async (url, init) => {
    const takesLogin = !hasOwnToken(this.server) && new URL(url).origin === new URL(this.server.url!).origin;
    const stored = takesLogin ? this.logins.get(this.server) : undefined;
    const hasExpired = stored?.expiresAt !== undefined && stored.expiresAt <= Date.now();
    let login = hasExpired ? await this.#refresh(stored) : stored;
    let response = await send(url, init, login);
    if (response.status === 401 && login && !hasExpired) {
      const refused = login.accessToken;
      login = await this.#refresh(login);
      if (login && login.accessToken !== refused) {
        await response.body?.cancel();
        response = await send(url, init, login);
      }
    }
    await this.#noteChallenge(response);
    return response;
  };

  /** Returns the newest login that can be had, which is the old one if the refresh fails. */
  async #refresh(old: McpLogin): Promise<McpLogin | undefined> {
    if (!old.refreshToken) return old;
    return await this.logins.update(this.server, async (stored) => {
      // Another request or process may have refreshed it while this one waited.
      if (!stored?.refreshToken || stored.accessToken !== old.accessToken) return stored;
      try {
        const refreshToken = stored.refreshToken;
        const tokens = await refreshAuthorization(stored.issuer.url, { ...tokenRequest(stored.issuer), refreshToken });
        this.#refreshFailure = undefined;
        return { ...stored, ...fromTokens(tokens) };
      } catch (error) {
        this.#refreshFailure = describeOAuthError(error);
        const isRevoked = error instanceof OAuthError && error.code === OAuthErrorCode.InvalidGrant;
        return isRevoked ? { ...stored, refreshToken: undefined } : stored;
      }
    });
  }

  async #noteChallenge(response: Response): Promise<void> {
    if (response.ok) this.challenge = undefined;
    const { resourceMetadataUrl, scope, error } = extractWWWAuthenticateParams(response);
    const needsMore = response.status === 403 && error === "insufficient_scope";
    if (response.status !== 401 && !needsMore) return;
    const scopes = scope?.split(" ").filter(Boolean) ?? [];
    this.challenge = { resourceMetadataUrl, scopes };
    if (!needsMore || !this.logins.get(this.server)) return;
    await this.logins.update(
      this.server,
      (login) => login && { ...login, missingScopes: union(login.missingScopes, scopes) },
    );
  }
}

export function hasOwnToken({ headers }: McpServer): boolean {
  return Object.keys(headers).some((name) => name.toLowerCase() === "authorization");
}

/** Reaches an authorization server. It gets none of the MCP server's own headers. */
export const oauthFetch: FetchLike = (url, init) =>
  fetch(url, { ...init, signal: AbortSignal.timeout(OAUTH_TIMEOUT_MS) });

/** Returns the options that every request for a token has. */
export function tokenRequest(
  { metadata, client, resource }: McpLogin["issuer"],
): Omit<Parameters<typeof refreshAuthorization>[1], "refreshToken"> {
  return {
    metadata: metadata as AuthorizationServerMetadata,
    clientInformation: client,
    resource,
    fetchFn: oauthFetch,
  };
}

export function fromTokens(tokens: OAuthTokens): Pick<McpLogin, "accessToken" | "refreshToken" | "expiresAt"> {
  const expiresAt = tokens.expires_in ? Date.now() + tokens.expires_in * 1000 : undefined;
  return { accessToken: tokens.access_token, refreshToken: tokens.refresh_token, expiresAt };
}

/** An OAuth error may have a code and no message. */
export function describeOAuthError(error: unknown): string {
  const parts = new Set([error instanceof OAuthError && error.code, messageOf(error)]);
  return oneLine([...parts].filter(Boolean).join(": "), 500);
}

function send(url: string | URL, init: RequestInit | undefined, login: McpLogin | undefined): Promise<Response> {
  const headers = new Headers(init?.headers);
  if (login) headers.set("authorization", `Bearer ${login.accessToken}`);
  return patientFetch(url, { ...init, headers });
}
