// Says which of git's settings make it run a program, or change where it sends data.

/** Each key with its values. A key is as git lists it, in lower case but for its middle part. */
export type Settings = Map<string, string[]>;

/** In these sections, any setting names a program, a file of more settings, a server, or the way to one. */
const SECTIONS = new Set([
  ...["browser", "credential", "difftool", "filter", "guitool", "hook", "http", "https", "imap", "include"],
  ...["includeif", "instaweb", "man", "mergetool", "pager", "protocol", "remote", "remotes", "sendemail"],
  ...["svn-remote", "trace2", "uploadpack", "url"],
]);
/** So does a setting whose name ends like this, in any section. */
const ENDINGS = new RegExp(
  `(${
    [
      ...["command", "cmd", "program", "helper", "editor", "pager", "askpass", "browser", "viewer", "tool", "hook"],
      ...["driver", "external", "textconv", "difffilter", "fsmonitor", "hookspath", "templatedir", "proxy", "url"],
      ...["uri", "remote", "variant", "twohead", "octopus", "mergeoptions", "partialclone"],
    ].join("|")
  })$`,
);
const OTHERS = /^(lfs\.(customtransfer|extension|standalonetransferagent)|format\.(to|cc|headers)$)/;
/** An alias for any other command could start a program, through that command's own options. */
const HARMLESS_ALIAS = /^(add|branch|checkout|cherry-pick|commit|diff|log|reset|restore|show|stash|status|switch)( |$)/;

export interface Context {
  before: Settings;
  /** Whether the repository was made in this turn, and so had no remotes whose addresses could be changed. */
  isNew: boolean;
}

/** Lists the keys whose change must be taken back. */
export function keysToTakeBack(after: Settings, context: Context): string[] {
  const keys = new Set([...context.before.keys(), ...after.keys()]);
  return [...keys].filter((key) => {
    const [old = [], values = []] = [context.before.get(key), after.get(key)];
    return !Bun.deepEquals(old, values) && isGuarded(key, [...old, ...values]) && !isRoutine(key, values, context);
  });
}

function isGuarded(key: string, values: string[]): boolean {
  const [section = ""] = key.split(".");
  if (section === "alias") return values.some((value) => !HARMLESS_ALIAS.test(value));
  if (/^submodule\..*\.update$/.test(key)) return values.some((value) => value.startsWith("!"));
  return SECTIONS.has(section) || ENDINGS.test(key) || OTHERS.test(key);
}

/** Tells whether git makes this change by itself in ordinary work, and it sends nothing anywhere new. */
function isRoutine(key: string, values: string[], { before, isNew }: Context): boolean {
  const isAddress = (value: string): boolean => !/^[\w+.-]+::|^-/.test(value);
  if (/^branch\..*\.remote$/.test(key)) {
    const isKnown = (name: string): boolean => name === "." || before.has(`remote.${name}.url`) || isNew;
    return !values.length || !before.has(key) && values.every((name) => isAddress(name) && isKnown(name));
  }
  if (/^submodule\..*\.url$/.test(key)) return !values.length || !before.has(key) && values.every(isAddress);
  if (/^remote\..*\.(fetch|tagopt|prune|promisor|partialclonefilter)$/.test(key)) {
    return isNew || values.length > 0 && before.has(key.replace(/\w+$/, "url"));
  }
  return isNew && /^remote\..*\.url$/.test(key) && values.every(isAddress);
}

/** Parses the output of `git config --list -z`. */
export function parseSettings(listing: string): Settings {
  const settings: Settings = new Map();
  for (const [, key = "", value = "true"] of listing.matchAll(/([^\n\0]+)(?:\n([^\0]*))?\0/g)) {
    settings.getOrInsert(key, []).push(value);
  }
  return settings;
}
