// The placeholders in a pull request's title and body.

/** With a dollar sign before it, it is an expression of a CI system that the text quotes. */
const PLACEHOLDER = /(?<!\$)\{\{\s*([\w.-]+)\s*\}\}/g;
const KNOWN = { title: ["task", "job"], body: ["task", "answer", "job"] };

export function withPlaceholders(text: string, values: Record<string, string>): string {
  return text.replace(PLACEHOLDER, (whole, name) => Object.hasOwn(values, name) ? values[name] ?? "" : whole);
}

/** Returns what is wrong, if a text has a placeholder that helix would leave as it is. */
export function unknownPlaceholder(texts: { title?: string; body?: string }): string | undefined {
  for (const key of ["title", "body"] as const) {
    const unknown = texts[key]?.matchAll(PLACEHOLDER).find(([, name = ""]) => !KNOWN[key].includes(name));
    const known = KNOWN[key].map((name) => `{{${name}}}`).join(", ");
    if (unknown) return `The ${key} has the unknown placeholder ${unknown[0]}. It may use ${known}`;
  }
}
