// Reads a fleet file, and turns its keys into a fleet's options.
import * as z from "zod";
import { UsageError } from "../../core/errors.ts";
import type { Host } from "../../core/host.ts";
import { requestSettings, toSettings } from "../../core/request.ts";
import { strict, validated } from "../../core/schema.ts";
import { readDocument } from "../../system/files.ts";
import { isDirectory, realPath, resolveTyped } from "../../system/paths.ts";
import { errnoOf, messageOf } from "../../util/errors.ts";
import { definedOnly } from "../../util/objects.ts";
import { FLEET_KEYS, keysOfType, pickKeys, withoutChecks } from "../../core/fleet-keys.ts";
import {
  fleetKeysSchema,
  type FleetOptions,
  mergeKeysSchema,
  pullOptionsSchema,
  repoEntrySchema,
  type Steps,
  word,
} from "../protocol/plan.ts";

const COMMAND_KEYS = [...keysOfType("command", "setup"), "run"];
const TEXT_KEYS = [...COMMAND_KEYS, ...keysOfType("text", "test"), "title", "criteria"];
const LIST_KEYS = [
  ...keysOfType("words", "accept", "waves"),
  "after",
  "repos",
  "files",
  "exclude",
  "env",
  "readDirs",
  "allowNet",
];

export const fleetFile = strict({
  ...requestSettings.shape,
  ...fleetKeysSchema.shape,
  repos: z.array(z.union([word, repoEntrySchema])).min(1, "Name at least one repository"),
  files: z.array(word).describe("Files that commands find in $HELIX_FILES, 1 MiB in all"),
  pr: z.union([z.boolean(), pullOptionsSchema]).describe("Push each changed job, and open a pull request for it"),
  merge: mergeKeysSchema.describe("How fast its pull requests are merged"),
}).partial();

export type FleetFile = z.infer<typeof fleetFile>;

export async function readFleetFile(path: string): Promise<FleetFile> {
  if (isDirectory(path)) {
    throw new UsageError(`${path} is a folder, not a fleet file. Give each repository a --repo, and quote a glob.`);
  }
  const { parseYaml } = await import("./yaml.ts");
  let json: string;
  try {
    json = JSON.stringify(parseYaml(readDocument(path), TEXT_KEYS) ?? {});
  } catch (error) {
    throw new UsageError(errnoOf(error) === "ENOENT" ? `${path} does not exist.` : `${path}: ${messageOf(error)}.`);
  }
  return validated(fleetFile, JSON.parse(json, asMeant), path);
}

/** A key with no value is left out, one item needs no list, and `true` and `false` are commands too. */
function asMeant(key: string, value: unknown): unknown {
  if (COMMAND_KEYS.includes(key) && typeof value === "boolean") return String(value);
  if (key === "test" && value === true) return "true";
  if (LIST_KEYS.includes(key) && ["string", "number"].includes(typeof value)) return [value];
  const isKnown = [fleetFile, repoEntrySchema, pullOptionsSchema, mergeKeysSchema].some(({ shape }) =>
    Object.hasOwn(shape, key)
  );
  return value === null && isKnown ? undefined : value;
}

/** Returns a file's options, without its repositories and files. `from` is the folder that its paths start from. */
export function optionsOf(host: Host, file: FleetFile, from: string): FleetOptions {
  if (file.pr && file.push === false) {
    throw new UsageError("pr: It pushes each changed job, so it cannot go with push: false.");
  }
  const readDirs = realFolders(host, file.readDirs, from);
  return definedOnly({
    ...withRealFolders(host, pickKeys(file, FLEET_KEYS), from),
    ...file.pr && { push: true, pr: file.pr === true ? {} : file.pr },
    merge: file.merge,
    settings: withoutChecks(toSettings({ ...file, readDirs, test: undefined })),
  });
}

/** Resolves the folders that a `setup` may read, since they are stored and used elsewhere. */
export function withRealFolders<Keys extends Steps>(host: Host, keys: Keys, from: string): Keys {
  const { setup } = keys;
  if (typeof setup !== "object" || !setup.readDirs) return keys;
  return { ...keys, setup: { ...setup, readDirs: realFolders(host, setup.readDirs, from) } };
}

function realFolders({ userHome }: Host, folders: string[] | undefined, from: string): string[] | undefined {
  return folders?.map((folder) => realPath(resolveTyped(folder, from, userHome)));
}
