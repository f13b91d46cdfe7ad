// Makes the private clones in which agents work.
import { mkdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { withoutCredentials } from "../core/secrets.ts";
import { readFileInside, removeFolder } from "../system/files.ts";
import { realPath } from "../system/paths.ts";
import { asGitConfig, LIST_GIT_CONFIG, parseGitConfig } from "../util/git-config.ts";
import { gitDirOf, isUrl } from "./clone.ts";
import { FALLBACK_IDENTITY } from "./commits.ts";
import { type ConfigEntry, type Git, gitFailure } from "./git.ts";

/** The settings of a source that are written into its private clones. */
const COPIED = /^(user\.(name|email)|core\.sshcommand|lfs\.url|filter\.lfs\..*)$/;
/** These are too, for `origin` and for any other remote that a partial clone fetches its files from. */
const OF_REMOTE = /^remote\.(.+)\.(url|promisor|partialclonefilter)$/;
/** The settings of a source that may hold credentials. helix's git is given them, and the clone is not. */
const CREDENTIALS = /^(http|credential|url)\./;
const GIT_FOLDERS = ["objects/pack", "refs/heads", "refs/tags"];

const initialConfigs = new Map<string, string>();

/**
 * Makes a private clone that shares its source's objects, on a new branch at `commit`. Nothing can be pushed from it.
 * Returns git in the clone with the source's credentials, which may be used only until an agent has been there.
 *
 * It writes what `git clone --shared` would. That command starts six processes, and shares nothing with a shallow source.
 */
export async function makeClone(source: Git, path: string, commit: string, branch: string): Promise<Git> {
  await removeFolder(path);
  const { copied, credentials } = await readSettings(source);
  const clone = source.at(path).withConfig(credentials);
  for (const folder of GIT_FOLDERS) mkdirSync(join(path, ".git", folder), { recursive: true });
  const files = {
    config: await initialConfig(clone, commit.length === 64 ? "sha256" : "sha1") + configOf(source, copied),
    HEAD: `ref: refs/heads/${branch}\n`,
    ...await borrowingFrom(source),
    ...await refsOf(source),
  };
  for (const [name, text] of Object.entries(files)) {
    const file = join(path, ".git", name);
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, text);
  }
  await checkOutWhole(clone, branch, commit);
  return clone;
}

/** Returns what `git init` finds out about a file system, such as whether it has modes. Each is looked at only once. */
async function initialConfig(clone: Git, hash: string): Promise<string> {
  const key = `${statSync(clone.dir).dev} ${hash}`;
  if (!initialConfigs.has(key)) {
    const format = { GIT_DEFAULT_HASH: hash, GIT_DEFAULT_REF_FORMAT: "files" };
    await clone.withEnv(format).text(["init", "--quiet", "--template="]);
    initialConfigs.set(key, readFileSync(join(clone.dir, ".git/config"), "utf8"));
  }
  return initialConfigs.get(key)!;
}

/** Git can exit with 0 after leaving out a file that it cannot read, and the job would then commit its removal. */
async function checkOutWhole(clone: Git, branch: string, commit: string): Promise<void> {
  const { code, stderr } = await clone.result(["checkout", "--quiet", "-B", branch, commit]);
  if (!code && (!stderr || !(await clone.paths(["ls-files", "--deleted", "-z"])).length)) return;
  throw gitFailure("checkout", { code, stderr });
}

/** Sorts a source's settings into those that a clone gets, and those that it must not see. */
async function readSettings(source: Git): Promise<{ copied: ConfigEntry[]; credentials: ConfigEntry[] }> {
  const settings = parseGitConfig(await source.text(LIST_GIT_CONFIG));
  const promisors = settings.map(({ key, value }) =>
    key === "extensions.partialclone" ? value : /^remote\.(.+)\.promisor$/.exec(key)?.[1]
  );
  const remotes = new Set(["origin", ...promisors.filter(Boolean)]);
  const copied: ConfigEntry[] = [];
  const credentials: ConfigEntry[] = [];
  for (const { scope, key, value } of settings) {
    // Git reads the other scopes itself, and would send a header that it was given twice two times.
    if (CREDENTIALS.test(key) && (scope === "local" || scope === "worktree")) credentials.push([key, value]);
    if (key === "extensions.partialclone") copied.push([`remote.${value}.promisor`, "true"]);
    if (!COPIED.test(key) && !remotes.has(OF_REMOTE.exec(key)?.[1])) continue;
    copied.push([key, withoutCredentials(value)]);
    const withLogin = /^https?:\/\/[^/\s]*@[^/]*\//i.exec(value)?.[0];
    if (withLogin) credentials.push([`url.${withLogin}.insteadOf`, withoutCredentials(withLogin)]);
  }
  return { copied, credentials };
}

function configOf(source: Git, copied: ConfigEntry[]): string {
  const { addresses = [], others = [] } = Object.groupBy(
    copied,
    ([key]) => /^remote\..+\.url$/.test(key) ? "addresses" : "others",
  );
  // Submodules with relative addresses, LFS and partial clones all fetch from the real remote, at its first address.
  const remotes = new Map([["remote.origin.url", source.dir], ...addresses.toReversed()]);
  const settings = new Map([
    ["user.name", FALLBACK_IDENTITY.name],
    ["user.email", FALLBACK_IDENTITY.email],
    ["remote.origin.fetch", "+refs/heads/*:refs/remotes/origin/*"],
    // Submodules share objects too, where the source has them.
    ["submodule.alternateLocation", "superproject"],
    ["submodule.alternateErrorStrategy", "info"],
    ...others,
  ]);
  for (const [key, address] of remotes) {
    settings.set(key, isUrl(address) ? address : resolve(source.dir, address));
    settings.set(key.replace(/url$/, "pushurl"), "helix-does-the-pushing");
  }
  return asGitConfig([...settings].map(([key, value]) => ({ key, value })));
}

/** Returns the files that give a clone its source's objects. */
async function borrowingFrom(source: Git): Promise<Record<string, string>> {
  const gitDir = await gitDirOf(source);
  const shallow = readFileInside(realPath(gitDir), "shallow");
  return {
    "objects/info/alternates": `${join(gitDir, "objects")}\n`,
    ...shallow && { shallow: shallow.toString() },
  };
}

/** Returns the files that give a clone its source's tags, its branches as origin's, and its current branch. */
async function refsOf(source: Git): Promise<Record<string, string>> {
  const listing = await source.text([
    "for-each-ref",
    "--format=%(objectname) %(refname) %(HEAD)",
    "refs/heads",
    "refs/tags",
  ]);
  const refs = listing.split("\n").filter(Boolean).map((line) => line.split(" "));
  const inClone = (name: string): string => name.replace(/^refs\/heads\//, "refs/remotes/origin/");
  const packed = refs.map(([id, name = ""]) => `${id} ${inClone(name)}\n`).join("");
  const [id, current] = refs.find(([, , mark]) => mark === "*") ?? [];
  if (!current) return { "packed-refs": packed };
  return { "packed-refs": `${id} ${current}\n${packed}`, "refs/remotes/origin/HEAD": `ref: ${inClone(current)}\n` };
}
