// Finds what the toolchains on the PATH need to read, and the certificates that the user's variables name.
import { existsSync, readdirSync, readlinkSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import type { Env } from "../../core/host.ts";
import { CERTIFICATE_VARIABLES } from "../../core/variables.ts";
import { listFolder } from "../../system/files.ts";
import { isInside, realPath, statOf } from "../../system/paths.ts";
import { attempt } from "../../util/errors.ts";
import { Cached } from "../../util/cached.ts";
import { allBut } from "./all-but.ts";
import { isSystem } from "./system.ts";

/** Installations that no PATH folder leads to: the variable that names each, its usual place in a home, and its parts. */
const INSTALLATIONS: { variable: string; usual?: string; parts?: string[] }[] = [
  { variable: "RUSTUP_HOME", usual: ".rustup" },
  { variable: "NVM_DIR", usual: ".nvm", parts: ["nvm.sh", "nvm-exec", "alias", "versions"] },
  // A project's virtual environment links to these.
  { variable: "UV_PYTHON_INSTALL_DIR", usual: ".local/share/uv/python" },
  { variable: "ASDF_DATA_DIR", usual: ".asdf", parts: ["installs", "plugins"] },
  { variable: "SDKMAN_DIR", usual: ".sdkman", parts: ["candidates/java"] },
  ...["GOROOT", "DOTNET_ROOT", "ANDROID_HOME", "PLAYWRIGHT_BROWSERS_PATH"].map((variable) => ({ variable })),
];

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

const needs = new Cached<string[]>();
const linked = new Cached<string[]>();

/**
 * Returns the paths that the programs on the PATH need, which may lead through links. `isTrusted` rules out the folders
 * that an agent could have filled, since a link there must open nothing.
 */
export function toolchainPaths(env: Env, userHome: string, isTrusted: (path: string) => boolean): string[] {
  const folders = new Set([...env.PATH?.split(":") ?? [], ...env.JAVA_HOME ? [join(env.JAVA_HOME, "bin")] : []]);
  const installations = INSTALLATIONS.flatMap(({ variable, usual, parts = ["."] }) => {
    const folder = env[variable] || usual && join(userHome, usual);
    return folder ? parts.map((part) => join(folder, part)) : [];
  });
  const certificates = CERTIFICATE_VARIABLES.flatMap((name) => env[name]?.split(":") ?? []);
  return [
    ...[...folders].filter(isTrusted).flatMap((folder) =>
      needs.get(`${folder}:${userHome}`, () => neededBy(folder, userHome))
    ),
    ...[...installations, join(userHome, ".tool-versions"), ...certificates].filter(isTrusted),
  ];
}

/** Returns what the programs of one PATH folder need: their installation, and that of each program that is a link. */
function neededBy(folder: string, userHome: string): string[] {
  const real = realPath(folder);
  // /bin is often another name for /usr/bin, which has hundreds of links.
  const forLinks = linked.get(`${real}:${userHome}`, () => neededByLinks(real, userHome));
  return [...new Set([...forLinks, ...isSystem(real) ? [folder] : installationOf(real, userHome, folder)])];
}

function neededByLinks(folder: string, userHome: string): string[] {
  const entries = attempt(() => readdirSync(folder, { withFileTypes: true })) ?? [];
  return entries.filter((entry) => entry.isSymbolicLink()).map(({ name }) => `${folder}/${name}`).sort().flatMap(
    (link) => {
      // Most links lead to a program beside them, which is looked at in its turn.
      if (!attempt(() => readlinkSync(link))?.includes("/")) return [];
      const program = attempt(() => realPath(link));
      if (!program || isSystem(program) || !isProgram(program)) return [];
      const isInstalled = /\/s?bin\/[^/]+$|\/node_modules\/|^\/opt\/[^/]+\//.test(program);
      return [link, ...isInstalled ? installationOf(dirname(program), userHome) : []];
    },
  );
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

function isProgram(path: string): boolean {
  const stats = statOf(path);
  return stats !== undefined && stats.isFile() && (stats.mode & 0o111) !== 0;
}
