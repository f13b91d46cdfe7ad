import { randomBytes, timingSafeEqual } from "node:crypto";
import { join } from "node:path";
import { UsageError } from "../core/errors.ts";
import type { Host } from "../core/host.ts";
import { createOnce, readDocument } from "../system/files.ts";
import { statOf } from "../system/paths.ts";

const LOOPBACK = ["localhost", "127.0.0.1", "[::1]"];
const SIGN_IN_MS = 10 * 60_000;

/** Returns `HELIX_API_TOKEN`, or else the stored token, which is made on first use. */
export function apiToken(host: Host): string {
  const path = join(host.home, "api-token");
  const given = host.env.HELIX_API_TOKEN?.trim();
  if (!given && !statOf(path)) createOnce(path, `${randomBytes(32).toString("base64url")}\n`);
  const token = given || readDocument(path).trim();
  if (!/^[!-~]+$/.test(token)) throw new UsageError(`${given ? "HELIX_API_TOKEN" : path} must hold one word of ASCII.`);
  return token;
}

/** Decides which requests the server answers. */
export class ApiAuth {
  /** The link that `serve` prints holds this and not the token, since links end up in logs. It soon expires. */
  readonly signInCode = randomBytes(18).toString("base64url");
  readonly #openedAt = Date.now();
  readonly #allowed: string[];
  readonly #own: string[];

  constructor(readonly token: string, listensOn: string, allowedHosts: string[]) {
    this.#allowed = allowedHosts.map(hostnameOf);
    this.#own = [...LOOPBACK, hostnameOf(listensOn), ...this.#allowed];
  }

  /** Says why a request comes from another site, if it does. `Host` stops DNS rebinding, and `Origin` other pages. */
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

  acceptsToken(authorization: string | undefined): boolean {
    return hasBearer(authorization, this.token);
  }

  acceptsSignInCode(authorization: string | undefined): boolean {
    return Date.now() - this.#openedAt < SIGN_IN_MS && hasBearer(authorization, this.signInCode);
  }
}

function hostnameOf(host: string): string {
  return (URL.parse(`http://${host}`) ?? URL.parse(`http://[${host}]`))?.hostname ?? host;
}

/** Compares in constant time. Both sides are hashed first, so that the time does not reveal the length. */
function hasBearer(authorization: string | undefined, secret: string): boolean {
  const digest = (text: string): Buffer => Buffer.from(Bun.SHA256.hash(text, "hex"));
  return timingSafeEqual(digest(/^Bearer +(\S+)$/i.exec(authorization ?? "")?.[1] ?? ""), digest(secret));
}
