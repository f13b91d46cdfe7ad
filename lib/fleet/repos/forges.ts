// Connects a fleet to the forges that its repositories belong to.
import { Failure, UsageError } from "../../core/errors.ts";
import { withoutCredentials } from "../../core/secrets.ts";
import { hasStatus } from "../../forge/error.ts";
import type { Forge, PullRef, RepoPath } from "../../forge/forge.ts";
import { Forges, type ForgeSite } from "../../forge/forges.ts";
import type { Runtime } from "../../runtime/runtime.ts";

export interface ForgeRepo {
  site: ForgeSite;
  repo: RepoPath;
}

/** Every fleet of one process shares each forge's limits and pauses. */
const knownForges = new WeakMap<Runtime, Forges>();

/** It lasts for one command, or one pass of `sync --watch`, since a client remembers who may write where. */
export class ForgeAccess {
  /** Gets a sentence on why helix waits for a forge, and for how long. */
  onWait?: (message: string) => void;
  readonly #forges: Forges;
  readonly #clients = new Map<ForgeSite, Promise<Forge>>();

  constructor(private readonly runtime: Runtime, private readonly signal: AbortSignal) {
    const hide = (secret: string): void => runtime.hideFromNowOn(secret);
    this.#forges = knownForges.getOrInsertComputed(runtime, () => new Forges(runtime.config, runtime.host, hide));
  }

  get sites(): ForgeSite[] {
    return this.#forges.all();
  }

  /** The values of all the variables that may hold a forge's token. */
  get tokens(): string[] {
    return this.sites.flatMap(({ tokenEnvs }) => tokenEnvs.flatMap((name) => this.runtime.host.env[name] ?? []));
  }

  named(name: string): ForgeSite {
    return this.#forges.named(name);
  }

  locate(address: string | undefined): ForgeRepo | undefined {
    return address ? this.#forges.locate(address) : undefined;
  }

  /** Like `locate`, for a job that cannot do without a forge. */
  require(address: string | undefined): ForgeRepo {
    const found = this.locate(address);
    if (found) return found;
    const what = address ? `${withoutCredentials(address)} is on no forge that helix knows` : "It has no origin";
    throw new Failure("no_forge", `${what}, so it can have no pull request. See "forges" in config.json.`);
  }

  connect(site: ForgeSite): Promise<Forge> {
    const options = { signal: this.signal, onWait: (message: string) => this.onWait?.(message) };
    return this.#clients.getOrInsertComputed(site, () => site.connect(options));
  }

  /** Reads many pull requests at once, where their forges can, for the quick reads that follow. */
  async prefetch(pulls: (PullRef & { forge: string })[]): Promise<void> {
    for (const site of this.sites.filter(({ hasCredentials }) => hasCredentials)) {
      const own = pulls.filter(({ forge }) => forge === site.name);
      if (own.length) await (await this.connect(site)).prefetch(own);
    }
  }

  /** Throws if a token is missing or refused. A forge that is merely down fails only the steps that need it. */
  async requireTokens(sites: Iterable<ForgeSite>): Promise<void> {
    for (const site of new Set(sites)) {
      await (await this.connect(site)).account().catch((error) => {
        // A token that lacks a scope gets a 403.
        if (hasStatus(error, 401, 403)) throw new UsageError(error.message);
        if (!(error instanceof Failure)) throw error;
      });
    }
  }
}
