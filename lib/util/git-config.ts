/** Returns the text of a git configuration file that has these settings. */
export function asGitConfig(settings: { key: string; value: string }[]): string {
  const quoted = (text: string): string => `"${text.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`;
  return settings.map(({ key, value }) => {
    const [, section, subsection, name] = /^([^.]+)(?:\.(.*))?\.([^.]+)$/.exec(key) ?? [];
    return `[${section}${subsection ? ` ${quoted(subsection)}` : ""}]\n${name} = ${quoted(value)}\n`;
  }).join("");
}
