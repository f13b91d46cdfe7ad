// Applies .gitignore files to folders, for the scan in subtree.ts.
import { join } from "node:path";
import type { Host } from "../core/host.ts";
import { readDocument } from "../system/files.ts";
import { resolveTyped } from "../system/paths.ts";
import { linkedGitDir } from "../system/place.ts";
import { attempt } from "../util/errors.ts";

interface Pattern {
  negated: boolean;
  /** The pattern's last part, which a folder's name must match. */
  name: Bun.Glob;
  /** The whole pattern, if it has a slash and is therefore anchored at the ignore file's folder. */
  path?: Bun.Glob;
}

/**
 * Tells which folders git ignores, in a walk from the top down that enters no ignored folder. Names recur throughout
 * a tree, so the patterns that fit each are kept: trying every pattern on every path took longer than the walk.
 */
export class IgnoredFolders {
  readonly #patterns: Pattern[];
  readonly #byName = new Map<string, Pattern[]>();

  private constructor(readonly base: string, files: string[], private readonly above?: IgnoredFolders) {
    const lines = files.flatMap((file) => textOf(file).split("\n"));
    this.#patterns = lines.filter((line) => line.trim() && !line.startsWith("#")).map(parsePattern);
  }

  static atRoot(host: Host, root: string): IgnoredFolders {
    const gitDir = linkedGitDir(root) ?? join(root, ".git");
    return new IgnoredFolders(root, [excludesFile(host), join(gitDir, "info/exclude"), join(root, ".gitignore")]);
  }

  /** Returns these rules with that folder's `.gitignore` added. */
  within(folder: string): IgnoredFolders {
    return new IgnoredFolders(folder, [`${folder}/.gitignore`], this);
  }

  has(path: string, name: string): boolean {
    let fitting = this.#byName.get(name);
    if (!fitting) this.#byName.set(name, fitting = this.#patterns.filter((pattern) => pattern.name.match(name)));
    const last = fitting.findLast((pattern) => pattern.path?.match(path.slice(this.base.length + 1)) ?? true);
    return last ? !last.negated : this.above?.has(path, name) ?? false;
  }
}

function parsePattern(line: string): Pattern {
  const bare = (line.endsWith("\\ ") ? line : line.trimEnd()).replace(/^!|\/$/g, "");
  // Braces, and any "!" but the first, mean nothing to git.
  const glob = bare.replace(/\\.|[{}]|(?<!\[)!/g, (text) => text.length > 1 ? text : `\\${text}`);
  return {
    negated: line.startsWith("!"),
    name: new Bun.Glob(glob.slice(glob.lastIndexOf("/") + 1)),
    path: glob.includes("/") ? new Bun.Glob(glob.replace(/^\//, "")) : undefined,
  };
}

/** Finds the user's global ignore file by reading git's configuration, which is faster than starting git. */
function excludesFile({ env, userHome }: Host): string {
  const folder = join(env.XDG_CONFIG_HOME || join(userHome, ".config"), "git");
  const settings = [join(userHome, ".gitconfig"), join(folder, "config")].map(textOf).join("\n");
  const named = /^[ \t]*excludesfile[ \t]*=[ \t]*"?([^"\n#;]+)/im.exec(settings)?.[1];
  return named ? resolveTyped(named.trim(), userHome, userHome) : join(folder, "ignore");
}

function textOf(file: string): string {
  return attempt(() => readDocument(file)) ?? "";
}
