import type { Config, ProviderConfig } from "../config/config.ts";
import { UsageError } from "../core/errors.ts";
import type { Env } from "../core/host.ts";
import { withoutCredentials } from "../core/secrets.ts";
import { unknownAmong } from "../util/suggest.ts";

export type Api = NonNullable<ProviderConfig["api"]> | "google" | "bedrock" | "azure";

interface BuiltIn {
  api: Api;
  /** Without this, the SDK's own address is used. */
  baseUrl?: (env: Env) => string | undefined;
  /** The variables that may hold the key. The first that is set wins. */
  keyEnvs: string[];
  defaultModel?: string;
  /** Its name in the price catalogue. */
  catalogue?: string;
}

export const OPENAI_URL = "https://api.openai.com/v1";

/** When no model is named, the first of these whose key is set supplies its default. */
const BUILT_IN: Record<string, BuiltIn> = {
  anthropic: {
    api: "messages",
    baseUrl: (env) => endingIn("/v1", env.ANTHROPIC_BASE_URL || "https://api.anthropic.com"),
    keyEnvs: ["ANTHROPIC_API_KEY"],
    defaultModel: "claude-sonnet-5-5",
    catalogue: "anthropic",
  },
  openai: {
    api: "responses",
    baseUrl: (env) => env.OPENAI_BASE_URL || OPENAI_URL,
    keyEnvs: ["OPENAI_API_KEY"],
    defaultModel: "gpt-6.2-sol",
    catalogue: "openai",
  },
  google: {
    api: "google",
    keyEnvs: ["GEMINI_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY", "GOOGLE_API_KEY"],
    defaultModel: "gemini-4-hydrogen",
    catalogue: "google",
  },
  openrouter: {
    api: "chat",
    baseUrl: () => "https://openrouter.ai/api/v1",
    keyEnvs: ["OPENROUTER_API_KEY"],
    defaultModel: "anthropic/claude-sonnet-5.5",
    catalogue: "openrouter",
  },
  azure: {
    api: "azure",
    baseUrl: azureUrl,
    keyEnvs: ["AZURE_API_KEY", "AZURE_OPENAI_API_KEY"],
    defaultModel: "gpt-6.2-sol",
    catalogue: "azure",
  },
  bedrock: {
    api: "bedrock",
    keyEnvs: ["AWS_BEARER_TOKEN_BEDROCK"],
    defaultModel: "global.anthropic.claude-sonnet-5-5",
    catalogue: "aws",
  },
  ollama: { api: "chat", baseUrl: ollamaUrl, keyEnvs: ["OLLAMA_API_KEY"] },
};

/** Appends the API's path to an address that lacks it. People set these variables both with and without it. */
function endingIn(path: string, url: string): string {
  const trimmed = url.replace(/\/+$/, "");
  return trimmed.endsWith(path) ? trimmed : trimmed + path;
}

function azureUrl({ AZURE_OPENAI_ENDPOINT: endpoint, AZURE_RESOURCE_NAME: resource }: Env): string | undefined {
  if (endpoint) return endingIn("/openai/v1", endpoint);
  return resource ? `https://${resource}.openai.azure.com/openai/v1` : undefined;
}

/** Reads `OLLAMA_HOST` as Ollama does: it is a URL, or a host with or without a port. */
function ollamaUrl(env: Env): string {
  const host = env.OLLAMA_HOST || "127.0.0.1";
  return endingIn("/v1", host.includes("://") ? host : `http://${host}${/:\d+$/.test(host) ? "" : ":11434"}`);
}

const AWS_SIGNING_ENVS = ["AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"];

/** Holds the key for a `--base-url` server, which never gets another provider's key. */
const BASE_URL_KEY_ENV = "HELIX_API_KEY";

export interface Provider {
  name: string;
  api: Api;
  baseUrl?: string;
  key?: string;
  keyEnv?: string;
  headers: Record<string, string>;
  catalogue?: string;
  maxConcurrent: number;
  maxRetries: number;
  maxWaitSeconds: number;
  stallSeconds: number;
}

export interface ModelChoice {
  model?: string;
  baseUrl?: string;
}

const NO_MODEL = `No model is set. Either
  use a hosted one:  export ANTHROPIC_API_KEY=...   (or OPENAI_API_KEY, GEMINI_API_KEY, OPENROUTER_API_KEY)
  or a local one:    helix run --model ollama/qwen3-coder "task"
                     helix run --base-url http://127.0.0.1:8080/v1 --model NAME "task"`;

