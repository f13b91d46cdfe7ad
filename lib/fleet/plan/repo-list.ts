// Reads a list of repositories as people type it, or as a spreadsheet saves it. The dashboard uses it too.
import Papa from "papaparse";
import { UsageError } from "../../core/errors.ts";

/** In order of preference. */
const COLUMNS = ["repo", "repository", "url"];
/** A list of one column that starts so has a header, and not a folder of that name. */
const OTHER_HEADER = /^(name|repositories|(repo|repository|project|full)[ _](name|url))$/i;
const DELIMITERS = [",", ";", "\t"];
/** A spreadsheet may have a title and some empty rows above its header. */
const HEADER_WITHIN_ROWS = 20;

/** Takes a CSV with a header, or else one repository a line. Blank lines and `#` comments are skipped. */
export function parseRepoList(saved: string): string[] {
  const text = saved.replace(/\r\n?/g, "\n");
  for (const delimiter of DELIMITERS) {
    const column = readColumn(text, delimiter);
    if (column) return column;
  }
  const repos = text.split("\n").flatMap((line, at) => readLine(line, at + 1));
  if (repos.length < 2 || !OTHER_HEADER.test(repos[0] ?? "")) return repos;
  throw new UsageError(`repos: The list's header is "${repos[0]}". Call that column repo, repository or url.`);
}

/** Returns nothing unless the text, split by this delimiter, has a header that names the repositories' column. */
function readColumn(text: string, delimiter: string): string[] | undefined {
  const { data, errors } = Papa.parse<string[]>(text, { delimiter, newline: "\n", transform: (cell) => cell.trim() });
  const isData = (row: string[]): boolean => row.some(Boolean) && !/^#(?!$)/.test(row[0] ?? "");
  const rows = data.filter(isData);
  // Further down in a plain list, a lone word is the name of a folder.
  const headerAt = rows.slice(0, HEADER_WITHIN_ROWS)
    .findIndex((row, at) => columnIn(row) >= 0 && (row.filter(Boolean).length > 1 || at === 0 && rows.length > 1));
  const header = rows[headerAt];
  if (!header) return undefined;
  const [error] = errors;
  if (error) throw new UsageError(`repos: Row ${(error.row ?? 0) + 1} of the list has a quote that is not closed.`);
  const column = columnIn(header);
  const body = rows.slice(headerAt + 1).filter((row) => row.join() !== header.join());
  const wide = body.find((row) => row.slice(header.length).some(Boolean));
  if (wide) {
    const row = data.indexOf(wide) + 1;
    throw new UsageError(
      `repos: Row ${row} of the list has more cells than its header. Quote a cell that has a comma.`,
    );
  }
  return body.flatMap((row) => row[column] || []);
}

function columnIn(row: string[]): number {
  const names = row.map((cell) => cell.toLowerCase());
  return COLUMNS.map((name) => names.indexOf(name)).find((at) => at >= 0) ?? -1;
}

function readLine(line: string, number: number): string[] {
  const text = line.replace(/("[^"]*")|(^|\s)#.*/g, "$1").trim().replace(/^[\s,;]+|(?<![\s,;])[\s,;]+$/g, "");
  const quoted = /^"([^"]*)"$|^'([^']*)'$|^“([^”]*)”$/.exec(text)?.slice(1).join("");
  // A glob's braces may hold commas.
  if (quoted === undefined && /[,;\t]/.test(text.replace(/\{[^{}]*\}/g, ""))) {
    throw new UsageError(
      `repos: Line ${number} of the list has several columns, and no header calls one repo, repository or url. ` +
        "Add such a header, or give one repository a line, in quotes if its name has a comma.",
    );
  }
  return [(quoted ?? text).trim()].filter(Boolean);
}

/** Returns why a text is of no use as a list of repositories, if it is not. */
export function whyNoRepoList(text: string): string | undefined {
  try {
    return parseRepoList(text).length ? undefined : "These lines name no repository.";
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
    return error.message.replace(/^repos: /, "");
  }
}
