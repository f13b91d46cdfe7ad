// Decides which repository URLs a server's `--allow-repo` patterns admit.
import { matchesWildcard } from "../util/text.ts";

export interface RepoPattern {
  /** The scheme and the user, such as `https://` or `git@`. */
  prefix: string;
  host: string;
  path: string;
}

const URL_FORM = /^([a-z][a-z+]*:\/\/(?:[\w.-]+@)?)([\w.*:[\]-]*)\/(.+)$/i;
const SCP_FORM = /^((?:\w[\w.-]*@)?)([\w*][\w.*-]*):(?!\/\/)\/?(.+)$/;
const SEGMENT = /^(?!\.+$)(?:[\p{L}\p{N}_.~+*-]|%20)+$/u;

/**
 * Splits a URL or a pattern into the parts that are compared. It returns undefined for anything that git or a server
 * could read as another address: `..`, a percent escape, a backslash, a password, a query or a fragment.
 */
export function parseRepoPattern(text: string): RepoPattern | undefined {
  const [, prefix = "", host = "", written] = URL_FORM.exec(text) ?? SCP_FORM.exec(text) ?? [];
  const path = written?.replace(/(\.git)?\/?$/, "");
  if (!path?.split("/").every((segment) => SEGMENT.test(segment))) return undefined;
  // After a colon, a leading slash tells a path from the root from one in the user's home.
  const root = !prefix.includes("://") && text.includes(":/") ? "/" : "";
  return { prefix, host: host.toLowerCase(), path: root + path };
}

/** Whether `allowed` matches all that `asked` can name. A `*` in `asked` is matched only by a `*`, so it cannot be wider. */
export function coversRepo(allowed: RepoPattern, asked: RepoPattern): boolean {
  return allowed.prefix === asked.prefix && matchesWildcard(allowed.host, asked.host) &&
    matchesWildcard(allowed.path, asked.path);
}
