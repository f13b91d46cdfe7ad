import { randomBytes, timingSafeEqual } from "node:crypto";
import { join } from "node:path";
import { UsageError } from "../core/errors.ts";
import type { Host } from "../core/host.ts";
import { createOnce, readDocument } from "../system/files.ts";
import { statOf } from "../system/paths.ts";

const LOOPBACK = ["localhost", "127.0.0.1", "[::1]"];
const SIGN_IN_MS = 10 * 60_000;

/** `HELIX_API_TOKEN`, else the stored token, which is made on first use. */
export function apiToken(host: Host): string {
  const path = join(host.home, "api-token");
  const given = host.env.HELIX_API_TOKEN?.trim();
  if (!given && !statOf(path)) createOnce(path, `${randomBytes(32).toString("base64url")}\n`);
  const token = given || readDocument(path).trim();
  if (!/^[!-~]+$/.test(token)) throw new UsageError(`${given ? "HELIX_API_TOKEN" : path} must hold one word of ASCII.`);
  return token;
}

/** Who may talk to the server. */
export class ApiAuth {
  /** Goes in the link that `serve` prints, and buys the token for a short while: links end up in logs. */
  readonly signInCode = randomBytes(18).toString("base64url");
  readonly #openedAt = Date.now();
  readonly #allowed: string[];
  readonly #own: string[];

  constructor(readonly token: string, listensOn: string, allowedHosts: string[]) {
    this.#allowed = allowedHosts.map(hostnameOf);
    this.#own = [...LOOPBACK, hostnameOf(listensOn), ...this.#allowed];
  }

  /** Why this request is from elsewhere, if it is. `Host` stops DNS rebinding, and `Origin` stops other pages. */
  whyForeign(host = "", origin?: string): string | undefined {
    if (!/^[\w.:[\]-]+$/.test(host) || !this.#own.includes(hostnameOf(host))) {
      return "The Host header names another server. Admit it with --allow-host NAME.";
    }
    if (origin === undefined) return undefined;
    const from = URL.parse(origin);
    return from && (from.host === host.toLowerCase() || this.#allowed.includes(from.hostname))
      ? undefined
      : "The Origin header names another site.";
  }

  admits(authorization: string | undefined): boolean {
    return bears(authorization, this.token);
  }

  admitsToSignIn(authorization: string | undefined): boolean {
    return Date.now() - this.#openedAt < SIGN_IN_MS && bears(authorization, this.signInCode);
  }
}

function hostnameOf(host: string): string {
  return (URL.parse(`http://${host}`) ?? URL.parse(`http://[${host}]`))?.hostname ?? host;
}

/** Hashed first, so that the time taken says nothing of the length either. */
function bears(authorization: string | undefined, secret: string): boolean {
  const digest = (text: string): Buffer => Buffer.from(Bun.SHA256.hash(text, "hex"));
  return timingSafeEqual(digest(/^Bearer +(\S+)$/i.exec(authorization ?? "")?.[1] ?? ""), digest(secret));
}
