// Decides which hooks run in a place: the user's always, and the project's only with consent.
import { join } from "node:path";
import { type Hook, HOOK_EVENTS, type HookEvent, type ParsedHook, parseHooks, unknownToolsIn } from "../core/hooks.ts";
import type { Host } from "../core/host.ts";
import type { Project } from "../core/project.ts";
import type { HookRow } from "../core/protocol/manifest.ts";
import type { RunSpec } from "../core/protocol/spec.ts";
import { inSource } from "../system/place.ts";
import { type ClaudeSettings, readSettings, settingsFiles } from "./claude-settings.ts";
import { ContextReader } from "./context-reader.ts";
import { trustedBy } from "./trust.ts";
import { type Chooser, undecidedMessage } from "./undecided-hooks.ts";

const DISABLED = "disableAllHooks is set";
const TURNED_OFF = "--no-hooks was given";

type FoundHook = ParsedHook & Pick<Hook, "projectDir" | "undecided" | "unsupported">;

/** Settings files as they were when first read, by their path in the source checkout. */
export type SettingsCache = Map<string, ClaudeSettings>;

export interface HookSources extends Chooser {
  spec: Pick<RunSpec, "hooks" | "noHooks" | "fleet">;
  /** The `hooks` of the user's `config.json`. */
  configured: unknown;
  /** It is kept for a turn, so that an agent which rewrites a settings file changes no hook, even for its sub-agents. */
  cache: SettingsCache;
}

/** Returns the hooks that apply, the user's first, and a row for every hook. Those that do not run are reported. */
export function loadHooks(reader: ContextReader, sources: HookSources): { hooks: Hook[]; rows: HookRow[] } {
  const own = parseHooks(sources.configured, join(reader.host.home, "config.json")).map(withUnsupported);
  const all: FoundHook[] = [...own, ...projectHooks(reader, sources)];
  const skipped = all.filter(({ reason }) => reason && reason !== DISABLED && reason !== TURNED_OFF);
  for (const group of Map.groupBy(skipped, ({ source, reason }) => source + reason).values()) {
    const events = [...new Set(group.map(({ event }) => event))].join(", ");
    reader.report(`Skipped the ${events} hooks of ${group[0]!.source}: ${group[0]!.reason}.`, false);
  }
  for (const hook of all.filter(({ reason }) => !reason)) {
    const unknown = unknownToolsIn(hook).join(", ");
    if (unknown) reader.report(`${hook.source}: no tool matches ${unknown} in a ${hook.event} hook's matcher.`, false);
  }
  return {
    hooks: all.filter(({ status, undecided, unsupported }) => status === "enabled" || undecided || unsupported)
      .map(({ command = "", ...hook }) => ({ ...hook, command })),
    rows: all.map(({ event, matcher, type, command, args, source, status, reason }) => ({
      event,
      matcher,
      type,
      // Whoever decides on trust must see all that would run.
      command: args ? [command, ...args].join(" ") : command,
      source,
      status,
      reason,
    })),
  };
}

/** A hook that must block when it cannot start does so too if helix is unable to run it at all. */
function withUnsupported(hook: ParsedHook): FoundHook {
  const mustBlock = hook.onFailure === "block" && hook.type !== "command" &&
    HOOK_EVENTS.includes(hook.event as HookEvent);
  return mustBlock ? { ...hook, unsupported: hook.reason } : hook;
}

/** Reads the settings of folders where a sub-agent may later work. Their faults are reported if one does. */
export function cacheSubtreeSettings(host: Host, project: Project, cache: SettingsCache): void {
  const { place, options, subtreeClaudeFolders } = project;
  for (const { path } of settingsFiles(place, subtreeClaudeFolders)) {
    cache.getOrInsertComputed(inSource(place, path), () => readSettings(new ContextReader(host, place, options), path));
  }
}

function projectHooks(reader: ContextReader, sources: HookSources): FoundHook[] {
  const { spec, hasShell, cache } = sources;
  const { host, place } = reader;
  const files = settingsFiles(place).map(({ path, folder }) => ({
    path,
    folder,
    settings: cache.getOrInsertComputed(inSource(place, path), () => readSettings(reader, path)),
  }));
  return files.flatMap(({ path, folder, settings }) => {
    // The local file comes after the shared one, and overrides it.
    const switches = files.filter((file) => file.folder === folder).map((file) => file.settings.disableAllHooks);
    const isDisabled = switches.findLast((value) => value !== undefined) === true;
    const source = inSource(place, folder);
    return parseHooks(settings.hooks, path).map(withUnsupported).map((parsed): FoundHook => {
      const hook = { ...parsed, projectDir: folder };
      const skipped = (reason: string): FoundHook => ({ ...hook, status: "skipped", reason, unsupported: undefined });
      if (isDisabled) return skipped(DISABLED);
      if (spec.noHooks) return skipped(TURNED_OFF);
      if (hook.reason && !hook.unsupported) return hook;
      if (!spec.hooks && !trustedBy(host, source, "hooks")) {
        const isGuard = hook.event === "PreToolUse";
        return {
          ...skipped(`they are not trusted. Pass --hooks, or run: helix trust --hooks ${source}`),
          undecided: isGuard ? undecidedMessage(source, inSource(place, path), sources) : undefined,
        };
      }
      return hasShell ? hook : skipped("this run has no bash tool, so it runs none of the project's commands");
    });
  });
}
