/** Shortens text to `limit` characters by replacing its middle with `note`. It never splits a surrogate pair. */
export function clip(text: string, limit: number, note = "…"): string {
  if (text.length <= limit) return text;
  const half = Math.max(0, Math.floor((limit - note.length) / 2));
  const head = text.slice(0, half).replace(/[\ud800-\udbff]$/, "");
  const tail = text.slice(text.length - half).replace(/^[\udc00-\udfff]/, "");
  return head + note + tail;
}

/** Collapses all white space into single spaces. It passes over those that are so already, which is much quicker. */
export function singleSpaced(text: string): string {
  return text.replace(/\s{2,}|[^\S ]/g, " ").trim();
}

/** Makes text single-spaced, and cuts the result to `limit` characters. */
export function oneLine(text: string, limit: number): string {
  const line = singleSpaced(text.slice(0, limit * 8));
  return line.length > limit ? `${line.slice(0, limit - 1).toWellFormed()}…` : line;
}

export function plural(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

/** Whether `text` fits a pattern in which `*` stands for anything. It never backtracks, so no pattern is slow. */
export function matchesWildcard(pattern: string, text: string): boolean {
  const [first = "", ...rest] = pattern.split("*");
  const last = rest.pop();
  if (last === undefined) return text === first;
  if (!text.startsWith(first)) return false;
  let at = first.length;
  for (const piece of rest) {
    const found = text.indexOf(piece, at);
    if (found < 0) return false;
    at = found + piece.length;
  }
  return text.length - last.length >= at && text.endsWith(last);
}

/** Splits a line at spaces, except inside the quotes around a word. */
export function splitWords(line: string): string[] {
  return [...line.matchAll(/"([^"]*)"|'([^']*)'|(\S+)/g)].map((match) => match[1] ?? match[2] ?? match[3]!);
}

/** Returns a text as one word of a POSIX shell. */
export function shellQuoted(text: string): string {
  return `'${text.replaceAll("'", "'\\''")}'`;
}
