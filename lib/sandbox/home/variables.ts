// The variables that would lead a tool past its private home, to the user's own settings and caches.
import { PROXY_VARIABLES } from "../../core/host-rules.ts";
import type { Env } from "../../core/host.ts";
import type { Policy } from "../../core/policy.ts";

/** npm reads its variables in any case. */
const LOCATIONS = new RegExp(
  `^(${
    [
      "HOME|XDG_(CACHE|CONFIG|STATE)_HOME|GIT_CONFIG_(GLOBAL|SYSTEM)",
      "p?npm_config_(userconfig|globalconfig|cache|cache_dir|store_dir)|PNPM_HOME|COREPACK_HOME|BUN_INSTALL_CACHE_DIR",
      "YARN_(CACHE|GLOBAL)_FOLDER|(PIP|UV)_(CONFIG_FILE|CACHE_DIR)|CARGO_HOME|GO(ENV|PATH|CACHE|MODCACHE)",
      "(MAVEN|GRADLE)_USER_HOME|NUGET_PACKAGES|CCACHE_DIR",
    ].join("|")
  })$`,
  "i",
);
/** The private home adds to what the user has in these. */
const EXTENDED = ["MAVEN_OPTS", "MAVEN_ARGS", "GRADLE_OPTS"];

/** Returns a policy's variables without those that the private home sets. One that `--env` spells out stays. */
export function withoutLocations({ env, variables: { named } }: Policy): Env {
  const stays = (name: string): boolean => !EXTENDED.includes(name) && (!LOCATIONS.test(name) || named.includes(name));
  return Object.fromEntries(Object.entries(env).filter(([name]) => stays(name)));
}

/** Returns the names of the withheld variables that commands do not have in some other form. */
export function missingVariables({ env, variables, isolated }: Policy): string[] {
  const isReplaced = (name: string): boolean => LOCATIONS.test(name) || isolated && name in PROXY_VARIABLES;
  return variables.withheld.filter((name) => !(name in env) && !isReplaced(name));
}
