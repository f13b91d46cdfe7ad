// Where a forge's token comes from: a variable, a command or a GitHub App.
import { UsageError } from "../../core/errors.ts";
import type { ConnectOptions } from "../forge.ts";

export interface TokenNeed extends ConnectOptions {
  /** The account whose repositories the token is for. An App has another token for each. */
  owner?: string;
}

export interface Credentials {
  /** Follows "the token" in a message. */
  readonly source: string;
  token(need: TokenNeed): Promise<string>;
  /** Is told that the forge refused a token. Returns whether there is now another to try. */
  renew?(refused: string, need: TokenNeed): Promise<boolean>;
  /** Is told that the forge took a token. */
  accept?(token: string): void;
  /** Only an App has this. It is no user, and has a token for each account that has installed it. */
  appLogin?(options: ConnectOptions): Promise<string>;
}

export function fixedToken(token: string, variable: string): Credentials {
  if (!isToken(token)) throw new UsageError(`${variable} holds a space or a character that no token has.`);
  return { source: `in ${variable}`, token: () => Promise.resolve(token) };
}

export function isToken(text: string): boolean {
  return /^[!-~]+$/.test(text);
}
