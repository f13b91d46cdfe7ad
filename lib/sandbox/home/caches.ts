// The user's caches may hold tokens, and what is left in them runs in the user's next build. So tools get helix's own.
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Env, Host } from "../../core/host.ts";
import { realPath } from "../../system/paths.ts";
import { makeRealFolder } from "../../system/real-files.ts";
import { attempt } from "../../util/errors.ts";
import type { FileAccess } from "../files/access.ts";

interface Cache {
  /** Its usual place in a home. */
  name: string;
  /** Its place in `$HELIX_HOME/cache`. */
  own: string;
  /** The variables that lead to it, each with the path from there. They also win over what a settings file names. */
  variables?: Record<string, string>;
  isFile?: true;
}

const CACHES: Cache[] = [
  {
    name: ".cache",
    own: "xdg",
    variables: { XDG_CACHE_HOME: ".", PIP_CACHE_DIR: "pip", UV_CACHE_DIR: "uv", GOCACHE: "go-build" },
  },
  { name: ".local/state", own: "state" },
  { name: ".npm", own: "npm", variables: { npm_config_cache: "." } },
  { name: ".bun/install/cache", own: "bun", variables: { BUN_INSTALL_CACHE_DIR: "." } },
  { name: ".yarn/berry", own: "yarn", variables: { YARN_GLOBAL_FOLDER: "." } },
  { name: ".local/share/pnpm/store", own: "pnpm/store", variables: { PNPM_HOME: "..", pnpm_config_store_dir: "." } },
  { name: "go/pkg", own: "go/pkg", variables: { GOPATH: "..", GOMODCACHE: "mod" } },
  { name: ".nuget/packages", own: "nuget", variables: { NUGET_PACKAGES: "." } },
  // These tools keep their settings beside their caches, so each cache is a link of its own.
  ...partsOf(".m2", "maven", ["repository", "wrapper"]),
  ...partsOf(".cargo", "cargo", ["registry", "git"]),
  ...partsOf(".cargo", "cargo", [".package-cache", ".package-cache-mutate", ".global-cache"], true),
  ...partsOf(".gradle", "gradle", [
    "caches",
    "daemon",
    "native",
    "wrapper",
    "jdks",
    "workers",
    "notifications",
    ".tmp",
  ]),
];

function partsOf(name: string, own: string, parts: string[], isFile?: true): Cache[] {
  return parts.map((part) => ({ name: join(name, part), own: join(own, part), isFile }));
}

export function cacheFolder(host: Host): string {
  return join(host.home, "cache");
}

/**
 * Returns where each cache's name in a home leads, and the variables that say so. One of the user's own is used if they
 * have made it writable. Missing folders are made, since a tool cannot make one through a link.
 */
export function openCaches(host: Host, files: FileAccess): { links: Map<string, string>; env: Env } {
  const links = new Map<string, string>();
  const env: Env = {};
  for (const { name, own, variables = {}, isFile } of CACHES) {
    const users = join(host.userHome, name);
    const isOpen = existsSync(users) && files.of(realPath(users)) === "write";
    const path = isOpen ? users : join(cacheFolder(host), own);
    const folder = isFile ? dirname(path) : path;
    if (!existsSync(folder)) attempt(() => makeRealFolder(folder));
    links.set(name, path);
    for (const [variable, below] of Object.entries(variables)) env[variable] = join(path, below);
  }
  return { links, env };
}
