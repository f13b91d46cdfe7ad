// Gives a strict run those of the user's git settings that decide what a commit holds. The rest may hold tokens.
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Host } from "../../core/host.ts";
import type { Policy } from "../../core/policy.ts";
import { readDocument } from "../../system/files.ts";
import { isInside, realPath, resolveTyped } from "../../system/paths.ts";
import { killOnAbort, readUpTo, startProcess } from "../../system/process.ts";
import { attempt } from "../../util/errors.ts";

const COPIED = /^(user\.(name|email)|core\.(autocrlf|eol)|init\.defaultbranch|safe\.directory|filter\.lfs\.\w+)$/;
/** The lists that git looks for in ~/.config/git, and the settings that move them. */
const LISTS = { ignore: "core.excludesfile", attributes: "core.attributesfile" };
const TIMEOUT_MS = 10_000;

type Setting = [key: string, value: string];

/** Returns the folder that a run sees as ~/.config/git. */
export function gitSettingsFolder(temp: string): string {
  return join(temp, ".git-settings");
}

/** Fills that folder, unless it exists, in which case a command may have put anything in its place. */
export async function copyGitSettings(host: Host, policy: Policy, temp: string): Promise<void> {
  const folder = gitSettingsFolder(temp);
  if (!attempt(() => (mkdirSync(folder), true))) return;
  const settings = await readSettings(host, policy);
  writeFileSync(join(folder, "config"), settings.filter(([key]) => COPIED.test(key)).map(asSection).join(""));

  const usualFolder = join(policy.env.XDG_CONFIG_HOME || "~/.config", "git");
  for (const [name, key] of Object.entries(LISTS)) {
    const named = new Map(settings).get(key) ?? join(usualFolder, name);
    const path = resolveTyped(named, policy.place.root, host.userHome);
    if (isOutOfReach(policy, path)) attempt(() => writeFileSync(join(folder, name), readDocument(path)));
  }
}

async function readSettings(host: Host, policy: Policy): Promise<Setting[]> {
  const { place, env } = policy;
  // This git runs unconfined, so it must not be one that an agent has put on the PATH, nor open a private clone.
  const PATH = env.PATH?.split(":").filter((folder) => isOutOfReach(policy, folder)).join(":") || undefined;
  const options = { cwd: place.mirror ? "/" : place.root, env: { ...env, PATH } };
  const argv = ["git", "config", "--global", "--includes", "--null", "--list"];
  // Without git there is nothing to copy.
  const git = await startProcess(host, argv, options).catch(() => undefined);
  if (!git) return [];
  const listing = await killOnAbort(git, AbortSignal.timeout(TIMEOUT_MS), readUpTo(git.stdout, 1024 * 1024));
  return [...listing.toString().matchAll(/([^\n\0]+)(?:\n([^\0]*))?\0/g)].map((
    [, key = "", value = "true"],
  ) => [key, value]);
}

/** Tells whether a path exists, and lies where no agent could have written it. */
function isOutOfReach({ place, write }: Policy, path: string): boolean {
  const writable = [place.root, ...write.folders, ...write.neighbours];
  return path.startsWith("/") && existsSync(path) &&
    !writable.some((top) => isInside(path, top) || isInside(realPath(path), top));
}

function asSection([key, value]: Setting): string {
  const [, section, subsection, name] = /^(\w+)(?:\.(\w+))?\.(\w+)$/.exec(key)!;
  return `[${section}${subsection ? ` "${subsection}"` : ""}]\n${name} = ${JSON.stringify(value)}\n`;
}
