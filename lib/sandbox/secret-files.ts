import { join } from "node:path";
import type { Host } from "../core/host.ts";
import { isLink, realPath } from "../system/paths.ts";
import { attempt } from "../util/errors.ts";

const PROCESS_SECRETS = /^\/proc\/(\d+\/(task\/\d+\/)?(environ|mem|cmdline)|kcore)$/;

/** Returns the files that hold helix's secrets. They are real paths, since people link them into a dotfiles folder. */
export function secretFiles(host: Host): string[] {
  const paths = ["config.json", "mcp.json", "mcp-logins.json", "api-token"].map((name) => join(host.home, name));
  // The home is a real path already, so only a link needs following.
  return paths.map((path) => isLink(path) && attempt(() => realPath(path)) || path);
}

/** Returns a test of whether a real path could give away one of helix's secrets. */
export function secretTest(host: Host): (real: string) => boolean {
  const files = secretFiles(host);
  return (real) => files.includes(real) || PROCESS_SECRETS.test(real);
}
