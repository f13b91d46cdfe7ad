// Finds what `--git-credentials` passes on: the settings, files and sockets with which the user's git logs in and signs.
import { join, resolve } from "node:path";
import { credentialsIn, secretsOf } from "../../core/credentials.ts";
import type { Env, Host } from "../../core/host.ts";
import { GIT_CREDENTIAL_VARIABLES } from "../../core/variables.ts";
import { listFolder, readDocument } from "../../system/files.ts";
import { isDirectory, resolveTyped } from "../../system/paths.ts";
import { attempt } from "../../util/errors.ts";
import { shellQuoted } from "../../util/text.ts";
import type { FileAccess } from "../files/access.ts";
import type { GitSetting } from "./git-settings.ts";

const LOGGING_IN = /^(credential|http|url)\./;
const SIGNING = /^(gpg\.|user\.signingkey$|(commit|tag|push)\.gpgsign$|core\.(sshcommand|askpass)$)/;
const PATH_IN_VALUE = /(?<=^|[\s=!"'])~?\/[^\s"']+/g;
const STORE_HELPER = /^store\b/;
const CACHE_HELPER = /^cache\b(?!.*--socket)/;
const GPG_SETTINGS = ".gnupg/gpg.conf";

export interface GitCredentials {
  /** Settings that hold no secret. */
  settings: GitSetting[];
  /** The others, as variables, so that they are written to no file. */
  env: Env;
  /** Files for the private home. */
  files: [name: string, text: string][];
  readable: string[];
  /** Sockets, and folders whose sockets may be used. */
  sockets: string[];
  /** The values to hide. */
  secrets: string[];
}

export function findGitCredentials(host: Host, all: GitSetting[], files: FileAccess): GitCredentials {
  const logins = all.filter(({ key }) => LOGGING_IN.test(key) && !key.endsWith(".proxy"));
  const signing = all.filter(({ key }) => SIGNING.test(key));
  const helpers = logins.filter(({ key }) => key.endsWith(".helper")).map(({ value }) => value);
  const usesGpg = signing.some(({ key }) => /(gpgsign|signingkey)$/.test(key)) &&
    signing.findLast(({ key }) => key === "gpg.format")?.value !== "ssh";
  const usable = (paths: string[]): string[] =>
    paths.map((path) => resolveTyped(path, host.userHome, host.userHome)).filter((path) => files.isOutOfReach(path));
  const named = usable(pathsNamedBy([...logins, ...signing], host.env)).filter((path) => !isDirectory(path));
  const readable = [...named, ...usable(usualFiles(host.env, helpers))];
  const [gpgSettings] = usable([GPG_SETTINGS]).map((path) => attempt(() => readDocument(path)));
  return {
    settings: signing,
    env: { GIT_CONFIG_PARAMETERS: logins.map((setting) => asParameter(forCommands(setting, host))).join(" ") },
    // gpg fails when it cannot lock a keyring, even one that it only reads.
    files: usesGpg ? [[GPG_SETTINGS, `${gpgSettings ?? ""}\nlock-never\n`]] : [],
    readable,
    sockets: usable(usualSockets(host.env, helpers, usesGpg)),
    secrets: [...logins.flatMap(secretsInSetting), ...readable.flatMap(secretsInFiles)],
  };
}

/** Returns the paths of the helpers, stores and keys that settings and variables name. */
function pathsNamedBy(settings: GitSetting[], env: Env): string[] {
  const values = [
    ...settings.filter(({ isTrusted }) => isTrusted).map(({ value }) => value),
    ...GIT_CREDENTIAL_VARIABLES.map((name) => env[name] ?? ""),
  ];
  // A signing key is often named by its public half.
  return values.flatMap((value) => value.match(PATH_IN_VALUE) ?? []).flatMap((
    path,
  ) => [path, path.replace(/\.pub$/, "")]);
}

function usualFiles(env: Env, helpers: string[]): string[] {
  const config = env.XDG_CONFIG_HOME || ".config";
  const usesGh = helpers.some((helper) => /\bgh\b/.test(helper));
  return [".ssh", ".netrc", ".git-credentials", join(config, "git/credentials"), ...usesGh ? [join(config, "gh")] : []];
}

function usualSockets(env: Env, helpers: string[], usesGpg: boolean): string[] {
  const runtime = env.XDG_RUNTIME_DIR ?? `/run/user/${process.geteuid?.()}`;
  return [
    env.SSH_AUTH_SOCK,
    env.VSCODE_GIT_IPC_HANDLE,
    ...helpers.some((helper) => CACHE_HELPER.test(helper)) ? cacheFolders(env) : [],
    // These helpers keep their passwords in the desktop's keyring.
    helpers.some((helper) => /libsecret|manager|\bgh\b/.test(helper)) && join(runtime, "bus"),
    ...usesGpg ? [env.GNUPGHOME ?? ".gnupg", join(runtime, "gnupg")] : [],
  ].flatMap((path) => path || []);
}

/** Returns where git's cache may have its socket, in the order in which git looks. */
function cacheFolders(env: Env): string[] {
  return [".git-credential-cache", join(env.XDG_CACHE_HOME || ".cache", "git/credential")];
}

/** Adapts the helpers that would write to the user's files, or look for their socket in the private home. */
function forCommands(setting: GitSetting, { env, userHome }: Host): GitSetting {
  const { key, value } = setting;
  if (!key.endsWith(".helper")) return setting;
  if (STORE_HELPER.test(value)) {
    return { ...setting, value: `!f() { test "$1" != get || git credential-${value} get; }; f` };
  }
  const folder = cacheFolders(env).map((path) => resolve(userHome, path)).find(isDirectory);
  if (!folder || !CACHE_HELPER.test(value)) return setting;
  return { ...setting, value: `${value} --socket ${shellQuoted(join(folder, "socket"))}` };
}

function asParameter({ key, value }: GitSetting): string {
  return shellQuoted(`${key}=${value}`);
}

function secretsInSetting({ key, value }: GitSetting): string[] {
  const inHeader = key.endsWith(".extraheader") ? value.split(/\s/).slice(-1) : [];
  return [...credentialsIn(key), ...secretsOf(key.replace(/.*\./, ""), value), ...inHeader];
}

/** Returns the secrets in a file, or in the files of a folder. */
function secretsInFiles(path: string): string[] {
  const paths = isDirectory(path) ? listFolder(path).map(({ name }) => join(path, name)) : [path];
  return paths.flatMap((file) => {
    const text = attempt(() => readDocument(file)) ?? "";
    return [...secretsOf("", text), ...file.endsWith(".netrc") ? text.match(/(?<=\bpassword\s+)\S+/g) ?? [] : []];
  });
}
