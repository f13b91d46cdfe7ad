// This folder makes the home that commands get in place of the user's. It holds the user's settings without their
// credentials, and links to helix's caches and to what the run may read. All else is missing from it, which tools
// expect, whereas many give up on a file that exists and cannot be opened.
import { readFileSync } from "node:fs";
import { join, relative } from "node:path";
import type { Env, Host } from "../../core/host.ts";
import type { Policy } from "../../core/policy.ts";
import { listFolder, readDocument } from "../../system/files.ts";
import { isInside, linksOnTheWay, realPath, resolveTyped } from "../../system/paths.ts";
import { attempt } from "../../util/errors.ts";
import type { FileAccess, Link } from "../files/access.ts";
import { openCaches } from "./caches.ts";
import { HomeFolder } from "./folder.ts";
import { findGitCredentials } from "./git-credentials.ts";
import { asGitConfig, gitLists, harmlessGitSettings, readGitSettings } from "./git-settings.ts";
import { findSettings, readSettings } from "./package-settings.ts";

/** These name the user's own caches. */
const CACHE_SETTING = /^(localRepository|(store|cache|state)-?dir|(cache|global)-?folder)$/i;
/** An isolated run has helix's proxy, and can reach no other. */
const PROXY_SETTING = /^(https?[-_]?)?proxy$/i;
const CERTIFICATE_SETTING = /\b(?:cafile|cainfo|sslcainfo|cert|\w*caFilePath)["']?\s*[=: ]\s*["']?(~?\/[^\n"']+)/gi;

export interface PrivateHome {
  path: string;
  /** The variables that lead tools there. */
  env: Env;
  /** What commands may read besides the run's files, by paths that may lead through links. */
  readable: string[];
  sockets: string[];
  /** Where programs that ignore `HOME` look, and what they should find. */
  links: Link[];
  /** The user's settings files that hold no credential. Cargo and Yarn read those in any folder above a project. */
  cleanSettings: string[];
  /** Those from which a credential was taken out. */
  filteredSettings: string[];
}

export async function makePrivateHome(
  host: Host,
  policy: Policy,
  files: FileAccess,
  temp: string,
): Promise<PrivateHome> {
  const gitSettings = await readGitSettings(host, policy, files);
  const git = policy.read.gitCredentials ? findGitCredentials(host, gitSettings, files) : undefined;
  for (const secret of git?.secrets ?? []) policy.secrets.add(secret);

  const folder = new HomeFolder();
  const caches = openCaches(host, files);
  for (const [name, target] of caches.links) folder.addLink(name, target);
  const settings = addSettings(folder, host, policy, files);
  const copied = [...harmlessGitSettings(gitSettings, policy), ...git?.settings ?? []];
  folder.addFile(".config/git/config", asGitConfig(copied));
  for (const [name, text] of gitLists(host, gitSettings, files)) folder.addFile(`.config/git/${name}`, text);
  for (const [name, text] of git?.files ?? []) folder.addFile(name, text);

  const trustedTexts = [...settings.texts, asGitConfig(copied.filter(({ isTrusted }) => isTrusted))];
  const readable = [...certificatesIn(trustedTexts, host, files), ...git?.readable ?? [], ...git?.sockets ?? []];
  for (const { path, target } of linksToShown(host, policy, files, readable)) {
    folder.addLink(relative(host.userHome, path), target);
  }
  const path = folder.build(host);
  return {
    path,
    env: { ...caches.env, ...git?.env, ...variablesFor(path, temp, host, policy, files) },
    readable: [path, ...readable],
    sockets: git?.sockets ?? [],
    links: [".m2", ".gradle"].map((name) => ({ path: join(accountHome(host), name), target: join(path, name) })),
    cleanSettings: settings.clean,
    filteredSettings: settings.filtered,
  };
}

