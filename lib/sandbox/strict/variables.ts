// Chooses the environment of a strict run's commands.
import { join } from "node:path";
import type { Env } from "../../core/host.ts";
import type { Policy } from "../../core/policy.ts";

/** It lies above the ports that the kernel hands out, and away from those that projects listen on. */
export const PROXY_PORT = 61080;

export const CERTIFICATE_VARIABLES = [
  ...["SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "PIP_CERT"],
  ...["GIT_SSL_CAINFO", "GIT_SSL_CAPATH", "CARGO_HTTP_CAINFO", "NIX_SSL_CERT_FILE"],
];

const PASSED = new Set([
  ...["PATH", "HOME", "USER", "SHELL", "TERM", "TZ", "LANG", "LANGUAGE"],
  ...["ALL", "COLLATE", "CTYPE", "MESSAGES", "MONETARY", "NUMERIC", "TIME"].map((name) => `LC_${name}`),
  ...["ADDRESS", "IDENTIFICATION", "MEASUREMENT", "NAME", "PAPER", "TELEPHONE"].map((name) => `LC_${name}`),
  ...CERTIFICATE_VARIABLES,
  ...["JAVA_HOME", "MAVEN_HOME", "M2_HOME", "GRADLE_HOME", "SDKMAN_DIR", "GOROOT", "DOTNET_ROOT"],
  ...[
    "RUSTUP_HOME",
    "RUSTUP_TOOLCHAIN",
    "NVM_DIR",
    "NVM_BIN",
    "VOLTA_HOME",
    "ASDF_DIR",
    "ASDF_DATA_DIR",
    "MISE_DATA_DIR",
  ],
  ...["PYENV_ROOT", "PYENV_VERSION", "VIRTUAL_ENV", "CONDA_PREFIX", "RBENV_ROOT", "RBENV_VERSION"],
]);

/** Each variable that moves a cache, and its folder in helix's own cache. */
const CACHES = {
  XDG_CACHE_HOME: "xdg",
  npm_config_cache: "npm",
  BUN_INSTALL_CACHE_DIR: "bun",
  YARN_GLOBAL_FOLDER: "yarn",
  PNPM_HOME: "pnpm",
  CARGO_HOME: "cargo",
  GOPATH: "go",
  GRADLE_USER_HOME: "gradle",
  NUGET_PACKAGES: "nuget",
};

/** The usual places in a home that lead to helix's own cache, for the tools that read no variable. */
export const CACHE_LINKS = {
  ".cache": "xdg",
  ".npm": "npm",
  ".m2": "maven",
  ".gradle": "gradle",
  ".cargo/registry": "cargo/registry",
  "go/pkg": "go/pkg",
};

/** Returns those of the user's variables that a policy lets a project have. */
export function passedVariables({ sandbox, env, strict }: Policy): Env {
  if (sandbox !== "strict") return env;
  return Object.fromEntries(
    Object.entries(env).filter(([name]) => PASSED.has(name) || strict.variables.includes(name)),
  );
}

/** Returns the variables of a strict command: the passed ones, and those that lead to helix's caches and its proxy. */
export function strictEnv(policy: Policy, cacheFolder: string): Env {
  const proxy = `http://127.0.0.1:${PROXY_PORT}`;
  const proxyVariables = { http_proxy: proxy, https_proxy: proxy, no_proxy: "localhost,127.0.0.1,::1,0.0.0.0" };
  return Object.fromEntries([
    ...Object.entries(CACHES).map(([name, folder]) => [name, join(cacheFolder, folder)]),
    // An agent in a subfolder has its repository's .git on another mount, where git would not look.
    ["GIT_DISCOVERY_ACROSS_FILESYSTEM", "1"],
    ...Object.entries(passedVariables(policy)),
    ...Object.entries(proxyVariables).flatMap(([name, value]) => [[name, value], [name.toUpperCase(), value]]),
  ]);
}
