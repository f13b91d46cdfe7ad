// The rules of `--allow-net`: which hosts and ports the commands of a strict run may reach.

export const HOST_RULE_HINT = "a host such as example.com, *.example.com, 10.0.0.5:8080 or [::1]:8080";

/** It lies above the ports that the kernel hands out, and away from those that projects listen on. */
export const PROXY_PORT = 61080;

const PROXY = `http://127.0.0.1:${PROXY_PORT}`;
const NOT_PROXIED = "localhost,127.0.0.1,::1,0.0.0.0";

/** These lead commands to the proxy that applies the rules. */
export const PROXY_VARIABLES = {
  http_proxy: PROXY,
  HTTP_PROXY: PROXY,
  https_proxy: PROXY,
  HTTPS_PROXY: PROXY,
  no_proxy: NOT_PROXIED,
  NO_PROXY: NOT_PROXIED,
};

const WEB_PORTS = [80, 443];

interface HostRule {
  /** A name, an address, or a name that starts with `*.`. */
  host: string;
  ports: number[];
}

/** Returns a host as URLs spell it, so that two spellings of one name or address compare equal. */
export function canonicalHost(host: string): string | undefined {
  if (!/^(\[[\da-f:.]+\]|[\p{L}\p{N}_][\p{L}\p{N}_.-]*)$/iu.test(host)) return undefined;
  return URL.parse(`http://${host}`)?.hostname.replace(/\.$/, "");
}

/** Reads `HOST[:PORT]`. Returns undefined if the text is anything else. */
export function parseHostRule(text: string): HostRule | undefined {
  const bracketed = /^[\da-f]*:[\da-f]*:[\da-f:.]*$/i.test(text) ? `[${text}]` : text;
  const [, wildcard = "", name = "", port] = /^(\*\.)?(.+?)(?::(\d{1,5}))?$/.exec(bracketed) ?? [];
  const host = canonicalHost(name);
  if (!host || wildcard && /^\[|^[\d.]+$/.test(host)) return undefined;
  if (port === undefined) return { host: wildcard + host, ports: WEB_PORTS };
  return Number(port) >= 1 && Number(port) <= 65535 ? { host: wildcard + host, ports: [Number(port)] } : undefined;
}

/** Tells whether the rules let a command reach this canonical host and port. */
export function allowsHost(rules: string[], host: string, port: number): boolean {
  return parseAll(rules).some((rule) => covers(rule.host, host) && rule.ports.includes(port));
}

/** Returns the rule that allows this host and port. */
export function ruleFor(host: string, port: number): string {
  return WEB_PORTS.includes(port) ? host : `${host}:${port}`;
}

/** Returns rules that allow exactly what both lists allow. */
export function commonHosts(first: string[], second: string[]): string[] {
  const common = parseAll(first).flatMap((a) =>
    parseAll(second).flatMap((b) => {
      if (!covers(a.host, b.host) && !covers(b.host, a.host)) return [];
      const host = covers(a.host, b.host) ? b.host : a.host;
      const ports = a.ports.filter((port) => b.ports.includes(port));
      return ports.length === WEB_PORTS.length ? [host] : ports.map((port) => `${host}:${port}`);
    })
  );
  return [...new Set(common)];
}

function parseAll(rules: string[]): HostRule[] {
  return rules.flatMap((rule) => parseHostRule(rule) ?? []);
}

function covers(pattern: string, host: string): boolean {
  return pattern === host || pattern.startsWith("*.") && host.endsWith(pattern.slice(1));
}
