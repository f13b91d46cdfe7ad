// Wraps text from files in the prompt's tags, in such a way that it stays text.
const PROJECT_TAGS = ["project_context", "project_instructions"];
const TAG_START = /<(?=(\s*\/\s*)?([\w-]+))/g;

/** Escapes whatever would close these tags, or open or close the project's. The rest of the text is unchanged. */
export function escapeTags(text: string, tags: string[]): string {
  return text.replace(TAG_START, (start, slash: string | undefined, name: string) => {
    const isEscaped = [...PROJECT_TAGS, ...slash ? tags : []].includes(name.toLowerCase());
    return isEscaped ? "&lt;" : start;
  });
}

/** Wraps text in a tag. The text can neither close that tag nor pose as the project's instructions. */
export function block(tag: string, attributes: Record<string, string>, text: string): string {
  const written = Object.entries(attributes).map(([name, value]) => ` ${name}="${escapeAttribute(value)}"`).join("");
  return `<${tag}${written}>\n${escapeTags(text, [tag]).replace(/\n$/, "")}\n</${tag}>`;
}

/** Escapes an attribute's value, or a path on a line of its own. A file's name can hold quotes and line breaks. */
export function escapeAttribute(value: string): string {
  return value.replace(/["<>\p{Cc}]/gu, (char) => `&#${char.codePointAt(0)};`);
}
