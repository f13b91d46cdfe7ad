import { resolve } from "node:path";
import { parseArgs, type ParseArgsOptionsConfig } from "node:util";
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
  flags: Flags;
}

/** A parsed command line. Each reader checks its value, and its error names the flag. */
export class Invocation {
  readonly operands: string[] = [];
  readonly #values = new Map<string, string[]>();

  constructor(
    readonly launch: Launch,
    readonly terminal: Terminal,
    readonly name: string,
    { flags, operands = [] }: Syntax,
    args: string[],
  ) {
    for (const token of parseArgs({ args, options: parserOptions(flags), strict: false, tokens: true }).tokens) {
      if (token.kind === "positional") this.operands.push(token.value);
      if (token.kind !== "option") continue;
      const flag = Object.hasOwn(flags, token.name) ? flags[token.name] : undefined;
      if (!flag) throw unknownFlag(args[token.index]!, name, flags);
      const isNextFlag = !token.inlineValue && /^--[a-z][\w-]*$/.test(token.value ?? "");
      if (flag.value && (!token.value?.trim() || isNextFlag)) {
        throw new UsageError(`--${token.name} needs a value: ${flag.value}.`);
      }
      if (!flag.value && token.value !== undefined) throw new UsageError(`--${token.name} takes no value.`);
      if (flag.choices && !flag.choices.includes(token.value!)) {
        throw new UsageError(`--${token.name}: ${unknownAmong("value", token.value!, [...flag.choices])}`);
      }
      this.#values.set(token.name, [...this.#values.get(token.name) ?? [], token.value ?? ""]);
    }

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

  #read(flag: string, expected: string, parse: (text: string) => number | false): number | undefined {
    const text = this.text(flag);
    const value = text === undefined ? undefined : parse(text.trim());
    if (value === false) throw new UsageError(`--${flag} takes ${expected}, not "${text}".`);
    return value;
  }
}

function parserOptions(flags: Flags): ParseArgsOptionsConfig {
  const options: ParseArgsOptionsConfig = {};
  for (const [flag, { value, short }] of Object.entries(flags)) {
    options[flag] = { type: value ? "string" : "boolean", ...short && { short } };
  }
  return options;
}

function unknownFlag(typed: string, command: string, flags: Flags): UsageError {
  const flag = typed.split("=")[0]!;
  if (/\s/.test(flag)) return new UsageError(`"${oneLine(typed, 40)}" starts with a dash. Put -- before it.`);
  const known = [...Object.keys(flags), "help"].map((name) => `--${name}`);
  return new UsageError(`${unknownName("flag", flag, known)} See helix ${command} --help.`);
}
