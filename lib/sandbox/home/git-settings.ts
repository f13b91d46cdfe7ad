// Gives commands those of the user's git settings that decide what a commit holds, and how a host is reached. The rest
// may hold credentials.
import { join } from "node:path";
import { credentialsIn, withoutShownCredentials } from "../../core/credentials.ts";
import type { Env, Host } from "../../core/host.ts";
import type { Policy } from "../../core/policy.ts";
import { readDocument } from "../../system/files.ts";
import { resolveTyped } from "../../system/paths.ts";
import { killOnAbort, readUpTo, startProcess } from "../../system/process.ts";
import { attempt } from "../../util/errors.ts";
import { LIST_GIT_CONFIG, parseGitConfig } from "../../util/git-config.ts";
import { shellQuoted } from "../../util/text.ts";
import { Cached } from "../../util/cached.ts";
import type { FileAccess } from "../files/access.ts";

const COPIED = new RegExp(`^(${
  [
    "user\\.(name|email)|core\\.(autocrlf|eol)|init\\.defaultbranch|safe\\.directory|filter\\.lfs\\.\\w+",
    "pull\\.(rebase|ff)|protocol\\.file\\.allow|http\\.(.+\\.)?ssl(cainfo|verify)",
    // A rule that leads to SSH would make a public repository need a key.
    "url\\.https?://.+\\.insteadof",
  ].join("|")
})$`);
const PROXY = /^http\.(.+\.)?proxy$/;
/** The lists that git looks for in ~/.config/git, and the settings that move them. */
const LISTS = { ignore: "core.excludesfile", attributes: "core.attributesfile" };
const TIMEOUT_MS = 10_000;

export interface GitSetting {
  key: string;
  value: string;
  /** Whether it comes from where no agent could have written it. Only then may a path in it open anything. */
  isTrusted: boolean;
}

const listings = new Cached<Promise<string>>();

/** Returns the settings of the system, the user and the environment, and apart from them the repository's. */
export async function readGitSettings(
  host: Host,
  policy: Policy,
  files: FileAccess,
): Promise<{ user: GitSetting[]; repository: GitSetting[] }> {
  const { place, variables: { user } } = policy;
  // This git runs unconfined, so it must not be one that an agent has put on the PATH, nor open a private clone.
  const PATH = user.PATH?.split(":").filter((folder) => files.isOutOfReach(folder)).join(":") || undefined;
  const cwd = place.mirror ? "/" : place.root;
  const listing = await listings.get(JSON.stringify([host.userHome, cwd, PATH]), async () => {
    const argv = ["git", ...LIST_GIT_CONFIG];
    // Without git there is nothing to copy.
    const git = await startProcess(host, argv, { cwd, env: { ...user, PATH } }).catch(() => undefined);
    if (!git) return "";
    return String(await killOnAbort(git, AbortSignal.timeout(TIMEOUT_MS), readUpTo(git.stdout, 1024 * 1024)));
  });
  const settings = parseGitConfig(listing).map(({ scope, origin, key, value }) => {
    return { scope, key, value, isTrusted: scope === "command" || files.isOutOfReach(origin.replace(/^file:/, "")) };
  });
  return {
    // Git reads the system's file itself, and would send a header from it twice.
    user: settings.filter(({ scope, key }) =>
      scope === "global" || scope === "command" || scope === "system" && !key.startsWith("http.")
    ),
    repository: settings.filter(({ scope }) => scope === "local" || scope === "worktree"),
  };
}

/** Returns the variable that keeps git from using the logins in a repository's own settings. It is what `git -c` sets. */
export function withoutLogins(repository: GitSetting[]): Env {
  const overrides = repository.flatMap(({ key, value }) => {
    if (/^(http\.(.+\.)?extraheader|credential\.(.+\.)?helper)$/.test(key)) return [[key, ""]];
    const address = /^remote\..+url$/.test(key) && credentialsIn(value).length && value;
    return address ? [[`url.${withoutShownCredentials(address)}.insteadOf`, address]] : [];
  });
  const quoted = overrides.map((pair) => pair.map(shellQuoted).join("="));
  return quoted.length ? { GIT_CONFIG_PARAMETERS: quoted.join(" ") } : {};
}

/** Returns the settings that any command may have. */
export function harmlessGitSettings(settings: GitSetting[], { isolated }: Policy): GitSetting[] {
  const kept = settings.filter(({ key }) => COPIED.test(key) || PROXY.test(key) && !isolated)
    .filter(({ key }) => !credentialsIn(key).length)
    .map((setting) => ({ ...setting, value: withoutShownCredentials(setting.value) }));
  // An empty value cancels the helpers that the system's configuration names.
  return [...kept, { key: "credential.helper", value: "", isTrusted: true }];
}

/** Returns the texts of the user's lists of ignored files and of attributes, by their names in ~/.config/git. */
export function gitLists(host: Host, settings: GitSetting[], files: FileAccess): [name: string, text: string][] {
  const usualFolder = join(host.env.XDG_CONFIG_HOME || "~/.config", "git");
  return Object.entries(LISTS).flatMap(([name, key]) => {
    const named = settings.findLast((setting) => setting.key === key && setting.isTrusted)?.value;
    const path = resolveTyped(named ?? join(usualFolder, name), host.userHome, host.userHome);
    const text = files.isOutOfReach(path) && attempt(() => readDocument(path));
    return text ? [[name, text]] : [];
  });
}
