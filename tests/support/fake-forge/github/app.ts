// A GitHub App on the fake GitHub: its key, its installations, and their tokens, which last an hour.
import { generateKeyPairSync, verify } from "node:crypto";
import { refuse } from "../server.ts";
import { notFound, time } from "./answers.ts";

export const APP_LOGIN = "robot[bot]";
const APP_ID = 7;
const HOUR_MS = 3_600_000;
let keys;

export class FakeApp {
  /** Each is `{ owner, selection }`. Its id is its place here, from 1. */
  installations = [];
  /** Each token's `{ owner, selection, expiresAt }`. */
  tokens = new Map();

  constructor(forge) {
    this.forge = forge;
  }

  /** Installs it for an organisation, and makes that organisation's `config` use it. */
  install(org, selection = "all") {
    keys ??= generateKeyPairSync("rsa", { modulusLength: 2048 });
    this.installations.push({ owner: org.name, selection });
    // GitHub hands out keys as PKCS #1.
    org.world.write({ "app.pem": keys.privateKey.export({ type: "pkcs1", format: "pem" }) }, "keys");
    const { api, url } = org.config.forges.lab;
    org.config.forges.lab = { api, url, app: { id: APP_ID, privateKeyFile: org.world.path("keys/app.pem") } };
  }

  installationOf(token) {
    const found = this.tokens.get(token);
    return found?.expiresAt > this.forge.now() ? found : undefined;
  }

  /** A signed token may be for ten minutes at most. */
  isSigned(token = "") {
    const [header, payload, signature] = token.split(".");
    if (!keys || !signature) return false;
    const { iss, iat, exp } = JSON.parse(Buffer.from(payload, "base64url"));
    const now = Date.now() / 1000;
    return String(iss) === String(APP_ID) && iat <= now && exp > now && exp <= now + 600 &&
      verify("sha256", Buffer.from(`${header}.${payload}`), keys.publicKey, Buffer.from(signature, "base64url"));
  }

  routes = {
    "GET app": this.#asApp(() => ({ slug: "robot" })),
    "GET orgs/:owner/installation": this.#asApp(({ owner }) => ({
      id: this.installations.findIndex((it) => it.owner === owner) + 1 || notFound(),
    })),
    "GET users/:owner/installation": this.#asApp(notFound),
    "POST app/installations/:id/access_tokens": this.#asApp(({ id }) => {
      const [token, expiresAt] = [`ghs_${crypto.randomUUID()}`, this.forge.now() + HOUR_MS];
      this.tokens.set(token, { ...this.installations[id - 1] ?? notFound(), expiresAt });
      return { token, expires_at: time(expiresAt) };
    }),
  };

  #asApp(handle) {
    return (call) => this.isSigned(call.token) ? handle(call) : refuse(401, "A JSON web token could not be decoded");
  }
}
