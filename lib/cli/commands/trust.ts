import { resolve } from "node:path";
import { openHost } from "../../config/load.ts";
import { setTrust, trustedBy } from "../../project/trust.ts";
import { realPath } from "../../system/paths.ts";
import { realDirectory } from "../../system/place.ts";
import type { Invocation } from "../arguments.ts";
import { sanitize } from "../terminal/streams.ts";

export function trust(invocation: Invocation): number {
  const host = openHost(invocation.launch);
  const [removing, withHooks] = [invocation.has("remove"), invocation.has("hooks")];
  const named = resolve(host.cwd, invocation.operands[0] ?? ".");
  // A folder that no longer exists can still be removed from the list.
  const folder = removing ? realPath(named) : realDirectory(named);
  // With --hooks, granting covers more and removing covers less.
  if (!removing || !withHooks) setTrust(host, folder, "project", !removing);
  if (removing || withHooks) setTrust(host, folder, "hooks", !removing);

  const [forProject, forHooks] = [trustedBy(host, folder), trustedBy(host, folder, "hooks")];
  const trustedFolder = withHooks ? forHooks : forProject;
  const { out, err } = invocation.terminal;
  if (invocation.has("json")) out.json({ path: folder, trusted: Boolean(forProject), hooks: Boolean(forHooks) });
  else if (!removing) {
    const files = forHooks ? ".mcp.json files and hooks" : ".mcp.json files";
    const meaning = `Their ${files} may now start programs, whatever they come to say.`;
    out.line(sanitize(`Trusted ${folder} and all below it. ${meaning}`));
  } else if (!trustedFolder) {
    out.line(sanitize(withHooks ? `The hooks of ${folder} are not trusted.` : `${folder} is not trusted.`));
  }
  if (!removing || !trustedFolder) return 0;
  const command = `helix trust --remove ${withHooks ? "--hooks " : ""}${trustedFolder}`;
  err.line(sanitize(`helix: ${folder} is still trusted, as part of ${trustedFolder}. Run: ${command}`));
  return 1;
}
