import { basename, dirname, join } from "node:path";
import { parseRule, RULE_TARGETS } from "../core/tool-names.ts";
import { listFolder } from "../system/files.ts";
import { isDirectory, realPath, resolveTyped } from "../system/paths.ts";
import { attempt } from "../util/errors.ts";
import { commandPattern, fitsPattern } from "./command-pattern.ts";
import { pathMatcher } from "./path-pattern.ts";

/** Applies the deny rules that have a pattern. A rule that names a whole tool removes that tool instead. */
export class DenyRules {
  readonly #commands: { rule: string; pattern: string }[] = [];
  readonly #paths: { rule: string; kind: "Read" | "Edit"; matches(path: string): boolean }[] = [];

  /** Relative patterns apply below each of `bases`. `ask` are those of the rules that `--allow-ask` lifts. */
  constructor(
    rules: string[],
    bases: string[],
    private readonly userHome: string,
    private readonly ask: string[] = [],
  ) {
    // A call that breaks both kinds is refused by the rule that no flag lifts.
    for (const rule of rules.toSorted((a, b) => Number(ask.includes(a)) - Number(ask.includes(b)))) {
      const { tools, pattern } = parseRule(rule) ?? {};
      if (!pattern || !tools) continue;
      const kind = RULE_TARGETS.get(tools[0]!);
      if (kind === "command") {
        this.#commands.push({ rule, pattern: commandPattern(pattern) });
      } else if (kind === "Read" || kind === "Edit") {
        this.#paths.push({ rule, kind, matches: pathMatcher(pattern, bases, userHome) });
      }
    }
  }

  get deniesEdits(): boolean {
    return this.#paths.some(({ kind }) => kind === "Edit");
  }

  ruleForPath(kind: "Read" | "Edit", path: string): string | undefined {
    return this.#paths.find((entry) => entry.kind === kind && entry.matches(path))?.rule;
  }

  checkPath(kind: "Read" | "Edit", path: string): void {
    const rule = this.ruleForPath(kind, path);
    if (rule) throw this.#refusal(rule);
  }

  async checkCommand(command: string, workdir: string): Promise<void> {
    if (!this.#commands.length && !this.#paths.length) return;
    const { partsOf } = await import("./command-parts.ts");
    const { commands, reads, writes, folders, hasUnseenPatch } = partsOf(command);
    for (const { rule, pattern } of this.#commands) {
      // A rule such as "curl * | sh" is about the whole line.
      const parts = /[|&;>]/.test(pattern) ? [...commands, command.trim().replace(/\s+/g, " ")] : commands;
      if (parts.some((part) => fitsPattern(pattern, part))) throw this.#refusal(rule);
    }
    if (!this.#paths.length) return;
    if (hasUnseenPatch && this.deniesEdits) {
      throw new Error("Give apply_patch its patch as a heredoc, so that it can be checked against the deny rules.");
    }
    const places = [workdir];
    for (const folder of folders) places.push(this.#locate(folder, places.at(-1)!));
    for (const place of new Set(places)) {
      for (const word of reads) for (const path of this.#meanings(word, place)) this.checkPath("Read", path);
      for (const word of writes) for (const path of this.#meanings(word, place)) this.checkPath("Edit", path);
    }
  }

  #refusal(rule: string): Error {
    const why = this.ask.includes(rule)
      ? `${rule} in permissions.ask, since nobody can be asked. The user can allow it with --allow-ask`
      : `the deny rule ${rule}`;
    return new Error(`Refused by ${why}. Do not work around it; if the task needs it, say so.`);
  }

  #locate(word: string, place: string): string {
    const typed = word.replace(/^\$(HOME\b|\{HOME\})/, "~").replace(/^\$(PWD\b|\{PWD\})/, ".");
    return resolveTyped(typed, place, this.userHome);
  }

  /** Returns the paths that a word of a command may touch: a glob's matches, where links lead, and what a folder holds. */
  #meanings(word: string, place: string): string[] {
    const path = this.#locate(word, place);
    const folder = dirname(path);
    const glob = /[*?[{]/.test(basename(path)) && new Bun.Glob(basename(path));
    // As in a shell, "*" passes over dotfiles.
    const fits = (name: string): boolean => glob && glob.match(name) && (name[0] !== "." || basename(path)[0] === ".");
    const matches = glob
      ? listFolder(folder).filter(({ name }) => fits(name)).map(({ name }) => join(folder, name))
      : [];
    return [path, ...matches].flatMap((named) => [
      named,
      attempt(() => realPath(named)) ?? named,
      ...isDirectory(named) ? [join(named, "*")] : [],
    ]);
  }
}
