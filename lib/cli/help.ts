import type { Command } from "./command.ts";
import { COMMANDS } from "./registry.ts";

function aligned(rows: [string, string][]): string {
  const width = Math.max(...rows.map(([left]) => left.length));
  return rows.map(([left, right]) => `  ${left.padEnd(width)}  ${right}`).join("\n");
}

/** Returns the help that lists every command, or those of one group. */
export function overview(group = ""): string {
  const commands = Object.entries(COMMANDS).filter(([name]) => name.startsWith(group));
  return `helix: a coding agent for runs that nobody watches

Commands:
${aligned(commands.map(([name, { summary }]) => [name, summary]))}

Example:
  ${commands[0]![1].example}

helix COMMAND --help lists a command's flags. helix --version prints the version.
Exit codes: 0 completed, 1 failed, 2 wrong usage, 3 a limit was reached, 130 and 143 signals.
`;
}

export function helpFor(name: string, { summary, operands = [], flags, example }: Command): string {
  const rows = Object.entries(flags()).map(([flag, { value, choices, help, repeatable }]): [string, string] => [
    `--${flag} ${choices?.join("|") ?? value ?? ""}`,
    repeatable ? `${help} (repeatable)` : help,
  ]);
  return `${summary}.

Usage: helix ${[name, ...operands].join(" ")} [flags]

${aligned([...rows, ["--help", "Show this"]])}

Example:
  ${example}
`;
}
