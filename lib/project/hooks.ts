// Decides which hooks run in a place: the user's always, and the project's only with consent.
import { join } from "node:path";
import { type Hook, type ParsedHook, parseHooks, unknownToolsIn } from "../core/hooks.ts";
import type { Host } from "../core/host.ts";
import type { Project } from "../core/project.ts";
import type { HookRow } from "../core/protocol/manifest.ts";
import { inSource } from "../system/place.ts";
import { type ClaudeSettings, readSettings, settingsFiles } from "./claude-settings.ts";
import { ContextReader } from "./context-reader.ts";
import { trustedBy } from "./trust.ts";

const DISABLED = "disableAllHooks is set";

/** Settings files as they were when first read, by their path in the source checkout. */
export type SettingsCache = Map<string, ClaudeSettings>;

export interface HookSources {
  /** The `hooks` of the user's `config.json`. */
  configured: unknown;
  /** Whether `--hooks` was given. */
  allowed: boolean;
  /** Whether the top-level agent may run commands. */
  hasShell: boolean;
  /** It is kept for a turn, so that an agent which rewrites a settings file changes no hook, even for its sub-agents. */
  cache: SettingsCache;
}

/** Returns the hooks that run, the user's first, and a row for every hook. Those that do not run are reported. */
export function loadHooks(reader: ContextReader, sources: HookSources): { hooks: Hook[]; rows: HookRow[] } {
  const own = parseHooks(sources.configured, join(reader.host.home, "config.json"));
  const all: (ParsedHook & Pick<Hook, "projectDir">)[] = [...own, ...projectHooks(reader, sources)];
  const skipped = all.filter(({ reason }) => reason && reason !== DISABLED);
  for (const group of Map.groupBy(skipped, ({ source, reason }) => source + reason).values()) {
    const events = [...new Set(group.map(({ event }) => event))].join(", ");
    reader.report(`Skipped the ${events} hooks of ${group[0]!.source}: ${group[0]!.reason}.`, false);
  }
  for (const hook of all.filter(({ reason }) => !reason)) {
    const unknown = unknownToolsIn(hook).join(", ");
    if (unknown) reader.report(`${hook.source}: no tool matches ${unknown} in a ${hook.event} hook's matcher.`, false);
  }
  return {
    hooks: all.flatMap(({ command, status, ...hook }) => status === "enabled" ? { ...hook, command: command! } : []),
    rows: all.map(({ timeoutSeconds: _seconds, projectDir: _folder, ...row }) => row),
  };
}

/** Reads the settings of folders where a sub-agent may later work. Their faults are reported if one does. */
export function cacheSubtreeSettings(host: Host, project: Project, cache: SettingsCache): void {
  const { place, options, subtreeClaudeFolders } = project;
  for (const { path } of settingsFiles(place, subtreeClaudeFolders)) {
    cache.getOrInsertComputed(inSource(place, path), () => readSettings(new ContextReader(host, place, options), path));
  }
}

function projectHooks(
  reader: ContextReader,
  { allowed, hasShell, cache }: HookSources,
): (ParsedHook & Partial<Hook>)[] {
  const { host, place } = reader;
  const files = settingsFiles(place).map(({ path, folder }) => ({
    path,
    folder,
    settings: cache.getOrInsertComputed(inSource(place, path), () => readSettings(reader, path)),
  }));
  const whyNot = (folder: string): string | undefined => {
    // The local file comes after the shared one, and overrides it.
    const switches = files.filter((file) => file.folder === folder).map((file) => file.settings.disableAllHooks);
    if (switches.findLast((value) => value !== undefined) === true) return DISABLED;
    const source = inSource(place, folder);
    if (!allowed && !trustedBy(host, source, "hooks")) {
      return `they are not trusted. Pass --hooks, or run: helix trust --hooks ${source}`;
    }
    return hasShell ? undefined : "this run has no bash tool, so it runs none of the project's commands";
  };
  return files.flatMap(({ path, folder, settings }) =>
    parseHooks(settings.hooks, path).map((hook) => {
      const reason = hook.reason ?? whyNot(folder);
      return { ...hook, projectDir: folder, status: reason ? "skipped" as const : hook.status, reason };
    })
  );
}
