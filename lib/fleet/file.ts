import * as z from "zod";
import { UsageError } from "../core/errors.ts";
import { requestSettings } from "../core/request.ts";
import { nonBlank, strict, validated } from "../core/schema.ts";
import { readDocument } from "../system/files.ts";
import { isDirectory } from "../system/paths.ts";
import { attempt, errnoOf, messageOf } from "../util/errors.ts";

const MAX_LINES_SEARCHED = 2000;

/** YAML reads 1.10 as a number and loses the zero, so a number is refused and not guessed at. */
const word = z.string({ error: (issue) => typeof issue.input === "number" ? "Put quotes around it" : undefined }).trim()
  .min(1, "Must not be empty");

const steps = {
  task: nonBlank.describe("What each agent is to do"),
  when: nonBlank.describe("Exit 1 skips the job, at no model cost; any other failure fails it"),
  setup: nonBlank.describe("Runs before the agent"),
  verify: nonBlank.describe("Must pass before the work is committed"),
  message: nonBlank.describe("The commit message"),
};

const repoEntry = strict({
  repo: word.describe("A folder, a glob of folders, a git URL or a registered name"),
  ...z.object({
    name: word,
    ref: word.describe("Where the job starts"),
    dir: word.describe("Where in the repository it works"),
    ...steps,
  }).partial().shape,
});

export const fleetFile = strict({
  ...steps,
  repos: z.array(z.union([word, repoEntry])).min(1, "Name at least one repository"),
  branch: word.describe("Default: helix/FLEET"),
  push: z.boolean().describe("Push each commit to origin"),
  publish: nonBlank.describe("Runs after the push, for each changed job"),
  canary: z.int().nonnegative().describe("This many jobs go first; if one fails, the rest stay queued"),
  concurrency: z.int().positive().describe("Jobs running at once"),
  ...requestSettings.omit({ verify: true }).shape,
}).partial();

export type FleetFile = z.infer<typeof fleetFile>;
export type RepoEntry = z.infer<typeof repoEntry>;
export type Steps = Partial<Record<keyof typeof steps, string>>;

export function readFleetFile(path: string): FleetFile {
  if (isDirectory(path)) {
    throw new UsageError(`${path} is a folder, not a fleet file. Give each repository a --repo, and quote a glob.`);
  }
  let json: string;
  try {
    const text = readDocument(path);
    json = JSON.stringify(parseYaml(text) ?? {});
    refuseSilentLoss(text, json);
  } catch (error) {
    throw new UsageError(errnoOf(error) === "ENOENT" ? `${path} does not exist.` : `${path}: ${messageOf(error)}.`);
  }
  return validated(fleetFile, JSON.parse(json, asMeant), path);
}

function parseYaml(text: string): unknown {
  try {
    return Bun.YAML.parse(text);
  } catch (error) {
    // The parser names no line. The fault is on the one after the longest beginning that parses.
    const lines = text.split("\n", MAX_LINES_SEARCHED);
    const parsesUpTo = (count: number): unknown => attempt(() => [Bun.YAML.parse(lines.slice(0, count).join("\n"))]);
    const line = lines.findLastIndex((_, count) => parsesUpTo(count)) + 1;
    const advice = 'Indent with plain spaces, and put quotes around values that hold ": " or start with *, ! or [';
    throw new Error(`${line < MAX_LINES_SEARCHED ? `line ${line}: ` : ""}${messageOf(error)}. ${advice}`);
  }
}

/** YAML drops the first of two keys, the `!` that negates a command, and all of "Fix #12" after the first word. */
function refuseSilentLoss(text: string, json: string): void {
  const keys: string[] = text.match(/^\w+(?=:)/gm) ?? [];
  const repeated = keys.find((key, at) => keys.indexOf(key) < at);
  if (repeated) throw new Error(`the key "${repeated}" is there twice`);
  const unquoted = /(?:^[ -]*|[{,] *)(task|message|when|setup|verify|publish): +(?:!(?!!)|[^\s"'|>][^\n#]* #\d)/gm;
  for (const [found, key] of text.matchAll(unquoted)) {
    // Inside a longer text it is only words.
    if (json.includes(JSON.stringify(found.trim()).slice(1, -1))) continue;
    throw new Error(`${key}: Put quotes around it, or YAML drops ${found.endsWith("!") ? "the !" : "all from the #"}`);
  }
}

/** A key with no value is left out, one repository needs no list, and `true` and `false` are commands too. */
function asMeant(key: string, value: unknown): unknown {
  if (["when", "setup", "verify", "publish"].includes(key) && typeof value === "boolean") return String(value);
  if (key === "repos" && typeof value === "string") return [value];
  return value === null && Object.hasOwn({ ...fleetFile.shape, ...repoEntry.shape }, key) ? undefined : value;
}
