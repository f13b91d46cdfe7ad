// Chooses which of the user's variables commands get.
import { matchesWildcard } from "../util/text.ts";
import { credentialsIn, isNamedCredential, secretsOf, withoutShownCredentials } from "./credentials.ts";
import type { Env } from "./host.ts";
import type { Preset } from "./sandbox-modes.ts";
import { Secrets } from "./secrets.ts";

const EDITORS = ["EDITOR", "VISUAL", "GIT_EDITOR", "GIT_SEQUENCE_EDITOR"];
const PAGERS = ["PAGER", "GIT_PAGER"];

export const CERTIFICATE_VARIABLES = [
  ...["SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "PIP_CERT"],
  ...["GIT_SSL_CAINFO", "GIT_SSL_CAPATH", "CARGO_HTTP_CAINFO", "NIX_SSL_CERT_FILE"],
];

const LISTED = new Set([
  ...["PATH", "HOME", "USER", "SHELL", "TERM", "TZ", "LANG", "LANGUAGE"],
  ...["ALL", "COLLATE", "CTYPE", "MESSAGES", "MONETARY", "NUMERIC", "TIME"].map((name) => `LC_${name}`),
  ...["ADDRESS", "IDENTIFICATION", "MEASUREMENT", "NAME", "PAPER", "TELEPHONE"].map((name) => `LC_${name}`),
  ...CERTIFICATE_VARIABLES,
  ...["JAVA_HOME", "MAVEN_HOME", "M2_HOME", "GRADLE_HOME", "SDKMAN_DIR", "GOROOT", "DOTNET_ROOT"],
  ...["RUSTUP_HOME", "RUSTUP_TOOLCHAIN", "NVM_DIR", "NVM_BIN", "VOLTA_HOME", "ASDF_DIR", "ASDF_DATA_DIR"],
  ...["MISE_DATA_DIR", "PYENV_ROOT", "PYENV_VERSION", "VIRTUAL_ENV", "CONDA_PREFIX", "RBENV_ROOT", "RBENV_VERSION"],
]);

/** These lead git to the user's credentials. */
export const GIT_CREDENTIAL_VARIABLES = [
  ...["SSH_AUTH_SOCK", "SSH_ASKPASS", "GIT_ASKPASS", "GIT_SSH", "GIT_SSH_COMMAND", "GIT_SSL_KEY", "GPG_AGENT_INFO"],
  "VSCODE_GIT_*",
];
/** Any of git's settings may be in these. The harmless ones reach commands through their own git configuration. */
const GIT_SETTINGS = /^GIT_CONFIG_(COUNT|KEY_\d+|VALUE_\d+|PARAMETERS)$/;
/** A shell or helix sets these anew, so nobody misses them. */
const SET_ANEW = ["PWD", "OLDPWD", "SHLVL", "_", "HOSTNAME", "TMPDIR"];
const PROXY = /^(npm_config_)?(https?_|all_|ftp_)?proxy$/i;
const REGISTRY = /(registry|registry_server|index|index_url|find_links|goproxy)$/i;

/** What helix knows of the user's variables. */
export interface UserVariables {
  /** All but helix's own secrets. */
  all: Env;
  /** The names of those that hold a credential. */
  credentials: Set<string>;
}

export interface ChosenVariables {
  env: Env;
  /** The names of those that commands do not get, or get without their credential. */
  withheld: string[];
}

/**
 * Returns the variables that make a program return at once where it would wait for a person. Any tool's own editor or
 * pager that the user has set is replaced too.
 */
export function neverPrompt(env: Env): Env {
  const replace = (usual: string[], ending: string, program: string): string[][] =>
    [...usual, ...Object.keys(env).filter((name) => name.endsWith(ending))].map((name) => [name, program]);
  return {
    GIT_TERMINAL_PROMPT: "0",
    GCM_INTERACTIVE: "never",
    SSH_ASKPASS_REQUIRE: "never",
    ...Object.fromEntries([...replace(EDITORS, "EDITOR", "true"), ...replace(PAGERS, "PAGER", "cat")]),
  };
}

/** Finds the credentials among the variables, and adds their values to `secrets`. `tokens` names further ones. */
export function findCredentials(all: Env, tokens: string[], secrets: Secrets): UserVariables {
  const entries = Object.entries(all).map(([name, value = ""]) => [name, value] as const);
  // A password that is also the name of the user or of a folder is in too many texts to hide.
  const ordinary = [all.PATH, all.HOME, all.PWD, all.USER].join();
  const found = new Secrets();
  for (const [name, value] of entries) {
    const values = tokens.includes(name) ? [value] : secretsOf(GIT_SETTINGS.test(name) ? "" : name, value);
    for (const secret of values.filter((secret) => !ordinary.includes(secret))) {
      found.add(secret);
      secrets.add(secret);
    }
  }
  const credentials = entries.filter(([name, value]) =>
    tokens.includes(name) || isNamedCredential(name, value) || credentialsIn(value).length || found.occurIn(value) ||
    GIT_SETTINGS.test(name) || isAmong(name, GIT_CREDENTIAL_VARIABLES)
  );
  return { all, credentials: new Set(credentials.map(([name]) => name)) };
}

/** `named` are the patterns of those that the user has let through. */
export function chooseVariables(user: UserVariables, kind: Preset["variables"], named: string[]): ChosenVariables {
  const env: Env = {};
  const withheld: string[] = [];
  const replaced = neverPrompt(user.all);
  for (const [name, value = ""] of Object.entries(user.all)) {
    const isHarmless = !user.credentials.has(name) || PROXY.test(name);
    const isUsual = kind === "listed" ? LISTED.has(name) : isHarmless;
    if (kind === "all" || isUsual || name in replaced || isAmong(name, named)) {
      env[name] = value;
      continue;
    }
    if (!SET_ANEW.includes(name)) withheld.push(name);
    // Without its registry, a package manager would look a private name up in public.
    if (kind === "ordinary" && REGISTRY.test(name) && credentialsIn(value).length) {
      env[name] = withoutShownCredentials(value);
    }
  }
  return { env: { ...env, ...replaced }, withheld: withheld.sort() };
}

export function isAmong(name: string, patterns: string[]): boolean {
  return patterns.some((pattern) => matchesWildcard(pattern, name));
}
