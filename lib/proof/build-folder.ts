// One folder of a commit, as a toolchain's row looks at it.
import { posix } from "node:path";
import { Failure } from "../core/errors.ts";
import { decodeDocument } from "../util/decode.ts";
import { messageOf } from "../util/errors.ts";
import { isJsonObject } from "../util/objects.ts";
import { oneLine, shellQuoted } from "../util/text.ts";

export interface BaseFiles {
  /** Every file of the commit, by its path from the root. */
  paths: string[];
  read(path: string): Promise<Uint8Array>;
}

export class BuildFolder {
  /** The root's path is ".". */
  constructor(private readonly base: BaseFiles, readonly path: string, private readonly all = new Set(base.paths)) {}

  /** This folder and those above it, the nearest first. */
  upwards(): BuildFolder[] {
    const parent = posix.dirname(this.path);
    return parent === this.path ? [this] : [this, ...new BuildFolder(this.base, parent, this.all).upwards()];
  }

  /** Returns the first of these files that is here. */
  find(...names: string[]): string | undefined {
    return names.find((name) => this.all.has(posix.join(this.path, name)));
  }

  /** Returns the nearest folder, from this one up, that has one of these files. */
  nearest(...names: string[]): BuildFolder | undefined {
    return this.upwards().find((folder) => folder.find(...names));
  }

  /** Tells whether the path from here of any file, however deep, fits. */
  holds(pattern: RegExp): boolean {
    const prefix = this.path === "." ? "" : `${this.path}/`;
    return this.base.paths.some((path) => path.startsWith(prefix) && pattern.test(path.slice(prefix.length)));
  }

  pathTo(other: BuildFolder, name = ""): string {
    return posix.relative(`/${this.path}`, posix.join("/", other.path, name));
  }

  /** A file that is not there is empty. */
  async text(name: string): Promise<string> {
    if (!this.find(name)) return "";
    let text: string;
    try {
      text = decodeDocument(await this.base.read(posix.join(this.path, name)));
    } catch (error) {
      throw this.broken(name, `it cannot be read (${messageOf(error)})`);
    }
    if (text.includes("\0")) throw this.broken(name, "it is not text");
    if (/^<{7} /m.test(text)) throw this.broken(name, "it has the markers of a merge conflict");
    return text;
  }

  json(name: string): Promise<unknown> {
    return this.#parse(name, JSON.parse);
  }

  toml(name: string): Promise<unknown> {
    return this.#parse(name, Bun.TOML.parse);
  }

  broken(name: string, why: string): Failure {
    const path = posix.join(this.path, name);
    return new Failure("bad_build_file", `No command can be taken from ${path}: ${oneLine(why, 300)}.`);
  }

  async #parse(name: string, parse: (text: string) => unknown): Promise<unknown> {
    if (!this.find(name)) return undefined;
    const text = await this.text(name);
    let value: unknown;
    try {
      value = parse(text);
    } catch (error) {
      throw this.broken(name, `it does not parse (${messageOf(error)})`);
    }
    if (!isJsonObject(value)) throw this.broken(name, "it is not an object");
    return value;
  }
}

/** Returns what lies under these keys of a parsed file, if anything does. */
export function field(value: unknown, ...keys: string[]): unknown {
  return keys.reduce((inner, key) => isJsonObject(inner) ? inner[key] : undefined, value);
}

/** Returns the keys of a table, or the positions of a list. */
export function keysOf(value: unknown, ...keys: string[]): string[] {
  const inner = field(value, ...keys);
  return inner && typeof inner === "object" ? Object.keys(inner) : [];
}

/** Writes a path as one word of a command. */
export function shellWord(path: string): string {
  return /^[\w./][\w./@-]*$/.test(path) ? path : shellQuoted(path.replace(/^-/, "./-"));
}

/** Returns a command that runs this one in another folder. */
export function runIn(from: BuildFolder, to: BuildFolder, command: string): string {
  return from.path === to.path ? command : `(cd ${shellWord(from.pathTo(to))} && ${command})`;
}
