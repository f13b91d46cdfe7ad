// Stores which directories the user trusts. Each grant is a file, so that concurrent writers cannot lose one.
import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { Host } from "../core/host.ts";
import { writeFile } from "../system/files.ts";
import { ancestors } from "../system/paths.ts";

/** `project` covers MCP servers, links and imports. `hooks` is a grant of its own. */
export type TrustScope = "project" | "hooks";

function recordOf(host: Host, folder: string, scope: TrustScope): string {
  return join(host.home, "trust", Bun.SHA256.hash(folder, "hex") + (scope === "hooks" ? ".hooks" : ""));
}

export function setTrust(host: Host, folder: string, scope: TrustScope, trusted: boolean): void {
  if (trusted) writeFile(recordOf(host, folder, scope), `${folder}\n`);
  else rmSync(recordOf(host, folder, scope), { force: true });
}

/** Returns the trusted directory that covers this one, if there is one. */
export function trustedBy(host: Host, folder: string, scope: TrustScope = "project"): string | undefined {
  return ancestors(folder).find((candidate) => existsSync(recordOf(host, candidate, scope)));
}
