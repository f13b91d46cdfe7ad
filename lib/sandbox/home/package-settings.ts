// Finds the user's settings for package managers. Commands get them without their credentials, and with their
// registries, since a private name would otherwise be looked up in public.
import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import type { Env, Host } from "../../core/host.ts";
import { listFolder, readDocument } from "../../system/files.ts";
import { realPath } from "../../system/paths.ts";
import { isSystem } from "../files/system.ts";
import { type Filter, type Filtered, type Format, withoutCredentials } from "./settings-formats.ts";

/** Each file's usual place in a home, its format, and the variable that names another file in its place. */
const FILES: [name: string, format: Format, variable?: string][] = [
  [".npmrc", "ini", "NPM_CONFIG_USERCONFIG"],
  [".config/pnpm/rc", "ini"],
  [".config/pnpm/config.yaml", "yaml"],
  [".yarnrc", "ini"],
  [".yarnrc.yml", "yaml"],
  [".bunfig.toml", "toml"],
  [".pip/pip.conf", "ini"],
  [".config/pip/pip.conf", "ini", "PIP_CONFIG_FILE"],
  [".config/uv/uv.toml", "toml", "UV_CONFIG_FILE"],
  [".config/pypoetry/config.toml", "toml"],
  [".cargo/config.toml", "toml"],
  [".cargo/config", "toml"],
  [".config/go/env", "ini", "GOENV"],
  [".m2/settings.xml", "xml"],
  [".m2/toolchains.xml", "xml"],
  [".gradle/gradle.properties", "properties"],
  [".gradle/init.gradle", "script"],
  [".gradle/init.gradle.kts", "script"],
  [".gemrc", "ini"],
  [".asdfrc", "ini"],
  [".config/mise/config.toml", "toml"],
  ["Library/Application Support/pip/pip.conf", "ini"],
  ["Library/Application Support/go/env", "ini"],
  ["Library/Preferences/pnpm/rc", "ini"],
];
/** The settings that lie in a program's own installation. Their copies need a variable to be found. */
export const INSTALLED = {
  npm: {
    name: ".config/npm/npmrc",
    program: "node",
    below: "etc/npmrc",
    format: "ini",
    variable: "NPM_CONFIG_GLOBALCONFIG",
  },
  maven: { name: ".m2/global-settings.xml", program: "mvn", below: "conf/settings.xml", format: "xml", variable: "" },
} as const;
const GRADLE_SCRIPTS = ".gradle/init.d";
/** The variables that move a whole folder of settings. */
const FOLDERS = { ".config/": "XDG_CONFIG_HOME", ".cargo/": "CARGO_HOME", ".gradle/": "GRADLE_USER_HOME" };

export interface SettingsFile {
  /** Its usual place in a home. */
  name: string;
  /** Where the user has it. */
  path: string;
  format: Format;
}

/** Lists the settings files that the user has. */
export function findSettings({ userHome, env }: Pick<Host, "userHome" | "env">): SettingsFile[] {
  const locate = (name: string): string => {
    const [folder = "", variable = ""] = Object.entries(FOLDERS).find(([folder]) => name.startsWith(folder)) ?? [];
    const moved = pathIn(env, variable);
    return moved ? join(moved, name.slice(folder.length)) : join(userHome, name);
  };
  const scripts = listFolder(locate(GRADLE_SCRIPTS)).filter(({ name }) => /\.gradle(\.kts)?$/.test(name))
    .map(({ name }): typeof FILES[number] => [join(GRADLE_SCRIPTS, name), "script"]);
  const own = [...FILES, ...scripts]
    .map(([name, format, variable]) => ({ name, format, path: pathIn(env, variable) ?? locate(name) }));
  const installed = Object.values(INSTALLED).flatMap(({ name, program, below, format, variable }) => {
    const named = pathIn(env, variable);
    if (named) return [{ name, format, path: named }];
    const found = Bun.which(program, { PATH: env.PATH ?? "", cwd: "/" });
    const path = found && resolve(realPath(found), "../..", below);
    return path && !isSystem(path) ? [{ name, format, path }] : [];
  });
  return [...own, ...installed].filter(({ path }) => existsSync(path));
}

/** Reads a settings file. One that cannot be read gives a text that its tool rejects, so that no default takes over. */
export function readSettings({ path, format }: SettingsFile, filter: Filter): Filtered {
  try {
    return withoutCredentials(readDocument(path), format, filter);
  } catch {
    return { text: `] helix could not read ${path} as ${format}.\n`, removed: [], isClean: false };
  }
}

function pathIn(env: Env, variable = ""): string | undefined {
  return [env[variable], env[variable.toLowerCase()]].find((value) => value?.startsWith("/"));
}
