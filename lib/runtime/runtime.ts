// The services that one process shares among all its runs.
import type { Config } from "../config/config.ts";
import type { Env, Host } from "../core/host.ts";
import { type InheritedLimits, NEVER_PROMPT, type Policy, resolvePolicy } from "../core/policy.ts";
import type { JobSettings, Place } from "../core/protocol/spec.ts";
import { Secrets } from "../core/secrets.ts";
import { PLAIN_COMMAND, type Starter } from "../core/starter.ts";
import { Git } from "../git/git.ts";
import { McpPool } from "../mcp/pool.ts";
import { Models } from "../models/models.ts";
import { keyVariables } from "../models/providers.ts";
import { McpLogins } from "../store/mcp-logins.ts";

/** These would point a command's git at the repository that helix was started from. */
const GIT_LOCATION_VARIABLES = ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY"];

const GIT_STALL_LIMITS = { GIT_HTTP_LOW_SPEED_LIMIT: "1", GIT_HTTP_LOW_SPEED_TIME: "120" };
/** "Key" counts only at the end of a name or as a word of its own, since products have names such as Portkey. */
const SECRET_NAME = /auth|token|secret|password|keys?$|(^|[-_])(api)?keys?[-_]/i;

/** Holds what all the runs of one process share: the configuration, models, secrets and MCP servers. */
export class Runtime {
  readonly models: Models;
  readonly secrets: Secrets;
  readonly mcpLogins: McpLogins;
  /** The secrets that no command gets. An MCP server's token is redacted too, but stays in the user's environment. */
  readonly #hiddenFromCommands = new Secrets();
  readonly #envs = new Map<string | undefined, Env>();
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
    const headers = Object.values(config.providers ?? {}).flatMap((provider) => secretsAmong(provider.headers ?? {}));
    for (const secret of [...given, ...headers]) this.#hide(secret);
    this.mcpLogins = parent?.mcpLogins ?? new McpLogins(host, (secret) => this.secrets.add(secret));
    this.commandEnv(undefined);
  }

  /** Returns a runtime that shares all with this one, but whose commands do not get these values either. */
  withSecrets(secrets: string[]): Runtime {
    return new Runtime(this.host, this.config, [...this.given, ...secrets], this.starter, this);
  }

  /** Takes note of headers and variables whose names say that they are secret. */
  learnSecrets(values: Record<string, string>): void {
    for (const secret of secretsAmong(values)) this.secrets.add(secret);
  }

  /** Returns the user's environment without helix's secrets, under any name. */
  commandEnv(model: string | undefined): Env {
    return this.#envs.getOrInsertComputed(model, () => {
      const { env } = this.host;
      const hidden = [...keyVariables(this.config, model), "HELIX_API_TOKEN", "HELIX_QUEUE"];
      for (const name of hidden) this.#hide(env[name]);
      const kept = Object.entries(env).filter(([name, value]) =>
        !hidden.includes(name) && !GIT_LOCATION_VARIABLES.includes(name) &&
        !this.#hiddenFromCommands.occurIn(value ?? "")
      );
      return { ...Object.fromEntries(kept), ...NEVER_PROMPT };
    });
  }

  policyFor(place: Place, settings: JobSettings, inherited?: Partial<InheritedLimits>): Policy {
    const { sandbox, permissions } = this.config;
    const env = this.commandEnv(settings.model);
    const machine = { env, secrets: this.secrets, caches: sandbox?.writable, deny: permissions?.deny };
    return resolvePolicy(place, settings, machine, inherited);
  }

  /**
   * Returns git with the user's credentials, outside any sandbox. Never use it in a directory that an agent wrote to.
   */
  git(cwd: string, signal: AbortSignal): Git {
    return new Git(this.host, { cwd, env: { ...GIT_STALL_LIMITS, ...this.commandEnv(undefined) } }, signal);
  }

  /** Returns the pool of MCP servers. It is loaded on first use, since the MCP SDK is slow to load. */
  mcp(): Promise<McpPool> {
    return this.#mcp ??= this.parent?.mcp() ??
      import("../mcp/pool.ts").then(({ McpPool }) => new McpPool(this.host, this.mcpLogins));
  }

  #hide(secret: string | undefined): void {
    this.#hiddenFromCommands.add(secret);
    this.secrets.add(secret);
  }
}

function secretsAmong(values: Record<string, string>): string[] {
  return Object.entries(values).filter(([name, value]) => SECRET_NAME.test(name) && !value.startsWith("/"))
    .map(([, value]) => value.replace(/^(Bearer|Basic) /i, ""));
}
