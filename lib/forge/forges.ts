// The forges that helix knows, and which of them a git address belongs to. A client is loaded only on `connect`.
import type { Config, ForgeConfig } from "../config/config.ts";
import { UsageError } from "../core/errors.ts";
import type { Host } from "../core/host.ts";
import { resolveTyped } from "../system/paths.ts";
import { unknownAmong } from "../util/suggest.ts";
import { repoPathIn } from "./address.ts";
import { type Credentials, fixedToken } from "./credentials/credentials.ts";
import type { ConnectOptions, Forge, RepoPath } from "./forge.ts";
import { isHosted } from "./github/api.ts";
import type { Connection } from "./http.ts";
import { Pace, type Quota } from "./pace.ts";

const MINUTE = 60_000;
const ANY = /./;
const GITHUB_WRITES = /^(POST|PATCH|PUT|DELETE) (repos\/|mutation )/;
/** All but edits and the deletion of a branch, since GitHub does not say which requests it counts as creating. */
const GITHUB_CREATIONS = /^(POST repos\/|PUT |POST mutation (?!DeleteBranch))/;

/** The limits that github.com publishes. */
export const GITHUB_QUOTAS: Quota[] = [
  { limit: 1, perMs: 1000, unit: "writes", counts: GITHUB_WRITES, isSerial: true },
  { limit: 500, perMs: 60 * MINUTE, unit: "creations", counts: GITHUB_CREATIONS },
  { limit: 900, perMs: MINUTE, unit: "requests", counts: ANY },
];
const GITLAB_QUOTAS: Quota[] = [
  { limit: 60, perMs: MINUTE, unit: "comments", counts: /^POST .*\/notes$/ },
  { limit: 2000, perMs: MINUTE, unit: "requests", counts: ANY },
];

interface Kind {
  gitUser: string;
  /** A company's own server has the limits that its administrator sets, and tells of them when it refuses. */
  quotas(url: string): Quota[];
  load(): Promise<new (connection: Connection) => Forge>;
}

const KINDS: Record<ForgeConfig["api"], Kind> = {
  github: {
    gitUser: "x-access-token",
    quotas: (url) => isHosted(url) ? GITHUB_QUOTAS : [],
    load: async () => (await import("./github/client.ts")).GitHub,
  },
  gitlab: {
    gitUser: "oauth2",
    quotas: (url) => url === "https://gitlab.com" ? GITLAB_QUOTAS : [],
    load: async () => (await import("./gitlab/client.ts")).GitLab,
  },
  gitea: { gitUser: "oauth2", quotas: () => [], load: async () => (await import("./gitea/client.ts")).Gitea },
};

/** Is given each token that is got while helix runs, and an App's key. */
type Hide = (secret: string) => void;

interface SiteSettings extends Omit<ForgeConfig, "tokenEnv"> {
  tokenEnvs: string[];
  /** For a built-in forge, those of config.json. */
  configured?: ForgeSite[];
}

export class ForgeSite {
  readonly api: ForgeConfig["api"];
  /** Its web address, without a final slash. */
  readonly url: string;
  readonly tokenEnvs: string[];
  /** The value of the first of `tokenEnvs` that is set. */
  readonly token?: string;
  /** Whether it has a token, or a way to get one. */
  readonly hasCredentials: boolean;
  /** The user name that goes with the token in git's Basic authentication. */
  readonly gitUser: string;
  /** Whether it is known without config.json. */
  readonly isBuiltIn: boolean;
  readonly #tokenEnv?: string;
  readonly #pace: Pace;
  #credentials?: Promise<Credentials>;

  constructor(
    readonly name: string,
    private readonly settings: SiteSettings,
    private readonly host: Host,
    private readonly hide: Hide,
  ) {
    const { api, url, tokenEnvs, tokenCommand, app, configured } = settings;
    const { env } = host;
    const address = new URL(url);
    this.api = api;
    // People often give the address of the API.
    this.url = address.origin + address.pathname.replace(/(\/api\/v\d)?\/*$/, "");
    this.isBuiltIn = configured !== undefined;
    this.tokenEnvs = tokenEnvs;
    // GITLAB_TOKEN often holds the token of a company's own GitLab, which gitlab.com must not get.
    const foreign = configured?.filter((site) => site.url !== this.url).map((site) => site.token) ?? [];
    this.#tokenEnv = tokenEnvs.find((name) => env[name]?.trim() && !foreign.includes(env[name].trim()));
    this.token = this.#tokenEnv && env[this.#tokenEnv]?.trim();
    this.hasCredentials = Boolean(this.token ?? tokenCommand ?? app);
    this.gitUser = KINDS[api].gitUser;
    this.#pace = new Pace(address.host, KINDS[api].quotas(this.url));
  }

  cloneUrl(repo: RepoPath): string {
    return `${this.url}/${repo}.git`;
  }

  /** Returns the repository of a git address, if that is on this forge. */
  repoAt(address: string): RepoPath | undefined {
    return repoPathIn(address, this.url, this.api === "gitlab");
  }

  /** Makes a client, and sends no request. All clients of one site share its limits, pauses and tokens. */
  async connect(options: ConnectOptions): Promise<Forge> {
    const credentials = await this.credentials();
    const Client = await KINDS[this.api].load();
    return new Client({ ...options, url: this.url, credentials, pace: this.#pace });
  }

  credentials(): Promise<Credentials> {
    return this.#credentials ??= this.#loadCredentials().catch((error) => {
      this.#credentials = undefined;
      throw error;
    });
  }

  async #loadCredentials(): Promise<Credentials> {
    const { host, hide, url, settings: { tokenCommand, app } } = this;
    if (tokenCommand) return new (await import("./credentials/command.ts")).TokenCommand(tokenCommand, host, hide);
    if (app) {
      const { loadApp } = await import("./credentials/github-app.ts");
      const privateKeyFile = resolveTyped(app.privateKeyFile, host.home, host.userHome);
      return await loadApp({ id: app.id, privateKeyFile }, { url, pace: this.#pace }, hide);
    }
    if (this.token && this.#tokenEnv) return fixedToken(this.token, this.#tokenEnv);
    const variables = this.tokenEnvs.join(" or ");
    throw new UsageError(`The forge "${this.name}" (${url}) needs a token of its own. Set ${variables}.`);
  }
}

export class Forges {
  readonly #sites: ForgeSite[];

  constructor(config: Config, host: Host, hide: Hide = () => {}) {
    const site = (name: string, settings: SiteSettings): ForgeSite => new ForgeSite(name, settings, host, hide);
    const configured = Object.entries(config.forges ?? {})
      .map(([name, { tokenEnv, ...rest }]) => site(name, { ...rest, tokenEnvs: tokenEnv ? [tokenEnv] : [] }));
    const builtIn = [
      site("github", { api: "github", url: "https://github.com", tokenEnvs: ["GH_TOKEN", "GITHUB_TOKEN"], configured }),
      site("gitlab", { api: "gitlab", url: "https://gitlab.com", tokenEnvs: ["GITLAB_TOKEN"], configured }),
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
    const matches = this.#sites.flatMap((site) => {
      const repo = site.repoAt(address);
      return repo ? { site, repo } : [];
    });
    // The forge with the longest prefix leaves the shortest path.
    return matches.sort((a, b) => a.repo.length - b.repo.length)[0];
  }
}
