import { resolve } from "node:path";
import { UsageError } from "../core/errors.ts";
import type { RunSpec } from "../core/protocol/spec.ts";
import { type FlagType, type RunSettings, type Setting, SETTING_ROWS } from "../core/settings.ts";
import { wholeTools } from "../core/tool-names.ts";
import { placeOfProject } from "../project/registry.ts";
import type { Runtime } from "../runtime/runtime.ts";
import { makeTempDir } from "../system/liveness.ts";
import { existingPath, placeAround, placeHeldTo, realDirectory } from "../system/place.ts";
import { parseJsonc } from "../util/decode.ts";
import { messageOf } from "../util/errors.ts";
import { definedOnly, isJsonObject } from "../util/objects.ts";
import type { Invocation } from "./arguments.ts";
import { readNamedFile } from "./input.ts";

type Reader = (invocation: Invocation, flag: string, row: Setting<unknown>) => unknown;

/** Each reader checks a flag's value, and returns undefined if the flag was not given. */
const READERS: Record<FlagType, Reader> = {
  text: (invocation, flag) => invocation.text(flag),
  texts: (invocation, flag) => invocation.list(flag),
  checkedTexts: readCheckedTexts,
  count: (invocation, flag, { schema }) => invocation.count(flag, schema().safeParse(0).success ? 0 : 1),
  amount: (invocation, flag) => invocation.amount(flag),
  duration: (invocation, flag) => invocation.duration(flag),
  url: readUrl,
  path: (invocation, flag) => invocation.path(flag),
  folders: (invocation, flag) =>
    invocation.list(flag)?.map((folder) => realDirectory(resolve(invocation.launch.cwd, folder))),
  paths: (invocation, flag) => invocation.list(flag)?.map((path) => existingPath(resolve(invocation.launch.cwd, path))),
  toolNames: (invocation, flag) => {
    const names = invocation.list(flag)?.flatMap((list) => list.split(/[\s,]+/)).filter(Boolean);
    return names && wholeTools(names);
  },
  jsonFile: readJsonObject,
  jsonFilePath: (invocation, flag) => readJsonObject(invocation, flag) && invocation.path(flag),
  judge: readJudge,
};

/** Returns the settings that the command line's flags give. */
export function settingsFrom(invocation: Invocation): RunSettings {
  invocation.exclusive("project-context-file", "no-project-context");
  invocation.exclusive("hooks", "no-hooks");
  const given: RunSettings = definedOnly(Object.fromEntries(SETTING_ROWS.map(([key, row]) => {
    const { name, type } = row.flag;
    const isGiven = [name, ...Object.keys(row.moreFlags ?? {})].map((flag) => invocation.has(flag)).find(Boolean);
    return [key, isGiven && (type ? READERS[type](invocation, name, row) : true)];
  })));
  // --no-hooks wins where both are set, so on a resume --hooks must take back a stored one.
  return given.hooks ? { ...given, noHooks: false } : given;
}

/** The error leaves the value out, since `--env NAME=value` may hold a secret. */
function readCheckedTexts(invocation: Invocation, flag: string, { schema }: Setting<unknown>): unknown {
  const { data, error } = schema().safeParse(invocation.list(flag));
  if (error) throw new UsageError(`--${flag}: ${error.issues[0]!.message}.`);
  return data;
}

function readJudge(invocation: Invocation): RunSettings["judge"] {
  for (const flag of ["judge", "judge-model", "judge-criteria"]) invocation.exclusive(flag, "no-judge");
  const parts = definedOnly({
    model: invocation.text("judge-model")?.trim(),
    criteria: invocation.text("judge-criteria")?.trim(),
  });
  return Object.keys(parts).length ? parts : !invocation.has("no-judge");
}

function readUrl(invocation: Invocation, flag: string): string | undefined {
  const url = invocation.text(flag)?.trim();
  if (url && !/^https?:$/.test(URL.parse(url)?.protocol ?? "")) {
    throw new UsageError(`--${flag} takes a URL such as http://127.0.0.1:8080/v1, not "${url}".`);
  }
  return url;
}

function readJsonObject(invocation: Invocation, flag: string): Record<string, unknown> | undefined {
  const text = readNamedFile(invocation, flag);
  if (text === undefined) return undefined;
  try {
    const value = text.trim() && parseJsonc(text);
    if (!isJsonObject(value)) throw new Error("it holds no object");
    return value;
  } catch (error) {
    throw new UsageError(`--${flag}: ${invocation.path(flag)} is not a JSON object: ${messageOf(error)}.`);
  }
}

/** Returns the settings that the flags give, with the place that they name. */
export async function specFrom(invocation: Invocation, runtime: Runtime, signal: AbortSignal): Promise<RunSpec> {
  const { host } = runtime;
  const settings = settingsFrom(invocation);
  const project = invocation.text("project");
  invocation.exclusive("scratch", "project");
  if (project !== "auto") invocation.exclusive("workdir", "project");
  invocation.exclusive("workdir", "scratch");
  if (invocation.has("scratch")) return { ...settings, place: placeHeldTo(makeTempDir(host, "helix-scratch-")) };
  if (project && project !== "auto") {
    return { ...settings, place: await placeOfProject(runtime.git(host.home, signal), project) };
  }
  return { ...settings, place: placeAround(invocation.path("workdir") ?? host.cwd), auto: project ? true : undefined };
}
