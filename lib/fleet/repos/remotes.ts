// Paces, retries and authenticates the clones, fetches and pushes of one fleet.
import { Failure } from "../../core/errors.ts";
import { withTimeout } from "../../core/timeout.ts";
import { ForgeError } from "../../forge/error.ts";
import type { ForgeSite } from "../../forge/forges.ts";
import { isLocalAddress } from "../../git/clone.ts";
import type { ConfigEntry, Git } from "../../git/git.ts";
import { type Backpressure, Gate } from "../../util/gate.ts";
import { sleep } from "../../util/waiting.ts";

/** Git hosts drop connections when many arrive at once. */
const AT_ONCE = 8;
const RETRY_DELAYS_MS = [1000, 3000];
const RATE_LIMIT_PAUSE_MS = 10_000;

// Git has one exit code for every failure, so only its words can tell them apart.
const REFUSED = /authentication|could not read (username|password)|denied|not found|error: 40[13]|credentials/i;
/** Git's messages quote addresses, paths and branches, which can be named anything. */
const NAMES = /'[^'\n]*'|\S*\/\S*/g;
const LASTING = /rejected\]|couldn't find remote ref|not our ref/i;

type Work<T> = (git: Git) => Promise<T>;

export class Remotes {
  readonly #gates = new Map<string, Gate>();
  /** The hosts at which git's own credentials did not serve, and a token did. */
  readonly #needToken = new Set<string>();
  readonly #sites: ForgeSite[];

  /** `sites` are the forges whose tokens git may use. `timeoutMs` bounds each try of a clone or a fetch. */
  constructor(sites: ForgeSite[], private readonly timeoutMs?: number) {
    this.#sites = sites.filter((site) => site.hasCredentials);
  }

  /** Clones or fetches. A failure is reported as `unreachable`. */
  read<T>(address: string, git: Git, work: Work<T>): Promise<T> {
    const timed: Work<T> = (git) => withTimeout(git.signal, this.timeoutMs, (signal) => work(git.withSignal(signal)));
    return this.transfer(address, git, timed).catch((error) => {
      throw error instanceof Failure ? new Failure("unreachable", error.message) : error;
    });
  }

  async transfer<T>(address: string, git: Git, work: Work<T>): Promise<T> {
    const gate = this.#gates.getOrInsertComputed(hostOf(address), () => new Gate(AT_ONCE, backpressureOf));
    const once = (): Promise<T> => gate.run(git.signal, () => this.authenticated(address, git, work));
    for (const delayMs of isLocalAddress(address) ? [] : RETRY_DELAYS_MS) {
      try {
        return await once();
      } catch (error) {
        if (!(error instanceof Failure) || isRefusal(error) || LASTING.test(error.message)) throw error;
      }
      await sleep(delayMs * (0.5 + Math.random()), git.signal);
    }
    return once();
  }

  /** Runs `work` with git's own credentials and, if those are refused, with the forges' tokens. */
  async authenticated<T>(address: string, git: Git, work: Work<T>): Promise<T> {
    if (!this.#sites.length) return work(git);
    const host = hostOf(address);
    const tokenFirst = this.#needToken.has(host);
    try {
      return await (tokenFirst ? this.#withTokens(address, git, work) : work(git));
    } catch (error) {
      if (!isRefusal(error)) throw error;
      if (tokenFirst) return work(git).catch(() => Promise.reject(error));
      const result = await this.#withTokens(address, git, work);
      this.#needToken.add(host);
      return result;
    }
  }

  /** A token that must be fetched is fetched only for the address's own forge, and once more if it is refused. */
  async #withTokens<T>(address: string, git: Git, work: Work<T>): Promise<T> {
    const fixed = this.#sites.flatMap((site) => site.token ? { site, token: site.token } : []);
    const site = this.#sites.find((site) => !site.token && site.repoAt(address));
    if (!site) return work(giveTokens(git, fixed));
    const credentials = await site.credentials();
    const need = { signal: git.signal, owner: site.repoAt(address)?.split("/")[0] };
    const attempt = async (token: string): Promise<T> => {
      const result = await work(giveTokens(git, [...fixed, { site, token }]));
      credentials.accept?.(token);
      return result;
    };
    const token = await credentials.token(need);
    return attempt(token).catch(async (error) => {
      if (!isRefusal(error) || !await credentials.renew?.(token, need)) throw error;
      return attempt(await credentials.token(need));
    });
  }
}

/**
 * Gives git each token through a variable, for its forge's addresses alone. The user's own helpers are switched off
 * for those addresses, since git would otherwise hand them the token to store.
 */
function giveTokens(git: Git, tokens: { site: ForgeSite; token: string }[]): Git {
  const config = tokens.flatMap(({ site: { url, gitUser } }, at): ConfigEntry[] => {
    const answer = `printf 'username=%s\\npassword=%s\\n' ${gitUser} "$HELIX_FORGE_TOKEN_${at}"`;
    return [
      [`http.${url}/.extraheader`, ""],
      [`credential.${url}.helper`, ""],
      [`credential.${url}.helper`, `!f() { test "$1" != get || ${answer}; }; f`],
    ];
  });
  const env = Object.fromEntries(tokens.map(({ token }, at) => [`HELIX_FORGE_TOKEN_${at}`, token]));
  return git.withEnv(env).withConfig(config);
}

function isRefusal(error: unknown): boolean {
  if (error instanceof ForgeError) return !error.isTransient;
  return error instanceof Failure && REFUSED.test(error.message.replace(NAMES, ""));
}

function hostOf(address: string): string {
  return isLocalAddress(address) ? "" : URL.parse(address)?.host || address.replace(/^.*@|:.*/g, "");
}

function backpressureOf(error: unknown): Backpressure | undefined {
  const isLimited = error instanceof Failure && /error: 429|rate limit/i.test(error.message);
  return isLimited ? { rateLimited: true, pauseMs: RATE_LIMIT_PAUSE_MS } : undefined;
}
