// Finds a repository's path in a git address.
import { attempt } from "../util/errors.ts";
import type { RepoPath } from "./forge.ts";

const URL_ADDRESS = /^(?<scheme>https?|ssh|git\+ssh):\/\/(?<authority>[^/]+)(?<rest>.*)$/i;
const SCP_ADDRESS = /^(?<authority>(?:[^@/]+@)?(?:\[[^\]]+\]|[^:/]+)):(?<rest>.+)$/;
/** The hosts at which the hosted services take SSH on port 443. */
const SSH_ALIASES = new Map([["ssh.github.com", "github.com"], ["altssh.gitlab.com", "gitlab.com"]]);

/** Returns undefined if the address is not on the forge at `url`. Only GitLab `hasSubgroups`. */
export function repoPathIn(address: string, url: string, hasSubgroups: boolean): RepoPath | undefined {
  const remote = parseRemote(address.trim());
  const { host, hostname, pathname } = new URL(url);
  // SSH has a port of its own, and usually leaves out the path that the forge is served under.
  if (!remote || remote.host !== (remote.isSsh ? hostname : host)) return undefined;
  const prefix = pathname.replace(/\/?$/, "/");
  const starts = [...remote.path.startsWith(prefix) ? [prefix] : [], ...remote.isSsh ? ["/"] : []];
  return starts.map((start) => remote.path.slice(start.length)).find((path) => isRepoPath(path, hasSubgroups));
}

/** Splits an address by hand, since a URL parser would take the `?` of a glob for a query. */
function parseRemote(address: string): { isSsh: boolean; host: string; path: string } | undefined {
  const match = (address.includes("://") ? URL_ADDRESS : SCP_ADDRESS).exec(address);
  const { scheme = "ssh", authority, rest = "" } = match?.groups ?? {};
  const isSsh = !/^http/i.test(scheme);
  const url = authority ? URL.parse(`${isSsh ? "https" : scheme}://${authority}`) : null;
  if (!url) return undefined;
  const path = (attempt(() => decodeURI(rest)) ?? rest).split("/").filter(Boolean).join("/").replace(/\.git$/, "");
  return { isSsh, host: isSsh ? SSH_ALIASES.get(url.hostname) ?? url.hostname : url.host, path: `/${path}` };
}

function isRepoPath(path: string, hasSubgroups: boolean): boolean {
  const parts = path.split("/");
  return (hasSubgroups ? parts.length >= 2 : parts.length === 2) &&
    !parts.some((part) => /^(\.{0,2}|-)$/.test(part));
}
