// Reads Claude Code's settings files. A restriction in them either holds, or gets a warning that names it.
import { join } from "node:path";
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

/** The keys that helix looks at. Their values are the project's to write, so they may be anything. */
export interface ClaudeSettings {
  permissions?: { deny?: unknown; ask?: unknown; defaultMode?: unknown };
  sandbox?: { enabled?: unknown };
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

/** Returns the project's deny rules, and reports the restrictions that will not hold. */
export function loadDenyRules(reader: ContextReader): string[] {
  return settingsFiles(reader.place).flatMap(({ path }) => {
    const settings = readSettings(reader, path);
    for (const warning of unappliedSettings(settings)) reader.report(`${path}: ${warning}`, false);
    return listOf(settings.permissions?.deny).flatMap((rule) => {
      if (typeof rule !== "string" || !parseRule(rule)) {
        reader.report(`Skipped the deny rule ${JSON.stringify(rule)} of ${path}: it is invalid.`, true);
        return [];
      }
      if (!canHold(rule)) reader.report(`${path}: the deny rule ${rule} matches nothing that helix has.`, false);
      return rule.trim();
    });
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
  const ask = listOf(permissions?.ask).map(String);
  return [
    ask.length &&
    `permissions.ask is not applied, since nobody is asked: ${summarise(ask)}. To refuse these, deny them.`,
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
