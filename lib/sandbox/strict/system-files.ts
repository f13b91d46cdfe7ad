// Finds what a strict run may read of the machine: the system, the toolchains on the PATH, and certificates.
import { existsSync, lstatSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import type { Env } from "../../core/host.ts";
import { listFolder } from "../../system/files.ts";
import { isInside, linksOnTheWay, realPath, statOf } from "../../system/paths.ts";
import { attempt } from "../../util/errors.ts";
import { allBut } from "../all-but.ts";
import { CERTIFICATE_VARIABLES } from "./variables.ts";

export const SYSTEM_FOLDERS = [
  ...["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/etc", "/sys"],
  ...["/nix/store", "/gnu/store", "/var/lib/dpkg", "/var/lib/ca-certificates"],
];
/** Container images keep their projects here. */
export const SOURCE_FOLDERS = ["/usr/src", "/usr/local/src"];

/**
 * The parts of an installation that lie beside its `bin` or `shims`. They are listed by name, because the rest is where
 * tools keep their credentials, as in ~/.cargo and ~/.docker.
 */
const PARTS = new RegExp(`^(${
  [
    "bin|sbin|shims|lib|lib32|lib64|libexec|include|share|man|ssl|conda-meta|compiler_compat|\\w+-conda-linux-gnu",
    "boot|jmods|jre|release|pyvenv\\.cfg|gems|specifications|extensions|Cellar|opt",
    "versions|version|installs|plugins|tools|completions|\\w+env\\.d",
  ].join("|")
})$`);
const CREDENTIALS = /^(\.env.*|\.netrc|\.npmrc|\.pypirc|\.git-credentials|credentials.*|settings(-security)?\.xml)$/;
/** Finding these takes some milliseconds, which a fleet should not spend on every job. */
const CACHED_FOR_MS = 60_000;

const cache = new Map<string, { at: number; paths: string[] }>();

function cached(key: string, find: () => string[]): string[] {
  const found = cache.get(key);
  if (found && Date.now() - found.at < CACHED_FOR_MS) return found.paths;
  const paths = [...new Set(find())];
  cache.set(key, { at: Date.now(), paths });
  return paths;
}

/** Returns what /etc keeps from other users, such as passwords and host keys. Root could otherwise read it. */
export function privateSystemFiles(): string[] {
  const below = (folder: string): string[] =>
    listFolder(folder).filter((entry) => !entry.isSymbolicLink()).flatMap((entry) => {
      const path = join(folder, entry.name);
      const isPublic = (attempt(() => lstatSync(path).mode) ?? 0o004) & 0o004;
      if (!isPublic) return [path];
      return entry.isDirectory() ? below(path) : [];
    });
  return cached("private", () => below("/etc"));
}

/**
 * Returns the paths that the programs on the PATH need, which may lead through links. `isUntrusted` marks the folders
 * that an agent could have filled, since a link there must open nothing.
 */
export function toolchainPaths(env: Env, userHome: string, isUntrusted: (path: string) => boolean): string[] {
  const isTrusted = (path: string): boolean =>
    path.startsWith("/") && existsSync(path) &&
    ![path, realPath(path), ...linksOnTheWay(path).map((link) => link.path)].some(isUntrusted);
  const folders = [...env.PATH?.split(":") ?? [], ...env.JAVA_HOME ? [join(env.JAVA_HOME, "bin")] : []].filter(
    isTrusted,
  );
  const rustup = env.RUSTUP_HOME ?? join(userHome, ".rustup");
  const hasRustup = folders.some((folder) => existsSync(join(folder, "rustup"))) &&
    existsSync(join(rustup, "toolchains"));
  return [
    ...folders.flatMap((folder) => cached(`${folder}:${userHome}`, () => neededBy(folder, userHome))),
    ...[
      ...hasRustup ? [rustup] : [],
      join(userHome, ".tool-versions"),
      ...CERTIFICATE_VARIABLES.flatMap((name) => env[name]?.split(":") ?? []),
    ].filter(isTrusted),
  ];
}

/** Returns what the programs of one PATH folder need: their installation, and that of each program that is a link. */
function neededBy(folder: string, userHome: string): string[] {
  const real = realPath(folder);
  const entries = listFolder(real);
  const links = entries.filter((entry) => entry.isSymbolicLink()).map(({ name }) => join(real, name));
  const linked = links.flatMap((link) => {
    const program = attempt(() => realPath(link));
    if (!program || isSystem(program) || !isProgram(program)) return [];
    const isInstalled = /\/s?bin\/[^/]+$|\/node_modules\/|^\/opt\/[^/]+\//.test(program);
    return [link, ...isInstalled ? installationOf(dirname(program), userHome) : []];
  });
  return [...linked, ...isSystem(real) ? [folder] : installationOf(real, userHome, folder)];
}

/** Returns the parts of the installation that a real folder of programs belongs to, `named` being one path to it. */
function installationOf(folder: string, userHome: string, named = folder): string[] {
  const packages = /^.*?\/node_modules(?=\/|$)/.exec(folder)?.[0];
  if (packages) return [named, packages];
  if (isInside(userHome, folder)) return [];
  if (!/^(s?bin|shims)$/.test(basename(folder))) {
    const parts = withoutCredentials(folder);
    return parts.includes(folder) ? [named] : parts;
  }
  const prefix = dirname(folder);
  if (isInside(userHome, prefix)) return [named];
  // Go needs all of its own folder, sources included.
  if (existsSync(join(prefix, "pkg/tool"))) return [named, prefix];
  // A JDK and Maven need their `conf`. In any other installation it may hold secrets.
  const isJava = ["release", "boot"].some((name) => existsSync(join(prefix, name)));
  const parts = listFolder(prefix)
    .filter((entry) => (PARTS.test(entry.name) || isJava && entry.name === "conf") && !entry.isSymbolicLink())
    .map(({ name }) => join(prefix, name))
    // That is where programs keep the user's data, keyrings included.
    .filter((path) => !path.endsWith("/.local/share"));
  return [named, ...parts.flatMap(withoutCredentials)];
}

function withoutCredentials(folder: string): string[] {
  return allBut(
    folder,
    listFolder(folder).filter(({ name }) => CREDENTIALS.test(name)).map(({ name }) => join(folder, name)),
  );
}

export function isSystem(path: string): boolean {
  return SYSTEM_FOLDERS.some((folder) => isInside(path, folder));
}

function isProgram(path: string): boolean {
  const stats = statOf(path);
  return stats !== undefined && stats.isFile() && (stats.mode & 0o111) !== 0;
}