/** Adds a copy of each settings file, or a link if the run may read the file itself. */
function addSettings(
  folder: HomeFolder,
  host: Host,
  { env, isolated, secrets }: Policy,
  files: FileAccess,
): { texts: string[]; clean: string[]; filtered: string[] } {
  const found = { texts: [] as string[], clean: [] as string[], filtered: [] as string[] };
  for (const file of findSettings(host)) {
    const isShown = files.of(realPath(file.path)) !== "hidden";
    if (isShown) folder.addLink(file.name, realPath(file.path));
    // An agent could have made it a link to any file.
    if (!files.isOutOfReach(file.path)) continue;
    const { text, removed, isClean } = readSettings(file, {
      hasVariable: (name) => name in env,
      omits: (key) => CACHE_SETTING.test(key) || isolated && PROXY_SETTING.test(key),
    });
    for (const secret of removed) secrets.add(secret);
    folder.addFile(file.name, text);
    found.texts.push(text);
    if (isClean) found.clean.push(file.path);
    else if (!isShown) found.filtered.push(file.path);
  }
  return found;
}

/** Returns the files of certificates that these settings name, which a mirror often needs. */
function certificatesIn(texts: string[], { userHome }: Host, files: FileAccess): string[] {
  return texts.flatMap((text) => [...text.matchAll(CERTIFICATE_SETTING)])
    .map(([, path = ""]) => resolveTyped(path.trim(), userHome, userHome))
    .filter((path) => {
      const text = files.isOutOfReach(path) && attempt(() => readDocument(path)) || "";
      return text.includes("BEGIN CERTIFICATE") && !text.includes("PRIVATE KEY");
    });
}

/** Returns a link for each path in the user's home by which the run reaches something. */
function linksToShown(host: Host, { place, read }: Policy, files: FileAccess, more: string[]): Link[] {
  const { userHome, home } = host;
  const context = read.context.map(({ real }) => real).filter((real) => !isInside(real, place.root));
  // What differs from one job to the next is left out, so that a fleet needs one home.
  const shown = [...files.entries].filter(([path, access]) =>
    access !== "hidden" && !path.endsWith("/objects") && !isInside(path, place.root + "/") &&
    (!isInside(path, home) || context.includes(path))
  ).map(([path]) => isInside(userHome, path) ? userHome : path);
  // A path that the user named has been resolved, so the links that they know it by are looked for.
  const usual = [userHome, join(userHome, ".config")].flatMap((folder) =>
    listFolder(folder).filter((entry) => entry.isSymbolicLink()).map(({ name }) => join(folder, name))
  ).flatMap(linksOnTheWay).filter(({ target }) => files.of(target) !== "hidden");
  return [...files.links, ...usual, ...[...shown, ...more].sort().map((path) => ({ path, target: path }))]
    .filter(({ path }) => isInside(path, userHome));
}

function variablesFor(path: string, temp: string, { userHome }: Host, { env }: Policy, files: FileAccess): Env {
  const extend = (name: string, option: string): string => [env[name], option].filter(Boolean).join(" ");
  // The JVM ignores HOME. Maven splits its options at spaces, and the variable that allows quotes makes Java print it.
  const javaHome = /\s/.test(path)
    ? { MAVEN_OPTS: env.MAVEN_OPTS, JAVA_TOOL_OPTIONS: `-Duser.home="${path}"` }
    : { MAVEN_OPTS: extend("MAVEN_OPTS", `-Duser.home=${path}`) };
  return {
    HOME: files.of(userHome) === "write" ? userHome : path,
    CARGO_HOME: join(path, ".cargo"),
    GRADLE_USER_HOME: join(path, ".gradle"),
    // A daemon stays in the sandbox that started it, so no other run may find it.
    GRADLE_OPTS: extend("GRADLE_OPTS", `"-Dorg.gradle.daemon.registry.base=${join(temp, "gradle-daemon")}"`),
    ...javaHome,
    // An agent in a subfolder has its repository's .git on another mount, where git would not look.
    GIT_DISCOVERY_ACROSS_FILESYSTEM: "1",
  };
}

/** Returns the home that the user database names. */
function accountHome({ userHome }: Host): string {
  const rows = attempt(() => readFileSync("/etc/passwd", "utf8"))?.split("\n").map((line) => line.split(":"));
  const home = rows?.find((fields) => fields[2] === String(process.geteuid?.()))?.[5];
  return home && attempt(() => realPath(home)) || userHome;
}
