// Reads Claude Code's settings files. A restriction in them either holds, or gets a warning that names it.
import { join } from "node:path";
import type { Project } from "../core/project.ts";
import type { Place } from "../core/protocol/spec.ts";
import { isKnownToClaudeCode, namesATool, parseRule, RULE_TARGETS } from "../core/tool-names.ts";
import { readDocument } from "../system/files.ts";
import { inSource } from "../system/place.ts";
import { parseJsonc } from "../util/decode.ts";
import { attempt, messageOf } from "../util/errors.ts";
import { isJsonObject } from "../util/objects.ts";
import { oneLine } from "../util/text.ts";
import type { ContextReader } from "./context-reader.ts";
import { foldersUpToGitRoot } from "./startup-instructions.ts";

/** helix sets these so that no command waits for a person, and a project must not undo that. */
const EDITOR_OR_PAGER = /^(VISUAL|(GIT_|GIT_SEQUENCE_)?(EDITOR|PAGER))$/;

/** The keys that helix looks at. Their values are the project's to write, so they may be anything. */
export interface ClaudeSettings {
  permissions?: { deny?: unknown; ask?: unknown; defaultMode?: unknown };
  sandbox?: { enabled?: unknown };
  env?: unknown;
  hooks?: unknown;
  disableAllHooks?: unknown;
}

/** Lists the settings files that apply in a place, each with the folder that holds its `.claude`. */
export function settingsFiles(place: Place, folders = foldersUpToGitRoot(place)): { path: string; folder: string }[] {
  return folders.flatMap((folder) => [
    { path: join(folder, ".claude/settings.json"), folder },
    // The local file is never committed, so a private clone takes its source's.
    { path: join(inSource(place, folder), ".claude/settings.local.json"), folder },
  ]);
}

/** Returns a file's settings. One that is missing has none, and one that is invalid is reported too. */
export function readSettings(reader: ContextReader, path: string): ClaudeSettings {
  try {
    const settings = parseJsonc(reader.readOwn(path) ?? "");
    if (isJsonObject(settings)) return settings;
    throw new Error("not a JSON object");
  } catch (error) {
    reader.report(`Skipped the deny rules and hooks of ${path}: it is invalid (${messageOf(error)}).`, true);
    return {};
  }
}

/** Returns the project's rules and variables, and reports the restrictions that will not hold. */
export function loadSettings(reader: ContextReader): Pick<Project, "deny" | "ask" | "hasGuards" | "env"> {
  const files = settingsFiles(reader.place).map(({ path, folder }) => {
    const settings = readSettings(reader, path);
    for (const warning of unappliedSettings(settings)) reader.report(`${path}: ${warning}`, false);
    const deny = rulesIn(reader, path, "deny", settings);
    const ask = reader.options.allowAsk ? [] : rulesIn(reader, path, "ask", settings);
    const held = ask.filter(namesATool);
    if (held.length) {
      const denied = `permissions.ask denies ${summarise(held)}, since nobody can be asked.`;
      reader.report(`${path}: ${denied} --allow-ask allows that.`, false);
    }
    const hasGuards = isJsonObject(settings.hooks) && "PreToolUse" in settings.hooks;
    return { folder, deny, ask, hasGuards, env: variablesIn(reader, path, settings) };
  });
  const denied = files.flatMap((file) => file.deny);
  const ask = files.flatMap((file) => file.ask).filter((rule) => !denied.includes(rule));
  // A deeper folder's variables win. The sort is stable, so a local file still overrides the shared one.
  const variables = files.toSorted((a, b) => a.folder.length - b.folder.length).flatMap((file) => file.env);
  return {
    deny: [...denied, ...ask],
    ask,
    hasGuards: files.some((file) => file.hasGuards),
    env: Object.fromEntries(variables),
  };
}

function rulesIn(reader: ContextReader, path: string, kind: "deny" | "ask", { permissions }: ClaudeSettings): string[] {
  return listOf(permissions?.[kind]).flatMap((rule) => {
    if (typeof rule !== "string" || !parseRule(rule)) {
      reader.report(`Skipped the ${kind} rule ${JSON.stringify(rule)} of ${path}: it is invalid.`, true);
      return [];
    }
    if (!canHold(rule)) reader.report(`${path}: the ${kind} rule ${rule} matches nothing that helix has.`, false);
    return rule.trim();
  });
}

/** A report leaves the value out, since it may be a secret. */
function variablesIn(reader: ContextReader, path: string, { env }: ClaudeSettings): [string, string][] {
  if (!isJsonObject(env)) {
    if (env) reader.report(`Skipped the env of ${path}: it is not an object of names and values.`, true);
    return [];
  }
  return Object.entries(env).flatMap(([name, value]) => {
    if (EDITOR_OR_PAGER.test(name)) return [];
    const isText = typeof value !== "object" && !String(value).includes("\0");
    if (isText && /^[A-Za-z_]\w*$/.test(name)) return [[name, String(value)]];
    reader.report(`Skipped the variable ${JSON.stringify(name)} of ${path}: its name or its value is invalid.`, true);
    return [];
  });
}

/** Reports the user's own Claude Code restrictions, which helix takes only from its `config.json`. */
export function reportPersonalSettings(reader: ContextReader, configured: { deny: string[]; hasHooks: boolean }): void {
  const path = join(reader.host.userHome, ".claude/settings.json");
  if (settingsFiles(reader.place).some((file) => file.path === path)) return;
  // helix takes nothing from this file, so a fault in it is not helix's to report.
  const { permissions, hooks } = attempt(() => parseJsonc(readDocument(path)) as ClaudeSettings) ?? {};
  const rules = listOf(permissions?.deny).map(String)
    .filter((rule) => namesATool(rule) && !configured.deny.includes(rule.trim()));
  if (rules.length) {
    reader.report(`${path}: the deny rules ${summarise(rules)} are not applied. Copy them to config.json.`, false);
  }
  if (isJsonObject(hooks) && Object.keys(hooks).length && !configured.hasHooks) {
    reader.report(`${path}: its hooks do not run. Copy them to config.json, or put "hooks": {} there.`, false);
  }
}

function unappliedSettings({ permissions, sandbox }: ClaudeSettings): string[] {
  return [
    permissions?.defaultMode === "plan" && 'permissions.defaultMode "plan" is not applied. Use --read-only.',
    sandbox?.enabled === true && "its sandbox settings are not applied. See --sandbox strict.",
  ].flatMap((warning) => warning || []);
}

/** A rule on a tool that only Claude Code has holds by itself. One with a pattern needs a tool that takes patterns. */
function canHold(rule: string): boolean {
  const { tools: [tool = ""], pattern } = parseRule(rule)!;
  return namesATool(rule) ? !pattern || RULE_TARGETS.has(tool) : isKnownToClaudeCode(rule);
}

function listOf(value: unknown): unknown[] {
  return [value ?? []].flat();
}

function summarise(rules: string[]): string {
  return oneLine(rules.join(", "), 1000);
}
