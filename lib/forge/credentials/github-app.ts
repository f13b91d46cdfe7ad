// The tokens of a GitHub App: one for each account that has installed it, which lasts an hour.
import { createAppAuth } from "@octokit/auth-app";
import * as z from "zod";
import { UsageError } from "../../core/errors.ts";
import { messageOf } from "../../util/errors.ts";
import { KeyedMutex, orAbort } from "../../util/waiting.ts";
import { ForgeError, ignoring } from "../error.ts";
import type { ConnectOptions } from "../forge.ts";
import { apiOf } from "../github/api.ts";
import { type Connection, Http, route } from "../http.ts";
import type { Credentials, TokenNeed } from "./credentials.ts";

/** A token is given up this long before its end, so that a clone which starts with it can finish. */
const MARGIN_MS = 10 * 60_000;

const installation = z.object({ id: z.number() });
const minted = z.object({ token: z.string(), expires_at: z.string() });

export interface AppSettings {
  id: number | string;
  /** An absolute path. */
  privateKeyFile: string;
}

export async function loadApp(
  { id, privateKeyFile }: AppSettings,
  site: Pick<Connection, "url" | "pace">,
  hide: (secret: string) => void,
): Promise<Credentials> {
  try {
    const privateKey = (await Bun.file(privateKeyFile).text()).replaceAll("\r", "").trim();
    hide(privateKey);
    const auth = createAppAuth({ appId: id, privateKey });
    const token = async (): Promise<string> => (await auth({ type: "app" })).token;
    await token();
    return new GitHubApp(id, { ...site, credentials: { source: `signed with ${privateKeyFile}`, token } }, hide);
  } catch (error) {
    throw new UsageError(`The private key of the GitHub App, ${privateKeyFile}, cannot be used: ${messageOf(error)}`);
  }
}

class GitHubApp implements Credentials {
  readonly source: string;
  readonly #turns = new KeyedMutex<string>();
  readonly #tokens = new Map<string, { token: string; goodUntil: number }>();

  /** `own` is how the App speaks as itself. */
  constructor(
    id: AppSettings["id"],
    private readonly own: Omit<Connection, keyof ConnectOptions>,
    private readonly hide: (secret: string) => void,
  ) {
    this.source = `of the App ${id}`;
  }

  async appLogin(options: ConnectOptions): Promise<string> {
    return `${(await this.#http(options).get("app", z.object({ slug: z.string() }))).slug}[bot]`;
  }

  token(need: TokenNeed): Promise<string> {
    const key = keyOf(need);
    const current = async (): Promise<string> => {
      const known = this.#tokens.get(key);
      if (known && Date.now() < known.goodUntil) return known.token;
      const path = route`app/installations/${(await this.#installation(need)).id}/access_tokens`;
      const { token, expires_at } = await this.#http(need).set("POST", path, {}, minted);
      this.hide(token);
      this.#tokens.set(key, { token, goodUntil: Date.parse(expires_at) - MARGIN_MS });
      return token;
    };
    return orAbort(this.#turns.run(key, current), need.signal);
  }

  async renew(refused: string, need: TokenNeed): Promise<boolean> {
    if (this.#tokens.get(keyOf(need))?.token === refused) this.#tokens.delete(keyOf(need));
    return await this.token(need) !== refused;
  }

  async #installation(need: TokenNeed): Promise<z.infer<typeof installation>> {
    const { owner = "" } = need;
    const find = (path: string) => this.#http(need).get(path, installation).catch(ignoring(404));
    const found = await find(route`orgs/${owner}/installation`) ?? await find(route`users/${owner}/installation`);
    if (!found) throw new ForgeError(`The GitHub App is not installed for ${owner}`, 400);
    return found;
  }

  #http({ signal, onWait }: ConnectOptions): Http {
    return new Http({ ...this.own, signal, onWait }, apiOf(this.own.url));
  }
}

function keyOf({ owner = "" }: TokenNeed): string {
  return owner.toLowerCase();
}
