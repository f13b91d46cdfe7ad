import { resolve } from "node:path";
import { UsageError } from "../core/errors.ts";
import type { Launch } from "../core/host.ts";
import { DURATION_HINT, parseDuration } from "../util/duration.ts";
import { unknownAmong, unknownName } from "../util/suggest.ts";
import { oneLine } from "../util/text.ts";
import type { Flags } from "./flags.ts";
import type { Terminal } from "./terminal/streams.ts";

/** What may follow a command's name. */
export interface Syntax {
  /** `NAME` is required and `[NAME]` is optional. */
  operands?: string[];
  /** It is a function because putting together the flags of every command would delay each one. */
  flags(): Flags;
}

/** A parsed command line. Each reader checks its value, and its error names the flag. */
export class Invocation {
  readonly operands: string[] = [];
  readonly #values = new Map<string, string[]>();

  constructor(
    readonly launch: Launch,
    readonly terminal: Terminal,
    readonly name: string,
    syntax: Syntax,
    args: string[],
  ) {
    const flags = syntax.flags();
    const rest = [...args];
    while (rest.length) {
      const arg = rest.shift()!;
      if (arg === "--") this.operands.push(...rest.splice(0));
      else if (/^-./s.test(arg)) this.#takeFlag(arg, flags, rest);
      else this.operands.push(arg);
    }

    const { operands = [] } = syntax;
    const usage = `Usage: helix ${[name, ...operands].join(" ")}`;
    const missing = operands.filter((operand) => !operand.startsWith("["))[this.operands.length];
    if (missing) throw new UsageError(`${missing} is missing. ${usage}`);
    const extra = this.operands[operands.length];
    if (extra !== undefined) {
      throw new UsageError(`Unexpected argument "${oneLine(extra, 40)}". Put quotes around text with spaces. ${usage}`);
    }
  }

  /** Returns true or undefined, never false, so that a switch which was left out does not replace a stored setting. */
  has(flag: string): true | undefined {
    return this.#values.has(flag) || undefined;
  }

  text(flag: string): string | undefined {
    return this.#values.get(flag)?.at(-1);
  }

  list(flag: string): string[] | undefined {
    return this.#values.get(flag);
  }

  path(flag: string): string | undefined {
    const text = this.text(flag);
    return text && resolve(this.launch.cwd, text);
  }

  count(flag: string, least = 1): number | undefined {
    const parse = (text: string): number | false => /^\d{1,15}$/.test(text) && Number(text) >= least && Number(text);
    return this.#read(flag, `a whole number of at least ${least}`, parse);
  }

  /** Reads a number of dollars, or the word `none`. */
  amount(flag: string): number | "none" | undefined {
    if (this.text(flag)?.trim().toLowerCase() === "none") return "none";
    const parse = (text: string): number | false => /^(\d+\.?\d*|\.\d+)(e-?\d)?$/.test(text) && Number(text);
    return this.#read(flag, "an amount such as 2.50, or none", parse);
  }

  duration(flag: string, least = 1): number | undefined {
    return this.#read(flag, DURATION_HINT, (text) => (parseDuration(text) ?? -1) >= least && parseDuration(text)!);
  }

  /** Throws if more than one of these flags is given. */
  exclusive(...flags: string[]): void {
    const given = flags.filter((flag) => this.has(flag));
    if (given.length > 1) {
      throw new UsageError(`${given.map((flag) => `--${flag}`).join(" and ")} cannot be used together.`);
    }
  }

  /** Takes a flag, and its value from `rest` if need be. Loading `util.parseArgs` for this would be 4% of a launch. */
  #takeFlag(arg: string, flags: Flags, rest: string[]): void {
    const [, typed, inline] = /^([^=]*)(?:=(.*))?$/s.exec(arg)!;
    const name = Object.keys(flags).find((name) => typed === `--${name}` || typed === flags[name]!.short);
    if (!name) throw unknownFlag(arg, this.name, flags);
    const flag = flags[name]!;
    if (!flag.value && inline !== undefined) throw new UsageError(`--${name} takes no value.`);
    const value = flag.value ? inline ?? rest.shift() ?? "" : "";
    const isNextFlag = inline === undefined && /^--[a-z][\w-]*$/.test(value);
    if (flag.value && (!value.trim() || isNextFlag)) throw new UsageError(`--${name} needs a value: ${flag.value}.`);
    if (flag.choices && !flag.choices.includes(value)) {
      throw new UsageError(`--${name}: ${unknownAmong("value", value, [...flag.choices])}`);
    }
    this.#values.getOrInsert(name, []).push(value);
  }

  #read(flag: string, expected: string, parse: (text: string) => number | false): number | undefined {
    const text = this.text(flag);
    const value = text === undefined ? undefined : parse(text.trim());
    if (value === false) throw new UsageError(`--${flag} takes ${expected}, not "${text}".`);
    return value;
  }
}

function unknownFlag(typed: string, command: string, flags: Flags): UsageError {
  const flag = typed.split("=")[0]!;
  if (/\s/.test(flag)) return new UsageError(`"${oneLine(typed, 40)}" starts with a dash. Put -- before it.`);
  const known = [...Object.keys(flags), "help"].map((name) => `--${name}`);
  return new UsageError(`${unknownName("flag", flag, known)} See helix ${command} --help.`);
}
