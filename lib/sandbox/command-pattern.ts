// The pattern of a rule such as `Bash(git diff:*)`, which deny rules, allow lists and hooks all read alike.
import { matchesWildcard } from "../util/text.ts";

/** Returns the pattern with single spaces, and with the older `:*` ending as ` *`. */
export function commandPattern(written: string): string {
  return written.replace(/\s*:\*$/, " *").replace(/\s+/g, " ");
}

/** Tells whether one simple command fits. `git push *` also covers a bare `git push`. */
export function fitsPattern(pattern: string, command: string): boolean {
  return matchesWildcard(pattern, command) || matchesWildcard(pattern, `${command} `);
}
