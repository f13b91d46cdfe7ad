import type { Env } from "../core/host.ts";

const LOOPBACK = /^(127\.\d+\.\d+\.\d+|0\.0\.0\.0|\[::1?\]|(.+\.)?localhost\.?)$/;

/**
 * Fetches without Bun's five-minute limit on silence, so callers must set their own deadlines.
 * Loopback is reached directly, because a proxy would reach its own machine instead.
 */
export function patientFetch(url: string | URL, init?: RequestInit): Promise<Response> {
  const direct = LOOPBACK.test(new URL(url).hostname);
  return fetch(url, { ...init, timeout: false, ...direct && { proxy: false } } as RequestInit);
}

/** Returns the proxy that the user's variables choose for this URL, or undefined if it is reached directly. */
export function proxyFor(url: string | URL, env: Env): { variable: string; address: string } | undefined {
  const { protocol, hostname, host } = new URL(url);
  const scheme = protocol.slice(0, -1);
  const variable = [`${scheme}_proxy`, `${scheme.toUpperCase()}_PROXY`].find((name) => env[name]);
  const exempt = (env.no_proxy || env.NO_PROXY || "").split(",").map((entry) => entry.trim().replace(/^\./, ""))
    .some((entry) => entry === "*" || entry && [hostname, host].some((name) => `.${name}`.endsWith(`.${entry}`)));
  return !variable || exempt || LOOPBACK.test(hostname) ? undefined : { variable, address: env[variable]! };
}

/** Names the proxy that `patientFetch` uses for this URL, for error messages. Returns undefined if it uses none. */
export function describeProxy(url: string | URL, env: Env): string | undefined {
  const proxy = proxyFor(url, env);
  // Only what follows the credentials is shown.
  return proxy && `the proxy ${proxy.address.replace(/^.*(@|:\/\/)/, "")}, set by ${proxy.variable}`;
}
