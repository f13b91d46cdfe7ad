// Reads the YAML front matter of rules, skills and agents.
export interface FrontMatter {
  body: string;
  /** Reads a word or a name. */
  text(key: string): string | undefined;
  /** Reads sentences, in which an unquoted `#` or `!` is text. */
  prose(key: string): string | undefined;
  /** Reads a YAML list, or values with commas between them. */
  list(key: string): string[] | undefined;
  /** Tells whether the value is any of YAML's words for true. */
  flag(key: string): boolean;
}

/** Reads front matter as people write it. Each key is parsed alone, so one that is not valid YAML affects no other. */
export function frontMatter(document: string): FrontMatter {
  const [whole = "", head = ""] = /^\s*---[ \t]*\n(|[^]*?\n)[ \t]*---[ \t]*(?:\n|$)/.exec(document) ?? [];
  const indent = /^([ \t]*)[^\s#]/m.exec(head)?.[1] ?? "";
  const fields = new Map<string, string>();
  for (const entry of head.replace(new RegExp(`^${indent}`, "gm"), "").split(/^(?=["']?[\w-]+["']?[ \t]*:)/m)) {
    const [, key, raw = ""] = /^["']?([\w-]+)["']?[ \t]*:([^]*)$/.exec(entry) ?? [];
    const value = raw.replace(/\n#.*/g, "").trim();
    if (key && !["", "~", "null"].includes(value)) fields.set(key.toLowerCase(), value);
  }
  const field = (key: string): string => fields.get(key.toLowerCase()) ?? "";
  const text = (key: string): string | undefined => (asYaml(field(key)) ?? unquote(field(key))).trim() || undefined;
  return {
    body: document.slice(whole.length).trim(),
    text,
    prose: (key) => /^[^"'|>]/.test(field(key)) ? field(key) : text(key),
    list: (key) => field(key) ? items(field(key)) : undefined,
    flag: (key) => /^(true|yes|on|y|1)(\s|$)/i.test(text(key) ?? ""),
  };
}

/** Returns a warning if the front matter sets any of these keys, which helix does not apply. */
export function unappliedKeys({ text }: FrontMatter, keys: string[]): string | undefined {
  const present = keys.filter((key) => !/^(\{\}|\[\])?$/.test(text(key) ?? ""));
  return present.length ? `helix does not apply ${present.join(" or ")} in front matter.` : undefined;
}

function asYaml(raw: string): string | undefined {
  try {
    const { value } = Bun.YAML.parse(`value: ${raw}`) as { value: unknown };
    return typeof value === "string" || typeof value === "boolean" ? String(value) : undefined;
  } catch {
    return undefined;
  }
}

/** Splits a list by hand, since YAML gives a meaning to the `*`, `!` and `{` of an unquoted glob. */
function items(raw: string): string[] {
  const bare = raw.replace(/(^|\s)#.*/g, "").trim().replace(/^\[([^]*)\]$/, "$1").replace(BLOCK_MARK, "");
  return bare.split("\n").flatMap((line) => splitAtCommas(line.replace(/^\s*-\s/, ""))).map(unquote).filter(Boolean);
}

const BLOCK_MARK = /^[|>][+-]?[ \t]*\n/;

function unquote(text: string): string {
  return text.trim().replace(BLOCK_MARK, "").replace(/^["']|["']$/g, "");
}

/** Splits at commas, except inside braces and parentheses, where they belong to a glob or a tool's pattern. */
function splitAtCommas(line: string): string[] {
  const parts = [""];
  let depth = 0;
  for (const char of line) {
    if ("{(".includes(char)) depth++;
    if ("})".includes(char)) depth--;
    if (char === "," && depth <= 0) parts.push("");
    else parts[parts.length - 1] += char;
  }
  return parts;
}