/** The model that a run uses when it names none. */
export function defaultModel(config: Config, env: Env): string | undefined {
  const keyed = Object.entries(BUILT_IN).find(([, { keyEnvs, defaultModel }]) =>
    defaultModel && keyEnvs.some((name) => env[name])
  );
  return env.HELIX_MODEL || config.model || (keyed && `${keyed[0]}/${keyed[1].defaultModel}`);
}

/** The variables that hold providers' keys. */
export function keyVariables(config: Config, model: string | undefined): string[] {
  return [
    BASE_URL_KEY_ENV,
    ...Object.values(BUILT_IN).flatMap((provider) => provider.keyEnvs),
    ...Object.values(config.providers ?? {}).flatMap((provider) => provider.apiKeyEnv ?? []),
    // Commands often need AWS credentials, so they are a provider's key only where Bedrock is chosen or configured.
    ...model?.startsWith("bedrock/") || config.providers?.bedrock ? AWS_SIGNING_ENVS : [],
  ];
}

/** Whether this model's requests are signed with AWS credentials, as they are when Bedrock has no key of its own. */
export function signsWithAws(choice: ModelChoice, config: Config, env: Env): boolean {
  const { provider } = resolveModel(choice, config, env);
  return provider.api === "bedrock" && !provider.key;
}

export function resolveModel(choice: ModelChoice, config: Config, env: Env): { provider: Provider; id: string } {
  const { model, baseUrl } = choice;
  if (!model) {
    throw new UsageError(baseUrl ? "--base-url needs --model with the server's name for its model." : NO_MODEL);
  }
  if (baseUrl) {
    return {
      provider: withDefaults(baseUrl, { api: "chat", keyEnvs: [BASE_URL_KEY_ENV] }, { baseUrl }, env),
      id: model,
    };
  }

  const [name = "", ...rest] = model.split("/");
  const id = rest.join("/");
  const known = [...new Set([...Object.keys(config.providers ?? {}), ...Object.keys(BUILT_IN)])];
  if (!id) throw new UsageError(`The model "${model}" must be PROVIDER/ID, with one of: ${known.join(", ")}.`);
  if (!known.includes(name)) throw new UsageError(unknownAmong("provider", name, known));

  const own = config.providers?.[name] ?? {};
  const builtIn = BUILT_IN[name];
  if (!builtIn && !(own.api && own.baseUrl)) {
    throw new UsageError(`config.json: providers.${name}.${own.api ? "baseUrl" : "api"} is required.`);
  }
  const provider = withDefaults(name, builtIn ?? { api: "chat", keyEnvs: [] }, own, env);
  const signs = provider.api === "bedrock" && env.AWS_ACCESS_KEY_ID && env.AWS_SECRET_ACCESS_KEY;
  if (!provider.key && (own.apiKeyEnv || builtIn?.defaultModel && !own.baseUrl && !signs)) {
    throw new UsageError(`The provider "${name}" needs a key. Set ${provider.keyEnv}, or choose another --model.`);
  }
  if (provider.api === "azure" && !provider.baseUrl) {
    throw new UsageError('The provider "azure" needs an address. Set AZURE_OPENAI_ENDPOINT or AZURE_RESOURCE_NAME.');
  }
  if (provider.baseUrl && !URL.canParse(provider.baseUrl)) {
    throw new UsageError(`The address of the provider "${name}" is not a URL: ${withoutCredentials(provider.baseUrl)}`);
  }
  return { provider, id };
}

function withDefaults(name: string, builtIn: BuiltIn, own: ProviderConfig, env: Env): Provider {
  const keyEnvs = own.apiKeyEnv ? [own.apiKeyEnv] : builtIn.keyEnvs;
  const keyEnv = keyEnvs.find((variable) => env[variable]) ?? keyEnvs[0];
  return {
    name,
    api: own.api ?? builtIn.api,
    baseUrl: own.baseUrl ?? builtIn.baseUrl?.(env),
    key: env[keyEnv ?? ""]?.trim() || undefined,
    keyEnv,
    headers: own.headers ?? {},
    catalogue: builtIn.catalogue,
    maxConcurrent: own.maxConcurrent ?? 64,
    maxRetries: own.maxRetries ?? 6,
    maxWaitSeconds: own.maxWaitSeconds ?? 1800,
    // Hosted models can reason for minutes without showing any of it.
    stallSeconds: own.stallSeconds ?? (builtIn.catalogue ? 300 : 120),
  };
}
