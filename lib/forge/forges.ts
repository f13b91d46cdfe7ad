// The forges that helix knows, and which of them a git address belongs to. A client is loaded only on `connect`.
import type { Config, ForgeConfig } from "../config/config.ts";
import { UsageError } from "../core/errors.ts";
import type { Env } from "../core/host.ts";
import { attempt } from "../util/errors.ts";
import { unknownAmong } from "../util/suggest.ts";
import type { ConnectOptions, Forge, RepoPath } from "./forge.ts";
import type { Connection } from "./http.ts";
import { Pace, type Quota } from "./pace.ts";

const MINUTE = 60_000;
const ANY = /./;

interface Kind {
  gitUser: string;
  /** The limits that the hosted service publishes. */
  quotas: Quota[];
  load(): Promise<new (connection: Connection) => Forge>;
}

const KINDS: Record<ForgeConfig["api"], Kind> = {
  github: {
    gitUser: "x-access-token",
    quotas: [
      { limit: 80, perMs: MINUTE, unit: "creations", counts: /^POST repos\/|^PUT / },
      { limit: 500, perMs: 60 * MINUTE, unit: "creations", counts: /^POST repos\/|^PUT / },
      { limit: 900, perMs: MINUTE, unit: "requests", counts: ANY },
    ],
    load: async () => (await import("./github.ts")).GitHub,
  },
  gitlab: {
    gitUser: "oauth2",
    quotas: [
      { limit: 60, perMs: MINUTE, unit: "comments", counts: /^POST .*\/notes$/ },
      { limit: 2000, perMs: MINUTE, unit: "requests", counts: ANY },
    ],
    load: async () => (await import("./gitlab.ts")).GitLab,
  },
  gitea: { gitUser: "oauth2", quotas: [], load: async () => (await import("./gitea/client.ts")).Gitea },
};

const URL_ADDRESS = /^(?<scheme>https?|ssh|git\+ssh):\/\/(?<authority>[^/]+)(?<rest>.*)$/i;
const SCP_ADDRESS = /^(?<authority>(?:[^@/]+@)?(?:\[[^\]]+\]|[^:/]+)):(?<rest>.+)$/;
/** The hosts at which the hosted services take SSH on port 443. */
const SSH_ALIASES = new Map([["ssh.github.com", "github.com"], ["altssh.gitlab.com", "gitlab.com"]]);

export class ForgeSite {
  /** Its web address, without a final slash. */
  readonly url: string;
  /** The value of the first of `tokenEnvs` that is set. */
  readonly token?: string;
  /** The user name that goes with the token in git's Basic authentication. */
  readonly gitUser: string;
  /** Whether it is known without config.json. */
  readonly isBuiltIn: boolean;
  readonly #tokenEnv?: string;
  readonly #pace: Pace;

