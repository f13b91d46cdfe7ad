// Finds the credentials in a checkout's own git configuration, which lies among the files that its agent may use.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { secretsOf, withoutShownCredentials } from "../core/credentials.ts";
import type { Host } from "../core/host.ts";
import type { Policy } from "../core/policy.ts";
import type { Place } from "../core/protocol/spec.ts";
import { listFolder, writeFile } from "../system/files.ts";
import type { Mount } from "../system/namespaces.ts";
import { isInside, nameFor, realPath, statOf } from "../system/paths.ts";
import { findGitRoot, linkedGitDir } from "../system/place.ts";
import { readRealFile } from "../system/real-files.ts";
import { decodeDocument } from "../util/decode.ts";
import { attempt } from "../util/errors.ts";

/** CI services log a checkout in with such a header. */
const EXTRA_HEADER = /^[ \t]*extraheader\s*=\s*"?([\w-]+):\s*([^"\n]+).*/gim;
/** A credential helper that is a shell function takes its password from a variable or a command. */
const EXPANDED = /^\$([({]|[A-Z_\d]+\b)/;
const LARGE_FOLDERS = ["objects", "refs", "logs", "lfs"];
const MAX_CONFIG_BYTES = 10 * 1024 * 1024;

/** A configuration file that holds credentials. */
export interface LoggedIn {
  /** Its real path. */
  path: string;
  /** When it was last changed or replaced. */
  changedAt?: number;
  text: string;
  logins: string[];
}

/** Looks at the repository around a place, and at its submodules. */
export function gitLoginsAt({ root, gitDirs: [linked] }: Place): LoggedIn[] {
  const top = findGitRoot(root) ?? root;
  const gitDir = linked ?? linkedGitDir(top) ?? join(top, ".git");
  return [join(gitDir, "config"), ...configsBelow(join(gitDir, "modules"))]
    .flatMap((path) => existsSync(path) && attempt(() => read(realPath(path))) || []);
}

/** Returns those that a run is kept from. Naming git's folder, as `--add-dir .git` does, grants it whole. */
export function withheldLogins({ place, read, write }: Policy): LoggedIn[] {
  const named = [...read.paths, ...write.folders].filter((path) => /\.git(\/|$)/.test(path));
  const found = read.gitCredentials ? [] : gitLoginsAt(place);
  return found.filter(({ path }) => !named.some((granted) => isInside(path, granted)));
}

/** Git saves the file by renaming a new one over it. Done from outside, that takes away the mount which covers it. */
export function wasReplaced({ path, changedAt }: LoggedIn): boolean {
  return statOf(path)?.ctimeMs !== changedAt;
}

/** Returns the mount that shows commands the file without its credentials. They cannot change it. */
export function cleanCopyOf(host: Host, { path, text }: LoggedIn): Mount {
  const clean = withoutShownCredentials(
    text.replace(EXTRA_HEADER, (line, name: string, value: string) => secretsOf(name, value).length ? "" : line),
  );
  const target = join(host.home, "homes", `${nameFor(clean)}.gitconfig`);
  if (!statOf(target)) writeFile(target, clean);
  return { kind: "copy", path, target };
}

/** It does not tell a git folder by its `HEAD`, which a command could delete. */
function configsBelow(folder: string): string[] {
  const entries = existsSync(folder) ? listFolder(folder) : [];
  const hasConfig = entries.some((entry) => entry.name === "config" && entry.isFile());
  const inner = entries.filter((entry) => entry.isDirectory() && !(hasConfig && LARGE_FOLDERS.includes(entry.name)));
  return [
    ...hasConfig ? [join(folder, "config")] : [],
    ...inner.flatMap(({ name }) => configsBelow(join(folder, name))),
  ];
}

function read(path: string): LoggedIn | undefined {
  const changedAt = statOf(path)?.ctimeMs;
  const text = decodeDocument(readRealFile(path, MAX_CONFIG_BYTES));
  const inHeaders = [...text.matchAll(EXTRA_HEADER)].flatMap(([, name = "", value = ""]) => secretsOf(name, value));
  const logins = [...secretsOf("", text), ...inHeaders].filter((value) => !EXPANDED.test(value));
  return logins.length ? { path, changedAt, text, logins } : undefined;
}
