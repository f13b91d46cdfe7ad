// The pattern of a rule such as `Edit(migrations/**)`.
import ignore from "ignore";
import { dirname, relative } from "node:path";
import { isInside } from "../system/paths.ts";

/** Returns a test for a pattern as .gitignore has them. `~/` starts at the home folder, and `//` at the file system's root. */
export function pathMatcher(pattern: string, bases: string[], userHome: string): (path: string) => boolean {
  if (pattern.startsWith("../")) {
    return pathMatcher(pattern.replace(/^\.\.\/(?!\.\.\/)/, "./").replace(/^\.\.\//, ""), bases.map(dirname), userHome);
  }
  const from = basesOf(pattern, bases, userHome);
  // Claude Code reads "secrets/**" as that folder at any depth, where git would anchor it.
  const anyDepth = /^(?![~.]\/)[^/]+\/\*\*$/.test(pattern);
  const matcher = ignore({ ignorecase: false }).add(anyDepth ? `**/${pattern}` : pattern.replace(/^[~./]\//, "/"));
  return (path) => from.some((base) => path !== base && isInside(path, base) && matcher.ignores(relative(base, path)));
}

function basesOf(pattern: string, bases: string[], userHome: string): string[] {
  if (pattern.startsWith("~/")) return [userHome];
  if (pattern.startsWith("//")) return ["/"];
  // People write one leading slash both for the project's root and for the file system's.
  return pattern.startsWith("/") ? [...bases, "/"] : bases;
}
