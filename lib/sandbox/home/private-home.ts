// This folder makes the home that commands get in place of the user's. It holds the user's settings without their
// credentials, and links to helix's caches and to what the run may read. All else is missing from it, which tools
// expect, whereas many give up on a file that exists and cannot be opened.
import { existsSync } from "node:fs";
import { basename, join, relative } from "node:path";
import type { Env, Host } from "../../core/host.ts";
import type { Policy } from "../../core/policy.ts";
import { accountHomes } from "../../system/accounts.ts";
import { listFolder, readDocument } from "../../system/files.ts";
import { isInside, linksOnTheWay, realPath, realPaths, resolveTyped } from "../../system/paths.ts";
import { attempt } from "../../util/errors.ts";
import { asGitConfig } from "../../util/git-config.ts";
import type { FileAccess, Link } from "../files/access.ts";
import { openCaches } from "./caches.ts";
import { HomeFolder } from "./folder.ts";
import { findGitCredentials } from "./git-credentials.ts";
import { gitLists, harmlessGitSettings, readGitSettings, withoutLogins } from "./git-settings.ts";
import { findSettings, INSTALLED, readSettings } from "./package-settings.ts";

/** These name the user's own caches. */
const CACHE_SETTING = /^(localRepository|(store|cache|state)-?dir|(cache|global)-?folder)$/i;
/** An isolated run has helix's proxy, and can reach no other. */
const PROXY_SETTING = /^(https?[-_]?)?proxy$/i;
/**
 * pnpm asks before it links anew what was installed from another store, and so would fail. Before version 11 only `ci`
 * stops that, and the second line keeps `ci` from freezing the lockfile.
 */
const PNPM_NEVER_ASKS = "ci=true\nprefer-frozen-lockfile=true\n";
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
  const { user: gitSettings, repository } = await readGitSettings(host, policy, files);
  const git = policy.read.gitCredentials ? findGitCredentials(host, gitSettings, files) : undefined;
  for (const secret of git?.secrets ?? []) policy.secrets.add(secret);

  const folder = new HomeFolder();
  const caches = openCaches(host, files);
  for (const [name, target] of caches.links) folder.addLink(name, target);
  const settings = addSettings(folder, host, policy, files);
  folder.prependTo(".config/pnpm/rc", `store-dir=${caches.env.pnpm_config_store_dir}\n${PNPM_NEVER_ASKS}`);
  const copied = [...harmlessGitSettings(gitSettings, policy), ...git?.settings ?? []];
  folder.addFile(".config/git/config", asGitConfig(copied));
  for (const [name, text] of gitLists(host, gitSettings, files)) folder.addFile(`.config/git/${name}`, text);
  for (const [name, text] of git?.files ?? []) folder.addFile(name, text);

  const trustedTexts = [...settings.texts, asGitConfig(copied.filter(({ isTrusted }) => isTrusted))];
  const readable = [certificatesIn(trustedTexts, host, files), settings.readable, git?.readable, git?.sockets]
    .flatMap((paths) => paths ?? []);
  for (const { path, target } of linksToShown(host, policy, files, readable)) {
    folder.addLink(relative(host.userHome, path), target);
  }
  const path = folder.build(host);
  const [accountHome = host.userHome] = realPaths([accountHomes().get(process.geteuid?.()) ?? ""]);
  return {
    path,
    env: { ...caches.env, ...git?.env ?? withoutLogins(repository), ...variablesFor(path, temp, host, policy, files) },
    readable: [path, ...readable],
    sockets: git?.sockets ?? [],
    links: [".m2", ".gradle"].map((name) => ({ path: join(accountHome, name), target: join(path, name) })),
    cleanSettings: settings.clean,
    filteredSettings: settings.filtered,
  };
}

interface AddedSettings {
  texts: string[];
  /** The originals that commands need too. */
  readable: string[];
  clean: string[];
  filtered: string[];
}

/** Adds a copy of each settings file, or a link if the run may read the file itself. */
function addSettings(folder: HomeFolder, host: Host, policy: Policy, files: FileAccess): AddedSettings {
  const added: AddedSettings = { texts: [], readable: [], clean: [], filtered: [] };
  for (const file of findSettings(host)) {
    const real = realPath(file.path);
    const isShown = files.of(real) !== "hidden";
    if (isShown) folder.addLink(file.name, real);
    // An agent could have made it a link to any file.
    if (!files.isOutOfReach(file.path) || files.of(file.path) === "write") continue;
    const { text, removed, isClean } = readSettings(file, {
      hasVariable: (name) => name in policy.env,
      omits: (key) => CACHE_SETTING.test(key) || policy.isolated && PROXY_SETTING.test(key),
    });
    for (const secret of removed) policy.secrets.add(secret);
    folder.addFile(file.name, text);
    added.texts.push(text);
    // Maven before 3.9 cannot be led to a copy. The passwords in this file's comments are Maven's own examples.
    if (file.name === INSTALLED.maven.name && !removed.length) added.readable.push(file.path);
    else if (isClean) added.clean.push(file.path);
    else if (!isShown) added.filtered.push(file.path);
  }
  return added;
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
  // A clone and the git objects that it borrows are left out, so that a fleet needs one home.
  const isOfThisJob = (path: string): boolean =>
    basename(path) === "objects" || isInside(path, home) && !context.includes(path);
  const shown = [...files.entries].filter(([path, access]) => access !== "hidden" && !isOfThisJob(path))
    .map(([path]) => isInside(userHome, path) ? userHome : path);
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
  const hasSpace = /\s/.test(path);
  const javaHome = hasSpace
    ? { MAVEN_OPTS: env.MAVEN_OPTS, JAVA_TOOL_OPTIONS: `-Duser.home="${path}"` }
    : { MAVEN_OPTS: extend("MAVEN_OPTS", `-Duser.home=${path}`) };
  const [npmrc, mavenSettings] = [INSTALLED.npm, INSTALLED.maven].map(({ name }) => join(path, name))
    .map((copy) => existsSync(copy) ? copy : undefined);
  return {
    HOME: files.of(userHome) === "write" ? userHome : path,
    CARGO_HOME: join(path, ".cargo"),
    GRADLE_USER_HOME: join(path, ".gradle"),
    // A daemon stays in the sandbox that started it, so no other run may find it.
    GRADLE_OPTS: extend("GRADLE_OPTS", `"-Dorg.gradle.daemon.registry.base=${join(temp, "gradle-daemon")}"`),
    ...javaHome,
    MAVEN_ARGS: mavenSettings && !hasSpace ? extend("MAVEN_ARGS", `-gs ${mavenSettings}`) : env.MAVEN_ARGS,
    pnpm_config_confirm_modules_purge: "false",
    npm_config_globalconfig: npmrc,
    // An agent in a subfolder has its repository's .git on another mount, where git would not look.
    GIT_DISCOVERY_ACROSS_FILESYSTEM: "1",
  };
}
