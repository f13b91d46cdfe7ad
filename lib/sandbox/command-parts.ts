import { basename } from "node:path";
import { parse } from "unbash";
import { commandPattern, fitsPattern } from "./command-pattern.ts";
import { BEGIN_PATCH, patchedPaths } from "./patch-format.ts";

export interface CommandParts {
  /** Every simple command, also as it reads without its wrappers and its program's folder. */
  commands: string[];
  /** The words of each of those, with the program as it is written. */
  calls: string[][];
  /** Files that it plainly reads or writes. */
  reads: string[];
  writes: string[];
  /** The folders that it changes to, in order. */
  folders: string[];
  /** Whether it applies a patch that comes from elsewhere, so that `writes` lacks the patch's files. */
  hasUnseenPatch?: boolean;
  /** Whether it does not parse, or has a program whose name is known only when it runs. */
  hasUnseenProgram?: boolean;
}

const WRAPPERS = /^(sudo|env|command|builtin|exec|nohup|nice|time|timeout|xargs|setsid|stdbuf|doas|ionice|npx|bunx)$/;
const SHELLS = /^(ba|da|z)?sh$/;
const READERS = /^(cat|tac|nl|head|tail|less|more|sort|uniq|cut|diff|source|\.|base64|xxd|od|hexdump|strings|mv)$/;
/** For these, the first operand is a pattern or a program, and the rest are files. */
const FILTERS = /^([ef]?grep|rg|sed|awk|jq)$/;
const WRITERS = /^(tee|rm|rmdir|unlink|mv|touch|truncate|mkdir)$/;
const EXPANSION = /[$`]/;
const GIT_OPTIONS_WITH_VALUE = /^(-[cC]|--git-dir|--work-tree|--namespace)$/;

interface Node {
  type?: string;
  errors?: unknown[];
  name?: { value?: string };
  suffix?: { type?: string; value?: string }[];
  operator?: string;
  target?: { value?: string };
}

/** Finds what a shell script plainly does. It cannot see through variables, aliases or other scripts. */
export function partsOf(script: string): CommandParts {
  const parts: CommandParts = { commands: [], calls: [], reads: [], writes: [], folders: [] };
  const seen = new Set<string>();
  const addScript = (text: string): void => {
    // The parser builds its nodes on demand, and serialising the tree visits them all.
    JSON.stringify(parse(text), (_, node: Node | null) => {
      if (node?.errors?.length) parts.hasUnseenProgram = true;
      if (node?.type === "Command" && node.name?.value) {
        const words = (node.suffix ?? []).filter((word) => word.type === "Word").map((word) => word.value ?? "");
        addCommand(node.name.value, words);
      }
      if (node?.operator && node.target?.value && !node.operator.startsWith("<<")) {
        (node.operator.includes(">") ? parts.writes : parts.reads).push(node.target.value);
      }
      return node;
    });
  };
  const addCommand = (path: string, args: string[]): void => {
    const program = basename(path);
    const line = [path, ...args].join(" ");
    if (seen.has(line)) return;
    seen.add(line);
    if (EXPANSION.test(path)) parts.hasUnseenProgram = true;
    parts.commands.push(line, [program, ...args].join(" "));
    parts.calls.push([path, ...args]);
    const operands = args.filter((arg) => arg && !arg.startsWith("-"));
    if (READERS.test(program)) parts.reads.push(...operands);
    if (FILTERS.test(program)) parts.reads.push(...operands.slice(1));
    if (WRITERS.test(program)) parts.writes.push(...operands);
    if (program === "sed" && args.some((arg) => /^(-[a-zA-Z]*i|--in-place)/.test(arg))) {
      parts.writes.push(...operands.slice(1));
    }
    if (program === "cp") {
      parts.reads.push(...operands.slice(0, -1));
      parts.writes.push(...operands.slice(-1));
    }
    if (program === "apply_patch") {
      parts.writes.push(...patchedPaths(script));
      parts.hasUnseenPatch ||= !script.includes(BEGIN_PATCH);
    }
    if (program === "cd" || program === "pushd") parts.folders.push(...operands.slice(0, 1));
    if (program === "eval") addScript(args.join(" "));
    const scriptAt = SHELLS.test(program) ? args.findIndex((arg) => /^-\w*c\w*$/.test(arg)) : -1;
    if (scriptAt >= 0) addScript(args.slice(scriptAt + 1).find((arg) => !arg.startsWith("-")) ?? "");
    for (const [inner, ...rest] of innerCommands(program, args)) addCommand(inner!, rest);
  };
  addScript(script);
  return parts;
}

/** Tells whether a script runs a command that fits the pattern, or might. These are Claude Code's rules for a hook's `if`. */
export function mayRun(script: string, written: string): boolean {
  const pattern = commandPattern(written);
  const { commands, hasUnseenProgram } = partsOf(script);
  const namesArguments = /\s\S/.test(pattern.replace(/ \*$/, ""));
  if (hasUnseenProgram || namesArguments && EXPANSION.test(script)) return true;
  return [...commands, script.trim()].some((command) => fitsPattern(pattern, command));
}

/** Returns the commands that this one may run for its caller, as `sudo` and `find -exec` do. */
function innerCommands(program: string, args: string[]): string[][] {
  const [first = ""] = args;
  if (program === "git" && first.startsWith("-")) {
    return [[program, ...args.slice(GIT_OPTIONS_WITH_VALUE.test(first) ? 2 : 1)]];
  }
  if (program === "find") {
    return args.flatMap((arg, at) => /^-exec(dir)?$/.test(arg) && args[at + 1] ? [args.slice(at + 1)] : []);
  }
  if (!WRAPPERS.test(program) || program === "command" && /^-[vV]$/.test(first)) return [];
  const found: string[][] = [];
  for (const [at, arg] of args.entries()) {
    if (/^(-|\d|\w+=)/.test(arg)) continue;
    found.push(args.slice(at));
    // A word after an option may be only its value, as in "sudo -u deploy git push".
    if (!/^-(\w|-[\w-]+)$/.test(args[at - 1] ?? "")) break;
  }
  return found;
}
