/** Has git list its settings in the form that `parseGitConfig` reads. */
export const LIST_GIT_CONFIG = ["config", "--list", "--null", "--show-scope", "--show-origin"];

/** Returns the settings in git's order. `origin` is such as `file:PATH`, and a key without a value is true. */
export function parseGitConfig(listing: string): { scope: string; origin: string; key: string; value: string }[] {
  return [...listing.matchAll(/(\w+)\0([^\0]*)\0([^\n\0]+)(?:\n([^\0]*))?\0/g)]
    .map(([, scope = "", origin = "", key = "", value = "true"]) => ({ scope, origin, key, value }));
}

/** Returns the text of a git configuration file that has these settings. */
export function asGitConfig(settings: { key: string; value: string }[]): string {
  const quoted = (text: string): string => `"${text.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`;
  return settings.map(({ key, value }) => {
    const [, section, subsection, name] = /^([^.]+)(?:\.(.*))?\.([^.]+)$/.exec(key) ?? [];
    return `[${section}${subsection ? ` ${quoted(subsection)}` : ""}]\n${name} = ${quoted(value)}\n`;
  }).join("");
}
