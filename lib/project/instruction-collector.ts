import { lstatSync, realpathSync } from "node:fs";
import { join } from "node:path";
import type { Instruction, ScopedRule } from "../core/project.ts";
import type { InstructionRow } from "../core/protocol/manifest.ts";
import { estimateTokens } from "../core/tokens.ts";
import { inSource } from "../system/place.ts";
import { attempt } from "../util/errors.ts";
import { frontMatter } from "./front-matter.ts";
import { importsOf } from "./imports.ts";
import { type ContextReader, exists } from "./context-reader.ts";
import { warningForShadowed } from "./shadowed-rules.ts";
import { LOCAL_FILE, type Style, STYLES, WARN_FILE_BYTES } from "./styles.ts";

const MAX_IMPORT_HOPS = 4;

/**
 * Gathers instruction files in order, each real path once, and keeps a manifest row for every file that it considers.
 */
export class InstructionCollector {
  readonly loaded: Instruction[] = [];
  readonly scoped: ScopedRule[] = [];
  readonly rows = new Map<string, InstructionRow>();
  readonly oversize: string[] = [];
  readonly style: Style;
  /** Maps each loaded file's real path to the path that it was loaded by. */
  readonly #loadedAs = new Map<string, string>();
  /** Maps each real path to the length of the shortest chain of imports that has led to it. */
  readonly #hops = new Map<string, number>();

  constructor(private readonly reader: ContextReader, alreadyLoaded: Instruction[] = []) {
    this.style = STYLES[reader.options.style];
    for (const { real, path } of alreadyLoaded) this.#loadedAs.set(real, path);
  }

  /** Reads a file. If it cannot be used, its row says why. */
  usable(path: string, owner?: string | null): Instruction | undefined {
    const maxBytes = this.reader.options.maxFileBytes ?? this.style.maxFileBytes;
    const file = this.reader.read(path, { maxBytes, owner });
    if (!file || "text" in file) return file;
    if (file.oversize) this.oversize.push(path);
    this.skip(path, file.reason);
  }

  /** Returns the first usable file among `paths`, and marks those after it as shadowed. */
  firstUsable(paths: string[], owner?: null): Instruction | undefined {
    for (const [index, path] of paths.entries()) {
      const file = this.usable(path, owner);
      if (!file) continue;
      for (const other of paths.slice(index + 1).filter(exists)) {
        const isLinked = attempt(() => realpathSync.native(other)) === file.real;
        this.skip(other, `${isLinked ? "the same file as" : "shadowed by"} ${path}`);
        const warning = !isLinked && warningForShadowed(other, file, this.reader.host.userHome);
        if (warning) this.reader.report(warning, false);
      }
      return file;
    }
  }

  /** Lists the instruction files that a folder has. The user's own file is left out, since it is loaded earlier. */
  candidatesIn(folder: string, names = this.style.names): string[] {
    const userFile = join(this.reader.host.userHome, ".claude/CLAUDE.md");
    const paths = names.map((name) => join(folder, name)).filter((path) => path !== userFile && exists(path));
    return paths.filter((path, at) => !isSameEntry(path, paths[at - 1]));
  }

  rulesIn(folder: string): string[] {
    return this.reader.markdownBelow(join(folder, ".claude/rules"));
  }

  /** Loads a directory's first usable instruction file, then its rules, then its local file. */
  addDirectory(folder: string): void {
    const { place, host } = this.reader;
    this.add(this.firstUsable(this.candidatesIn(folder)));
    const own = folder === host.userHome;
    for (const path of this.rulesIn(folder)) {
      const rule = this.usable(path, own ? null : path);
      if (!rule) continue;
      const { list, body } = frontMatter(rule.text);
      const globs = list("paths");
      if (!globs?.length) this.add(rule, { own });
      else if (this.defer(rule, `for ${globs.join(", ")}`)) {
        this.scoped.push({ ...rule, text: body, base: own ? place.root : folder, globs });
      }
    }
    // The local file is never committed, so a private clone takes it from the checkout that it was cloned from.
    this.add(this.firstUsable([...new Set([inSource(place, folder), folder])].map((base) => join(base, LOCAL_FILE))));
  }

  /** Loads a file and then its imports. The user's own files may import from anywhere. */
  add(file: Instruction | undefined, { own = false, hops = 0 } = {}): void {
    if (!file) return;
    if (!this.#isRepeat(file)) this.#load(file);
    // Follow a loaded file's imports again only if this chain is shorter, which brings more of them within the limit.
    else if (hops >= (this.#hops.get(file.real) ?? 0)) return;
    this.#hops.set(file.real, hops);
    if (this.reader.options.file) return;
    for (const path of importsOf(file, this.reader.host.userHome)) {
      if (hops === MAX_IMPORT_HOPS) this.skip(path, `more than ${MAX_IMPORT_HOPS} imports away`);
      else this.add(this.usable(path, own ? null : file.path), { own, hops: hops + 1 });
    }
  }

  /**
   * Notes a file that will load when the agent first touches a path that it covers. Returns false if it is loaded
   * already.
   */
  defer(file: Instruction, reason: string): boolean {
    if (this.#isRepeat(file)) return false;
    this.rows.set(file.path, { path: file.path, status: "on-demand", reason, tokens: estimateTokens(file.text) });
    return true;
  }

  skip(path: string, reason: string): void {
    if (!this.rows.has(path)) this.rows.set(path, { path, status: "skipped", reason, tokens: 0 });
  }

  skipExisting(paths: string[], reason: string): void {
    for (const path of paths.filter(exists)) this.skip(path, reason);
  }

  #load(file: Instruction): void {
    this.#loadedAs.set(file.real, file.path);
    this.loaded.push(file);
    this.rows.delete(file.path);
    this.rows.set(file.path, { path: file.path, status: "loaded", tokens: estimateTokens(file.text) });
    if (Buffer.byteLength(file.text) > WARN_FILE_BYTES) {
      this.reader.report(`${file.path} is over 50 KB, and every request pays for it.`, false);
    }
  }

  #isRepeat({ path, real }: Instruction): boolean {
    const first = this.#loadedAs.get(real);
    if (first) this.skip(path, `the same file as ${first}`);
    return first !== undefined;
  }
}

/** Tells whether two spellings name one file, as `AGENTS.md` and `AGENTS.MD` do where the file system ignores case. */
function isSameEntry(path: string, other?: string): boolean {
  return path.toLowerCase() === other?.toLowerCase() && lstatSync(path).ino === lstatSync(other).ino;
}
