// Takes the credentials out of a package manager's settings, in each format that they come in.
import {
  credentialsIn,
  isNamedCredential,
  referencedVariable,
  withoutShownCredentials,
} from "../../core/credentials.ts";
import { isJsonObject } from "../../util/objects.ts";

export type Format = keyof typeof FORMATS;

export interface Filter {
  /** Whether commands get this variable. A reference to one of those is no credential, and stays. */
  hasVariable(name: string): boolean;
  /** Whether to leave out a setting that holds no credential. */
  omits(key: string): boolean;
}

export interface Filtered {
  text: string;
  /** The credentials that were taken out. */
  removed: string[];
  /** Whether the file shows no credential, even in a comment, so that it may be read as it is. */
  isClean: boolean;
}

/** Decides about each setting, and keeps the credentials that it meets. */
class Judge {
  readonly removed: string[] = [];

  constructor(private readonly filter: Filter) {}

  /** Tells whether a setting is a credential by its name. npm's keys start with the address of their registry. */
  isCredential(key: string, value: string): boolean {
    return isNamedCredential(key.replace(/^\/\/.*:/, ""), value) && this.removes(value);
  }

  drops(key: string, value: string): boolean {
    return this.isCredential(key, value) || this.filter.omits(key);
  }

  /** Takes note of a value that is a credential, unless it refers to a variable that commands have. */
  removes(value: string): boolean {
    const variable = referencedVariable(value);
    if (variable) return !this.filter.hasVariable(variable);
    this.removed.push(value);
    return true;
  }

  clean(text: string): string {
    return withoutShownCredentials(text, (value) => this.removes(value));
  }
}

const FORMATS = {
  ini: (text: string, judge: Judge) =>
    filterLines(text.replace(/[ \t][#;].*/g, ""), (key, value, line) => judge.drops(key, value) ? "" : line),
  // A build script fails on a property that is missing, so only the value goes.
  properties: (text: string, judge: Judge) =>
    filterLines(text.replace(/\\\r?\n\s*/g, ""), (key, value, line) => judge.drops(key, value) ? `${key}=` : line),
  toml: (text: string, judge: Judge) => Bun.TOML.stringify(filterTree(Bun.TOML.parse(text), judge) as object) ?? "",
  yaml: (text: string, judge: Judge) => Bun.YAML.stringify(filterTree(Bun.YAML.parse(text) ?? {}, judge), null, 2),
  xml: filterXml,
  script: filterScript,
};

/** A key and the start of its value, in any format and also in a comment. */
const ANY_SETTING = /(?<![\w.-])([\w.-]+)(?=["']?\s*[=:>]\s*["']?([^\s"'<]+))/g;

/** Comments go too, since people keep old tokens in them. Throws if the text is not in that format. */
export function withoutCredentials(text: string, format: Format, filter: Filter): Filtered {
  const judge = new Judge(filter);
  const filtered = judge.clean(FORMATS[format](text, judge));
  const { removed } = judge;
  const namesOne = text.matchAll(ANY_SETTING).some(([, key = "", value = ""]) => isNamedCredential(key, value));
  return { text: filtered, removed, isClean: !removed.length && !namesOne && !credentialsIn(text).length };
}

function filterLines(text: string, rewrite: (key: string, value: string, line: string) => string): string {
  const lines = text.split(/\r?\n|\r/).filter((line) => !/^\s*[#;!]/.test(line)).map((line) => {
    // The key ends at "=", or else at a space or a colon, as in Yarn's and pip's files.
    const [, key, value = ""] = /^\s*([^\s=]+)\s*=\s*(.*)$/.exec(line) ??
      /^\s*("[^"]*"|\S+(?=\s)|[^\s:]+(?=:(?!\/)))[\s:]+(.*)$/.exec(line) ?? [];
    return key ? rewrite(unquoted(key).replace(/:$/, ""), unquoted(value.trim()), line) : line;
  });
  return lines.filter(Boolean).map((line) => `${line}\n`).join("");
}

function unquoted(text: string): string {
  return text.replace(/^(["'])(.*)\1$/, "$2");
}

function filterTree(tree: unknown, judge: Judge): unknown {
  if (Array.isArray(tree)) return tree.map((item) => filterTree(item, judge));
  if (!isJsonObject(tree)) return tree;
  const kept = Object.entries(tree).filter(([key, field]) => {
    // Cargo's variables may be written as `NAME = { value = "…" }`.
    const value = isJsonObject(field) ? field.value : field;
    return value === undefined || Array.isArray(value) || !judge.drops(key, String(value));
  });
  return Object.fromEntries(kept.map(([key, field]) => [key, filterTree(field, judge)]));
}

const XML_LEAF = /<([\w.:-]+)(?:\s[^<>]*)?>((?:[^<]|<!\[CDATA\[[^]*?\]\]>)*)<\/\1\s*>/g;

/** A server of Maven's goes whole, since its user name may be half of a token. `value` is that of a header. */
function filterXml(text: string, judge: Judge): string {
  return text.replace(/<!\[CDATA\[[^]*?\]\]>|<!--[^]*?-->/g, (part) => part.startsWith("<!--") ? "" : part)
    .replace(/<server>[^]*?<\/server>/g, (server) => {
      const leaves = [...server.matchAll(XML_LEAF)].map(([, key = "", value = ""]) => [key, xmlText(value)] as const);
      const isSecret = ([key, value]: readonly [string, string]): boolean =>
        key === "value" ? judge.removes(value.replace(/^(Bearer|Basic) /, "")) : judge.isCredential(key, value);
      return leaves.filter(isSecret).length ? "" : server;
    })
    .replace(XML_LEAF, (leaf, key: string, value: string) => {
      return (key === "sonar.login" ? judge.removes(xmlText(value)) : judge.drops(key, xmlText(value))) ? "" : leaf;
    });
}

function xmlText(content: string): string {
  return content.replace(/<!\[CDATA\[|\]\]>/g, "").replaceAll("&amp;", "&").trim();
}

/** Empties the strings that a Groovy or Kotlin script gives to a credential's name or to a header, defaults too. */
function filterScript(text: string, judge: Judge): string {
  const assignment = /(["']?\b([\w.]+)["'\]]*(?:\s*=[^\n;{}]*?\?:\s*|\s*[=:(,]\s*|[ \t]+))(["'])((?:\\.|(?!\3).)*)\3/g;
  return text.replace(/^\s*(\/\/.*|\/\*[^]*?\*\/)/gm, "").replace(assignment, (all, start, key, quote, value) => {
    const isSecret = key === "value" ? judge.removes(value) : judge.isCredential(key, value);
    return isSecret ? start + quote + quote : all;
  });
}
