// Reads what the flags of the fleet commands say.
import { dirname, resolve } from "node:path";
import { UsageError } from "../core/errors.ts";
import type { FleetInput } from "../fleet/commands/run.ts";
import { readBundle } from "../fleet/plan/files.ts";
import type { NamedRepo, PullOptions } from "../fleet/protocol/plan.ts";
import { parseRepoList } from "../fleet/plan/repo-list.ts";
import { isRepository } from "../git/clone.ts";
import { statOf } from "../system/paths.ts";
import { definedOnly } from "../util/objects.ts";
import type { Invocation } from "./arguments.ts";
import { readNamedFileOrPipe } from "./input.ts";
import { settingsFrom } from "./settings.ts";

export function inputFrom(invocation: Invocation): FleetInput {
  invocation.exclusive("push", "no-push");
  invocation.exclusive("sign", "no-sign");
  const { concurrency, verify, ...settings } = settingsFrom(invocation);
  const text = (flag: string): string | undefined => invocation.text(flag)?.trim();
  const pr = pullOptionsFrom(invocation);
  if (pr && invocation.has("no-push")) throw new UsageError("--pr and --no-push cannot be used together.");
  const options = definedOnly({
    ...{ task: text("task"), when: text("when"), setup: text("setup"), script: text("script"), verify },
    ...{ branch: text("branch"), message: text("message"), publish: text("publish"), forge: text("forge"), pr },
    push: invocation.has("no-push") ? false : invocation.has("push") ?? (pr && true),
    sign: invocation.has("no-sign") ? false : invocation.has("sign"),
    signoff: invocation.has("signoff"),
    canary: invocation.count("canary", 0),
    learn: invocation.count("learn"),
    depth: invocation.count("depth"),
    maxRounds: invocation.count("max-rounds", 0),
    concurrency,
    settings: definedOnly(settings),
  });
  const files = invocation.list("file")?.map((path) => resolve(invocation.launch.cwd, path));
  return { options, files: files && readBundle(files), limit: invocation.count("limit") };
}

/** Any flag about pull requests asks for them. */
export function pullOptionsFrom(invocation: Invocation): PullOptions | undefined {
  const options = definedOnly({
    title: invocation.text("pr-title")?.trim(),
    body: invocation.text("pr-body"),
    labels: invocation.list("pr-label"),
    reviewers: invocation.list("pr-reviewer"),
    draft: invocation.has("pr-draft"),
  });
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
