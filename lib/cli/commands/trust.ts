import { resolve } from "node:path";
import { openHost } from "../../config/load.ts";
import { setTrust, trustedBy } from "../../project/trust.ts";
import { realPath } from "../../system/paths.ts";
import { realDirectory } from "../../system/place.ts";
import type { Invocation } from "../arguments.ts";
import { sanitize } from "../terminal/streams.ts";

export function trust(invocation: Invocation): number {
  const host = openHost(invocation.launch);
  const removing = invocation.has("remove");
  const named = resolve(host.cwd, invocation.operands[0] ?? ".");
  // A folder that no longer exists can still be removed from the list.
  const folder = removing ? realPath(named) : realDirectory(named);
  setTrust(host, folder, !removing);

  const trustedFolder = trustedBy(host, folder);
  const { out, err } = invocation.terminal;
  if (invocation.has("json")) out.json({ path: folder, trusted: trustedFolder !== undefined });
  else if (!removing) {
    const meaning = "Their .mcp.json files may now start programs, whatever they come to say.";
    out.line(sanitize(`Trusted ${folder} and all below it. ${meaning}`));
  } else if (!trustedFolder) out.line(sanitize(`${folder} is not trusted.`));
  if (!removing || !trustedFolder) return 0;
  err.line(
    sanitize(
      `helix: ${folder} is still trusted, as part of ${trustedFolder}. Run: helix trust --remove ${trustedFolder}`,
    ),
  );
  return 1;
}
