// Every file that becomes context is read here, so the rules on size, encoding, links and secrets have one home.
import { lstatSync, readdirSync, realpathSync, statSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import type { Host } from "../core/host.ts";
import type { ContextOptions, Instruction, Problem } from "../core/project.ts";
import type { Place } from "../core/protocol/spec.ts";
import { secretTest } from "../sandbox/secret-files.ts";
import { isDirectory, isInside, realPath } from "../system/paths.ts";
import { findGitRoot, inSource } from "../system/place.ts";
import { readRealFile } from "../system/real-files.ts";
import { decodeDocument } from "../util/decode.ts";
import { attempt, errnoOf } from "../util/errors.ts";
import { trustedBy } from "./trust.ts";

export interface Unusable {
  reason: string;
  oversize?: boolean;
}

export interface ReadOptions {
  maxBytes?: number;
  /**
   * The file whose repository this one must stay in, which by default is itself. It is null for the user's own files.
   */
  owner?: string | null;
}

const NOLOAD = /^\s*<!--\s*(helix|mewbo):noload\s*-->/;
const MARKDOWN = /\.md$/i;
const DEFAULT_MAX_BYTES = 256 * 1024;
const MAX_MARKDOWN_FOLDERS = 1000;

/** Reads the files that may be context, and keeps a list of the problems that it meets. */
export class ContextReader {
  readonly problems: Problem[] = [];
  // Most readers find no file, and so need neither of these.
  #bundles?: string[];
  #isSecret?: (real: string) => boolean;

  constructor(readonly host: Host, readonly place: Place, readonly options: ContextOptions) {}

  inBundle(real: string): boolean {
    const fromSource = Bun.isStandaloneExecutable ? [] : [resolve(import.meta.dir, "../../bundle")];
    this.#bundles ??= [join(this.host.home, "bundle"), ...fromSource].map(realPath);
    return this.#bundles.some((bundle) => isInside(real, bundle));
  }

  report(message: string, lost: boolean): void {
    if (!this.problems.some((problem) => problem.message === message)) this.problems.push({ message, lost });
  }

  /** Returns the file or the reason why it cannot be used, or undefined if there is no such file. */
  read(
    path: string,
    { maxBytes = DEFAULT_MAX_BYTES, owner = path }: ReadOptions = {},
  ): Instruction | Unusable | undefined {
    if (!exists(path)) return undefined;
    const skip = (reason: string, lost: boolean): Unusable => this.#skip(path, reason, lost);
    try {
      const real = realpathSync.native(path);
      if (this.inBundle(real)) return { reason: "part of helix's own bundle" };
      this.#isSecret ??= secretTest(this.host);
      if (this.#isSecret(real)) return skip("it may hold helix's secrets", false);
      if (owner && !this.#mayReach(owner, real)) {
        return skip("outside its repository, which is not trusted (see helix trust)", false);
      }
      const stats = statSync(real);
      if (!stats.isFile()) return { reason: "not a regular file" };
      if (stats.size > maxBytes) {
        return { ...skip(`oversize, at ${stats.size} bytes (the limit is ${maxBytes})`, true), oversize: true };
      }
      const bytes = readRealFile(real, maxBytes);
      const text = decodeDocument(bytes);
      if (text.includes("\0")) return skip("invalid text; save it as UTF-8", true);
      if (!text.trim()) return { reason: "empty" };
      if (NOLOAD.test(text)) return { reason: "marked noload" };
      if (text.includes("\ufffd") && !bytes.includes("\ufffd")) {
        this.report(`${path} has undecodable bytes; save it as UTF-8.`, true);
      }
      return { path, real, text };
    } catch (error) {
      return this.#failed(path, error);
    }
  }

  /** Returns the text of a file that may link anywhere, if it is usable. */
  readOwn(path: string): string | undefined {
    const file = this.read(path, { owner: null });
    return file && "text" in file ? file.text.trim() : undefined;
  }

  /** Lists the paths in a folder, sorted. An unreadable folder or a dangling link is reported. */
  list(folder: string): string[] {
    if (!exists(folder) || !this.#resolves(folder) || !isDirectory(folder)) return [];
    try {
      const paths = readdirSync(folder).sort().map((name) => join(folder, name));
      // Dangling Markdown links are kept, since `read` reports them and they get a manifest row.
      return paths.filter((path) => MARKDOWN.test(path) || this.#resolves(path));
    } catch (error) {
      this.#failed(folder, error);
      return [];
    }
  }

  /** Lists every Markdown file below a folder, sorted. It follows links, and enters each folder once. */
  markdownBelow(top: string): string[] {
    const files: string[] = [];
    const visited = new Set<string>();
    const queue = [top];
    for (const folder of queue) {
      if (!exists(folder)) continue;
      const real = attempt(() => realpathSync.native(folder)) ?? folder;
      // Skip a link to a folder above, which would bring in every Markdown file around this one.
      if (visited.has(real) || real !== top && isInside(top, real)) continue;
      if (visited.add(real).size > MAX_MARKDOWN_FOLDERS) {
        this.report(`Skipped the rest of ${top}: it has over ${MAX_MARKDOWN_FOLDERS} folders.`, true);
        break;
      }
      for (const path of this.list(folder)) {
        if (isDirectory(path)) queue.push(path);
        else if (MARKDOWN.test(path)) files.push(path);
      }
    }
    return files.sort();
  }

  #resolves(path: string): boolean {
    try {
      statSync(path);
      return true;
    } catch (error) {
      this.#failed(path, error);
      return false;
    }
  }

  #failed(path: string, error: unknown): Unusable {
    const code = errnoOf(error);
    if (code === "ELOOP") return this.#skip(path, "a link loop", false);
    if (code === "ENOENT" || code === "ENOTDIR") return this.#skip(path, "a dangling link", false);
    return this.#skip(path, `unreadable (${code})`, true);
  }

  #skip(path: string, reason: string, lost: boolean): Unusable {
    this.report(`Skipped ${path}: ${reason}.`, lost);
    return { reason };
  }

  #mayReach(owner: string, real: string): boolean {
    if (real === owner) return true;
    // Start from the folder before the first link, since a linked folder may lead into another repository.
    const folder = folderBeforeLinks(owner);
    const gitRoot = findGitRoot(folder);
    const { root } = this.place;
    // A repository of dotfiles around the project would let its links reach the whole home.
    const isAlone = this.options.confined && isInside(folder, root) &&
      (!gitRoot || isInside(this.host.userHome, gitRoot));
    const repository = isAlone ? root : gitRoot;
    if (!repository || isInside(real, repository)) return true;
    return this.options.trust || trustedBy(this.host, inSource(this.place, folder)) !== undefined;
  }
}

/** Tells whether there is anything at this path, even a dangling link. */
export function exists(path: string): boolean {
  return attempt(() => lstatSync(path, { throwIfNoEntry: false })) !== undefined;
}

/** Returns the deepest folder above `path` that is reached without following a link. */
function folderBeforeLinks(path: string): string {
  const folder = dirname(path);
  return attempt(() => realpathSync.native(folder)) === folder ? folder : folderBeforeLinks(folder);
}
