// Writes the manual's reference tables from the tables in the code. Run it after changing a key or an error code.
import { join } from "node:path";
import { type ErrorRow, FLEET_ERRORS, RUN_ERRORS } from "../lib/core/error-codes.ts";
import { FLEET_KEYS, type Key, MERGE_KEYS, PULL_KEYS } from "../lib/core/fleet-keys.ts";

const DOCS = join(import.meta.dir, "../docs");

/** A page marks a table with `<!-- table: NAME -->` on the line before it. */
const TABLES: Record<string, string[][]> = {
  "fleet keys": keyRows(FLEET_KEYS),
  "pull request keys": keyRows(PULL_KEYS),
  "merge keys": keyRows(MERGE_KEYS),
  "run errors": errorRows(RUN_ERRORS),
  "fleet errors": errorRows(FLEET_ERRORS),
};

function keyRows(keys: Record<string, Key>): string[][] {
  const rows = Object.entries(keys).map(([key, { flag, help }]) => [`\`${key}\``, `\`--${flag}\``, help]);
  return [["Key", "Flag", "Meaning (default)"], ...rows];
}

function errorRows(errors: Record<string, ErrorRow>): string[][] {
  const rows = Object.entries(errors).map(([code, [, meaning, next]]) => [`\`${code}\``, meaning, next]);
  return [["Code", "Cause", "What to do"], ...rows];
}

/** Lays a table out as the formatter would. */
function format(rows: string[][]): string {
  const [head = [], ...body] = rows;
  const widths = head.map((_, column) => Math.max(...rows.map((row) => row[column]?.length ?? 0)));
  const line = (cells: string[]): string =>
    `| ${cells.map((cell, at) => cell.padEnd(widths[at] ?? 0)).join(" | ")} |\n`;
  return [head, widths.map((width) => "-".repeat(width)), ...body].map(line).join("");
}

export function withTables(page: string): string {
  return page.replace(/(<!-- table: (.+) -->\n\n)(\|.*\n)*/g, (_, mark: string, name: string) => {
    const rows = TABLES[name];
    if (!rows) throw new Error(`There is no table "${name}".`);
    return mark + format(rows);
  });
}

if (import.meta.main) {
  for (const name of new Bun.Glob("*.md").scanSync(DOCS)) {
    await Bun.write(join(DOCS, name), withTables(await Bun.file(join(DOCS, name)).text()));
  }
}
