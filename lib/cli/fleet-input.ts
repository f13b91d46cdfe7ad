// Reads what the flags of the fleet commands say.
import { dirname, resolve } from "node:path";
import { UsageError } from "../core/errors.ts";
import { validated } from "../core/schema.ts";
import type { FleetInput } from "../fleet/commands/run.ts";
import { readBundle } from "../fleet/plan/files.ts";
import { FLEET_KEYS, type Key, type KeyType, MERGE_KEYS, PULL_KEYS, withoutChecks } from "../core/fleet-keys.ts";
import { mergeKeysSchema, type NamedRepo, type PullOptions, pullOptionsSchema } from "../fleet/protocol/plan.ts";
import { parseRepoList } from "../fleet/plan/repo-list.ts";
import { isRepository } from "../git/clone.ts";
import { statOf } from "../system/paths.ts";
import { definedOnly } from "../util/objects.ts";
import type { Invocation } from "./arguments.ts";
import { readNamedFileOrPipe } from "./input.ts";
import { settingsFrom } from "./settings.ts";

type Reader = (invocation: Invocation, flag: string) => unknown;

const readText: Reader = (invocation, flag) => invocation.text(flag)?.trim();

/** Each reader checks a flag's value, and returns undefined if the flag was not given. */
const READERS: Record<KeyType, Reader> = {
  text: readText,
  command: readText,
  setup: readText,
  test(invocation, flag) {
    const command = readText(invocation, flag);
    return command === "false" ? false : command;
  },
  accept: (invocation) => settingsFrom(invocation).accept,
  judge: (invocation) => settingsFrom(invocation).judge,
  word: readText,
  words: (invocation, flag) => invocation.list(flag),
  count: (invocation, flag) => invocation.count(flag),
  countFromZero: (invocation, flag) => invocation.count(flag, 0),
  duration: (invocation, flag) => invocation.duration(flag) && invocation.text(flag),
  waves: (invocation, flag) =>
    invocation.text(flag)?.split(/[\s,]+/).filter(Boolean).map((size) => /^\d+$/.test(size) ? Number(size) : size),
  switch(invocation, flag) {
    invocation.exclusive(flag, `no-${flag}`);
    return invocation.has(`no-${flag}`) ? false : invocation.has(flag);
  },
};

function keysFrom(invocation: Invocation, table: Record<string, Key>): Record<string, unknown> {
  const entries = Object.entries(table).map(([name, { type, flag }]) => [name, READERS[type](invocation, flag)]);
  return definedOnly(Object.fromEntries(entries));
}

export function inputFrom(invocation: Invocation): FleetInput {
  // It is a key of the fleet, and not a setting of its jobs.
  const { concurrency: _concurrency, ...settings } = withoutChecks(settingsFrom(invocation));
  const pr = pullOptionsFrom(invocation);
  if (pr && invocation.has("no-push")) throw new UsageError("--pr and --no-push cannot be used together.");
  const merge = validated(mergeKeysSchema, keysFrom(invocation, MERGE_KEYS), "merge");
  const keys = keysFrom(invocation, FLEET_KEYS);
  const options = {
    ...keys,
    ...pr && { pr, push: true },
    ...Object.keys(merge).length > 0 && { merge },
    ...Boolean(keys.notify ?? merge.health) && { folder: invocation.launch.cwd },
    settings,
  };
  const files = invocation.list("file")?.map((path) => resolve(invocation.launch.cwd, path));
  return { options, files: files && readBundle(files), limit: invocation.count("limit") };
}

/** Any flag about pull requests asks for them. */
export function pullOptionsFrom(invocation: Invocation): PullOptions | undefined {
  const options = validated(pullOptionsSchema, keysFrom(invocation, PULL_KEYS), "pr");
  return invocation.has("pr") || Object.keys(options).length ? options : undefined;
}

/** Returns nothing if neither `--repo` nor `--repos-from` is given. */
export async function reposFrom(invocation: Invocation): Promise<NamedRepo[] | undefined> {
  if (!invocation.has("repo") && !invocation.has("repos-from")) return undefined;
  const listed = parseRepoList(await readNamedFileOrPipe(invocation, "repos-from") ?? "");
  return [
    ...(invocation.list("repo") ?? []).map((entry) => ({ entry: entry.trim(), from: invocation.launch.cwd })),
    ...listed.map((entry) => ({ entry, from: listBase(invocation, entry) })),
  ];
}

/** A list's folders are relative to it, as a fleet file's are, or else to where the command that made it was run. */
function listBase(invocation: Invocation, entry: string): string {
  const list = invocation.path("repos-from")!;
  const beside = dirname(list);
  const { cwd } = invocation.launch;
  if (list.startsWith("/dev/") || !statOf(list)?.isFile()) return cwd;
  return !isRepository(resolve(beside, entry)) && isRepository(resolve(cwd, entry)) ? cwd : beside;
}

/** Returns the jobs of `--job`, or nothing for `--all`. One of the two must be given. */
export function jobsOrAll(invocation: Invocation): string[] | undefined {
  invocation.exclusive("job", "all");
  if (!invocation.has("job") && !invocation.has("all")) throw new UsageError("Give --job NAME, or --all.");
  return invocation.list("job");
}
