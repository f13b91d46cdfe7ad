// An OAuth login to an MCP server. lib/mcp makes and uses logins, and lib/store keeps them.

/** A login belongs to one name at one address, so a server that is pointed elsewhere does not get it. */
export interface LoginKey {
  name: string;
  url?: string;
}

export interface McpLogin {
  accessToken: string;
  refreshToken?: string;
  /** In milliseconds since the epoch. */
  expiresAt?: number;
  /** The scopes that were asked for. */
  scopes: string[];
  /** Scopes that the server has missed since. The next login asks for these too. */
  missingScopes?: string[];
  /** Where and how to refresh it. This is fixed at login, so that the refresh token goes nowhere else. */
  issuer: {
    url: string;
    metadata?: object;
    resource?: string;
    client: { client_id: string; client_secret?: string };
  };
}

export interface LoginStore {
  get(key: LoginKey): McpLogin | undefined;
  /** Stores and returns what `change` makes of a login. No other process changes any login meanwhile. */
  update(
    key: LoginKey,
    change: (stored?: McpLogin) => McpLogin | undefined | Promise<McpLogin | undefined>,
  ): Promise<McpLogin | undefined>;
}