  constructor(
    readonly name: string,
    readonly api: ForgeConfig["api"],
    url: string,
    readonly tokenEnvs: string[],
    env: Env,
    /** For a built-in forge, those of config.json. */
    configured?: ForgeSite[],
  ) {
    const { origin, host, pathname } = new URL(url);
    // People often give the address of the API.
    this.url = origin + pathname.replace(/(\/api\/v\d)?\/*$/, "");
    this.isBuiltIn = configured !== undefined;
    // GITLAB_TOKEN often holds the token of a company's own GitLab, which gitlab.com must not get.
    const foreign = configured?.filter((site) => site.url !== this.url).map((site) => site.token) ?? [];
    this.#tokenEnv = tokenEnvs.find((name) => env[name]?.trim() && !foreign.includes(env[name].trim()));
    this.token = this.#tokenEnv && env[this.#tokenEnv]?.trim();
    this.gitUser = KINDS[api].gitUser;
    this.#pace = new Pace(host, KINDS[api].quotas);
  }

  get hasCredentials(): boolean {
    return this.token !== undefined;
  }

  cloneUrl(repo: RepoPath): string {
    return `${this.url}/${repo}.git`;
  }

  /** Makes a client, and sends no request. All clients of one site share its limits and pauses. */
  async connect(options: ConnectOptions): Promise<Forge> {
    const [token, tokenEnv] = [this.token, this.#tokenEnv];
    if (!token || !tokenEnv) {
      const variables = this.tokenEnvs.join(" or ");
      throw new UsageError(`The forge "${this.name}" (${this.url}) needs a token of its own. Set ${variables}.`);
    }
    if (/[^!-~]/.test(token)) throw new UsageError(`${tokenEnv} holds a space or a character that no token has.`);
    const Client = await KINDS[this.api].load();
    return new Client({ ...options, url: this.url, token, tokenEnv, pace: this.#pace });
  }
}

export class Forges {
  readonly #sites: ForgeSite[];

  constructor(config: Config, env: Env) {
    const configured = Object.entries(config.forges ?? {})
      .map(([name, { api, url, tokenEnv }]) => new ForgeSite(name, api, url, [tokenEnv], env));
    const builtIn = [
      new ForgeSite("github", "github", "https://github.com", ["GH_TOKEN", "GITHUB_TOKEN"], env, configured),
      new ForgeSite("gitlab", "gitlab", "https://gitlab.com", ["GITLAB_TOKEN"], env, configured),
    ];
    this.#sites = [...configured, ...builtIn.filter(({ name }) => !config.forges?.[name])];
  }

  /** Lists those of config.json, and then the built-in ones whose names it has not taken. */
  all(): ForgeSite[] {
    return [...this.#sites];
  }

  named(name: string): ForgeSite {
    const site = this.#sites.find((site) => site.name === name);
    if (!site) throw new UsageError(unknownAmong("forge", name, this.#sites.map((site) => site.name)));
    return site;
  }

  /** Finds the forge and repository of a git address, over HTTP or SSH. The last part of `repo` may be a glob. */
  locate(address: string): { site: ForgeSite; repo: RepoPath } | undefined {
    const remote = parseRemote(address.trim());
    if (!remote) return undefined;
    const matches = this.#sites.flatMap((site) => {
      const { host, hostname, pathname } = new URL(site.url);
      // SSH has a port of its own, and usually leaves out the path that the forge is served under.
      if (remote.host !== (remote.isSsh ? hostname : host)) return [];
      const prefix = pathname.replace(/\/?$/, "/");
      const hasPrefix = remote.path.startsWith(prefix);
      const candidates = [...hasPrefix ? [prefix] : [], ...remote.isSsh ? ["/"] : []];
      const start = candidates.find((start) => isRepoPath(remote.path.slice(start.length), site));
      return start ? { site, repo: remote.path.slice(start.length) } : [];
    });
    // The forge with the longest prefix leaves the shortest path.
    return matches.sort((a, b) => a.repo.length - b.repo.length)[0];
  }
}

/** Splits an address by hand, since a URL parser would take the `?` of a glob for a query. */
function parseRemote(address: string): { isSsh: boolean; host: string; path: string } | undefined {
  const match = (address.includes("://") ? URL_ADDRESS : SCP_ADDRESS).exec(address);
  const { scheme = "ssh", authority, rest = "" } = match?.groups ?? {};
  const isSsh = !/^http/i.test(scheme);
  const url = authority ? URL.parse(`${isSsh ? "https" : scheme}://${authority}`) : null;
  if (!url) return undefined;
  const path = (attempt(() => decodeURI(rest)) ?? rest).split("/").filter(Boolean).join("/").replace(/\.git$/, "");
  return { isSsh, host: isSsh ? SSH_ALIASES.get(url.hostname) ?? url.hostname : url.host, path: `/${path}` };
}

/** Only GitLab has groups within groups. */
function isRepoPath(path: string, { api }: ForgeSite): boolean {
  const parts = path.split("/");
  return (api === "gitlab" ? parts.length >= 2 : parts.length === 2) &&
    !parts.some((part) => /^(\.{0,2}|-)$/.test(part));
}
