// Finds what `--git-credentials` passes on: the settings, files and sockets with which the user's git logs in and signs.
import { join } from "node:path";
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

export interface GitCredentials {
  /** Settings that hold no secret. */
  settings: GitSetting[];
  /** The others, as variables, so that they are written to no file. */
  env: Env;
  readable: string[];
  /** Sockets, and folders whose sockets may be used. */
  sockets: string[];
  /** The values to hide. */
  secrets: string[];
}

export function findGitCredentials(host: Host, all: GitSetting[], files: FileAccess): GitCredentials {
  const { env, userHome } = host;
  const logins = all.filter(({ key }) => LOGGING_IN.test(key) && !key.endsWith(".proxy"));
  const signing = all.filter(({ key }) => SIGNING.test(key));
  const inHome = (path: string): string => resolveTyped(path, userHome, userHome);
  const config = env.XDG_CONFIG_HOME || ".config";
  const uses = (program: RegExp): boolean =>
    logins.some(({ key, value }) => key.endsWith(".helper") && program.test(value));

  const named = [
    ...[...logins, ...signing].filter(({ isTrusted }) => isTrusted).map(({ value }) => value),
    ...GIT_CREDENTIAL_VARIABLES.map((name) => env[name] ?? ""),
  ].flatMap((value) => value.match(PATH_IN_VALUE) ?? []).map(inHome).filter((path) => !isDirectory(path));
  const stores = [".git-credentials", join(config, "git/credentials"), ".netrc"].map(inHome);
  const helperFiles = uses(/\bgh\b/)
    ? listFolder(inHome(join(config, "gh"))).map(({ name }) => inHome(join(config, "gh", name)))
    : [];
  const signsWithGpg = signing.length > 0 && !signing.some(({ key, value }) => key === "gpg.format" && value === "ssh");
  const runtime = env.XDG_RUNTIME_DIR ?? `/run/user/${process.geteuid?.()}`;
  const sockets = [
    ...[env.SSH_AUTH_SOCK, env.VSCODE_GIT_IPC_HANDLE].flatMap((path) => path || []),
    ...uses(/^cache\b/) ? [".git-credential-cache", join(env.XDG_CACHE_HOME || ".cache", "git/credential")] : [],
    // These helpers keep their passwords in the desktop's keyring.
    ...uses(/libsecret|manager|\bgh\b/) ? [join(runtime, "bus")] : [],
    ...signsWithGpg ? [env.GNUPGHOME ?? ".gnupg", join(runtime, "gnupg")] : [],
  ].map(inHome).filter((path) => files.isOutOfReach(path));
  // A signing key is often named by its public half.
  const keys = [...named, ...named.map((path) => path.replace(/\.pub$/, ""))];
  const readable = [...stores, ...helperFiles, ...keys, inHome(".ssh")].filter((path) => files.isOutOfReach(path));

  const sshFiles = listFolder(inHome(".ssh")).map(({ name }) => join(userHome, ".ssh", name));
  return {
    settings: signing,
    env: { GIT_CONFIG_PARAMETERS: logins.map((setting) => asParameter(forCommands(setting, host))).join(" ") },
    readable,
    sockets,
    secrets: [
      ...logins.flatMap(({ key, value }) => [...credentialsIn(key), ...secretsOf(key.replace(/.*\./, ""), value)]),
      ...logins.flatMap(({ key, value }) => key.endsWith(".extraheader") ? value.split(/\s/).slice(-1) : []),
      ...[...readable, ...sshFiles].flatMap(secretsInFile),
    ],
  };
}

/** Adapts the helpers that would write to the user's files, or look for their socket in the private home. */
function forCommands(setting: GitSetting, { env, userHome }: Host): GitSetting {
  const { key, value } = setting;
  if (!key.endsWith(".helper")) return setting;
  if (STORE_HELPER.test(value)) {
    return { ...setting, value: `!f() { test "$1" != get || git credential-${value} get; }; f` };
  }
  if (!/^cache\b(?!.*--socket)/.test(value)) return setting;
  const old = join(userHome, ".git-credential-cache");
  const folder = isDirectory(old) ? old : join(env.XDG_CACHE_HOME || join(userHome, ".cache"), "git/credential");
  return { ...setting, value: `${value} --socket ${shellQuoted(join(folder, "socket"))}` };
}

function asParameter({ key, value }: GitSetting): string {
  return shellQuoted(`${key}=${value}`);
}

function secretsInFile(path: string): string[] {
  const text = attempt(() => readDocument(path)) ?? "";
  const inNetrc = path.endsWith(".netrc") ? text.match(/(?<=\bpassword\s+)\S+/g) ?? [] : [];
  return [...secretsOf("", text), ...inNetrc];
}
