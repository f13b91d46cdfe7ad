// Finds the credentials in a checkout's own git configuration, which lies among the files that its agent may use.
import type { Stats } from "node:fs";
import { dirname, join } from "node:path";
import { secretsOf, withoutShownCredentials } from "../core/credentials.ts";
import type { Host } from "../core/host.ts";
import type { Policy } from "../core/policy.ts";
import type { Place } from "../core/protocol/spec.ts";
import { writeFile } from "../system/files.ts";
import type { Mount } from "../system/namespaces.ts";
import { isInside, nameFor, realPath, statOf } from "../system/paths.ts";
import { findGitRoot, objectFolders } from "../system/place.ts";
import { readRealFile } from "../system/real-files.ts";
import { decodeDocument } from "../util/decode.ts";
import { attempt } from "../util/errors.ts";

/** CI services log a checkout in with such a header. */
const EXTRA_HEADER = /^[ \t]*extraheader\s*=\s*"?([\w-]+):\s*([^"\n]+).*/gim;
const MAX_CONFIG_BYTES = 10 * 1024 * 1024;

/** A configuration file that holds credentials. */
export interface LoggedIn {
  /** Its real path. */
  path: string;
  stats?: Stats;
  text: string;
  logins: string[];
}

/** Looks at the repository around a place, and at its submodules. */
export function gitLoginsAt({ root }: Place): LoggedIn[] {
  return objectFolders(findGitRoot(root) ?? root).flatMap((objects) => attempt(() => read(dirname(objects))) ?? []);
}

/** Returns those that a run is kept from. Naming git's folder, as `--add-dir .git` does, grants it whole. */
export function withheldLogins({ place, read, write }: Policy): LoggedIn[] {
  const named = [...read.paths, ...write.folders].filter((path) => /\.git(\/|$)/.test(path));
  const found = read.gitCredentials ? [] : gitLoginsAt(place);
  return found.filter(({ path }) => !named.some((granted) => isInside(path, granted)));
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

function read(gitDir: string): LoggedIn | undefined {
  const path = realPath(join(gitDir, "config"));
  const text = decodeDocument(readRealFile(path, MAX_CONFIG_BYTES));
  const inHeaders = [...text.matchAll(EXTRA_HEADER)].flatMap(([, name = "", value = ""]) => secretsOf(name, value));
  const logins = [...secretsOf("", text), ...inHeaders];
  return logins.length ? { path, stats: statOf(path), text, logins } : undefined;
}
