// The services that one process shares among all its runs.
import type { Config } from "../config/config.ts";
import { secretsOf } from "../core/credentials.ts";
import { UsageError } from "../core/errors.ts";
import type { Env, Host } from "../core/host.ts";
import { type InheritedLimits, type Policy, resolvePolicy } from "../core/policy.ts";
import type { JobSettings, Place } from "../core/protocol/spec.ts";
import { type Preset, presetOf, SANDBOX_MODES } from "../core/sandbox-modes.ts";
import { Secrets } from "../core/secrets.ts";
import type { RunSettings } from "../core/settings.ts";
import { PLAIN_COMMAND, type Starter } from "../core/starter.ts";
import { findCredentials, neverPrompt, type UserVariables } from "../core/variables.ts";
import { Git } from "../git/git.ts";
import { McpPool } from "../mcp/pool.ts";
import { Models } from "../models/models.ts";
import { keyVariables } from "../models/providers.ts";
import { McpLogins } from "../store/mcp-logins.ts";
import { realPaths, resolveTyped } from "../system/paths.ts";
import { unknownAmong } from "../util/suggest.ts";

/** These would point a command's git at the repository that helix was started from. */
const GIT_LOCATION_VARIABLES = ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY"];

const GIT_STALL_LIMITS = { GIT_HTTP_LOW_SPEED_LIMIT: "1", GIT_HTTP_LOW_SPEED_TIME: "120" };

/** Holds what all the runs of one process share: the configuration, models, secrets and MCP servers. */
export class Runtime {
  readonly models: Models;
  readonly secrets: Secrets;
  readonly mcpLogins: McpLogins;
  /** helix's own secrets, which no flag gives to a command. `secrets` has these and every other known credential. */
  readonly #hiddenFromCommands = new Secrets();
  readonly #late: string[];
  readonly #variables = new Map<string, UserVariables>();
  /** Links are followed only once, before an agent can change where they lead. */
  #readable?: string[];
  #mcp?: Promise<McpPool>;

  /** `given` are the secrets that came from elsewhere than the environment and the configuration. */
  constructor(
    readonly host: Host,
    readonly config: Config,
    private readonly given: string[] = [],
    readonly starter: Starter = PLAIN_COMMAND,
    private readonly parent?: Runtime,
  ) {
    this.models = parent?.models ?? new Models(config, host.env);
    this.secrets = parent?.secrets ?? new Secrets();
    this.#late = parent ? parent.#late : [];
    const headers = Object.values(config.providers ?? {}).flatMap((provider) => secretsAmong(provider.headers ?? {}));
    for (const secret of [...given, ...headers]) this.#hide(secret);
    this.mcpLogins = parent?.mcpLogins ?? new McpLogins(host, (secret) => this.secrets.add(secret));
    this.#variablesFor(undefined);
  }

  /** Returns a runtime that shares all with this one, but whose commands do not get these values either. */
  withSecrets(secrets: string[]): Runtime {
    return new Runtime(this.host, this.config, [...this.given, ...secrets], this.starter, this);
  }

  /** Hides one of helix's own secrets that it has got only now, also in the runtimes that share this one's. */
  hideFromNowOn(secret: string): void {
    this.secrets.add(secret);
    this.#late.push(secret);
  }

  /** Takes note of the credentials among some headers or variables. */
  learnSecrets(values: Record<string, string>): void {
    for (const secret of secretsAmong(values)) this.secrets.add(secret);
  }

  /** Returns the user's environment without helix's secrets, under any name. It is for the user's own programs. */
  get userEnv(): Env {
    return this.#variablesFor(undefined).all;
  }

  /** Fills in the sandbox's mode, if no flag gave it, from the environment or the configuration. */
  withMode<Settings extends RunSettings>(settings: Settings): Settings {
    const named = this.host.env.HELIX_SANDBOX?.trim();
    const mode = SANDBOX_MODES.find((mode) => mode === named);
    if (named && !mode) throw new UsageError(`HELIX_SANDBOX: ${unknownAmong("mode", named, [...SANDBOX_MODES])}`);
    return { ...settings, sandbox: settings.sandbox ?? mode ?? this.config.sandbox?.mode };
  }

  presetFor(settings: RunSettings): Preset {
    return presetOf(this.withMode(settings).sandbox);
  }

  policyFor(place: Place, settings: JobSettings, inherited?: Partial<InheritedLimits>): Policy {
    const { sandbox = {}, permissions } = this.config;
    const { userHome } = this.host;
    return resolvePolicy(place, this.withMode(settings), {
      user: this.#variablesFor(settings.model),
      secrets: this.secrets,
      readable: this.#readable ??= realPaths(
        sandbox.readable?.map((path) => resolveTyped(path, userHome, userHome)) ?? [],
      ),
      env: sandbox.env,
      caches: sandbox.writable,
      deny: permissions?.deny,
    }, inherited);
  }

  /**
   * Returns git with the user's credentials, outside any sandbox. Never use it in a directory that an agent wrote to.
   */
  git(cwd: string, signal: AbortSignal): Git {
    return new Git(this.host, { cwd, env: { ...GIT_STALL_LIMITS, ...this.userEnv } }, signal);
  }

  /** Returns the pool of MCP servers. It is loaded on first use, since the MCP SDK is slow to load. */
  mcp(): Promise<McpPool> {
    return this.#mcp ??= this.parent?.mcp() ??
      import("../mcp/pool.ts").then(({ McpPool }) => new McpPool(this.host, this.mcpLogins));
  }

  /** The first call for a provider also marks its credentials as secrets. */
  #variablesFor(model: string | undefined): UserVariables {
    const hidden = [...keyVariables(this.config, model), "HELIX_API_TOKEN", "HELIX_QUEUE"];
    return this.#variables.getOrInsertComputed(`${hidden} ${this.#late.length}`, () => {
      const { env } = this.host;
      for (const secret of this.#late) this.#hide(secret);
      for (const name of hidden) this.#hide(env[name]);
      const kept = Object.entries(env).filter(([name, value]) =>
        !hidden.includes(name) && !GIT_LOCATION_VARIABLES.includes(name) &&
        !this.#hiddenFromCommands.occurIn(value ?? "")
      );
      const tokens = Object.values(this.config.forges ?? {}).flatMap(({ tokenEnv }) => tokenEnv ?? []);
      return findCredentials({ ...Object.fromEntries(kept), ...neverPrompt(env) }, tokens, this.secrets);
    });
  }

  #hide(secret: string | undefined): void {
    this.#hiddenFromCommands.add(secret);
    this.secrets.add(secret);
  }
}

function secretsAmong(values: Record<string, string>): string[] {
  return Object.entries(values).flatMap(([name, value]) => secretsOf(name, value));
}
