import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Env } from "../core/host.ts";
import { isInside } from "../system/paths.ts";
import { attempt } from "../util/errors.ts";

/** Where each tool keeps its files: a variable that moves the folder, its usual place, and the caches in it. */
const TOOL_HOMES: [variable: string | undefined, usual: string, caches: string[]][] = [
  ["XDG_CACHE_HOME", ".cache", ["."]],
  ["npm_config_cache", ".npm", ["."]],
  ["BUN_INSTALL", ".bun", ["install/cache"]],
  [undefined, ".yarn", ["berry"]],
  ["PNPM_HOME", ".local/share/pnpm", ["store"]],
  ["CARGO_HOME", ".cargo", ["registry", "git"]],
  ["GOPATH", "go", ["pkg"]],
  [undefined, ".m2", ["repository", "wrapper"]],
  ["GRADLE_USER_HOME", ".gradle", ["caches", "daemon", "native", "wrapper", ".tmp"]],
  [undefined, ".nuget", ["packages"]],
];
/** Variables that name a cache outright. */
const CACHE_VARIABLES = ["NPM_CONFIG_CACHE", "PIP_CACHE_DIR", "UV_CACHE_DIR", "GOCACHE", "GOMODCACHE", "CCACHE_DIR"];
/** Cargo keeps its locks beside `bin`, which must stay closed. */
const CARGO_LOCKS = [".package-cache", ".package-cache-mutate", ".global-cache"];

/**
 * Returns the usual tools' caches. With `create`, those that are missing are made, since Landlock can allow only what
 * exists and a confined tool could not make them.
 */
export function toolCaches(env: Env, userHome: string, create: boolean): string[] {
  const setTo = (variable = ""): string | undefined =>
    env[variable]?.startsWith("/") ? env[variable].split(":")[0] : undefined;
  const folders = [
    ...TOOL_HOMES.flatMap(([variable, usual, caches]) =>
      caches.map((name) => join(setTo(variable) ?? join(userHome, usual), name))
    ),
    ...CACHE_VARIABLES.flatMap((variable) => setTo(variable) ?? []),
  ];
  const locks = CARGO_LOCKS.map((name) => join(setTo("CARGO_HOME") ?? join(userHome, ".cargo"), name));
  const isMissing = (path: string): boolean =>
    create && !existsSync(path) && (!isInside(path, userHome) || existsSync(userHome));
  for (const folder of folders.filter(isMissing)) attempt(() => mkdirSync(folder, { recursive: true }));
  for (const lock of locks.filter(isMissing)) attempt(() => writeFileSync(lock, "", { flag: "wx" }));
  return [...folders, ...locks];
}
