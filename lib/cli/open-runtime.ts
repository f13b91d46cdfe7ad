import { loadConfig, openHost } from "../config/load.ts";
import type { Env } from "../core/host.ts";
import { Runtime } from "../runtime/runtime.ts";
import type { Invocation } from "./arguments.ts";
import { starterOf } from "./starter.ts";

/** Bun's `fetch` silently queues above this many open requests, and reads another limit only when the process starts. */
const FETCH_LIMIT = 256;
const FETCH_LIMIT_VARIABLE = "BUN_CONFIG_MAX_HTTP_REQUESTS";

export function openRuntime(invocation: Invocation, secrets?: string[]): Runtime {
  const { launch } = invocation;
  const host = openHost(launch);
  const config = loadConfig(host);
  const providers = Object.values(config.providers ?? {});
  const wanted = providers.reduce((sum, provider) => sum + (provider.maxConcurrent ?? 0), 0);
  if (wanted >= FETCH_LIMIT && !host.env[FETCH_LIMIT_VARIABLE]) {
    restart(invocation, { [FETCH_LIMIT_VARIABLE]: String(Math.min(wanted + FETCH_LIMIT, 65_535)) });
  }
  return new Runtime(host, config, secrets, starterOf(invocation));
}

/** Replaces this process with the same command and more variables. Call it before any work is begun. */
export function restart(
  { launch: { env }, terminal }: Invocation,
  more: Env,
  rewrite = (arg: string): string => arg,
): void {
  const args = process.argv.slice(Bun.isStandaloneExecutable ? 2 : 1).map(rewrite);
  terminal.err.writer.flush();
  process.execve!(process.execPath, [process.execPath, ...args], { ...env, ...more });
}
