// What a hook is, and how a `hooks` setting in Claude Code's format is read. lib/agent/hooks.ts runs them.
import * as z from "zod";
import { attempt } from "../util/errors.ts";
import { isJsonObject } from "../util/objects.ts";
import { once } from "../util/once.ts";
import { UsageError } from "./errors.ts";
import type { HookRow } from "./protocol/manifest.ts";
import { explainIssues } from "./schema.ts";
import { claudeCodeNames, isKnownToClaudeCode, isNamed, namesATool, parseRule, toolsCoveredBy } from "./tool-names.ts";

export const HOOK_EVENTS = [
  "SessionStart",
  "UserPromptSubmit",
  "PreToolUse",
  "PostToolUse",
  "Stop",
  "SubagentStop",
] as const;

export type HookEvent = typeof HOOK_EVENTS[number];

const DEFAULT_TIMEOUT_SECONDS = 600;
/** Keys that change when or how a command runs. Running it without them could block or do the wrong thing. */
const UNSUPPORTED_KEYS = ["async", "asyncRewake"];
/** A matcher of this form lists whole names. Any other is a regular expression. */
const NAME_LIST = /^[\w\s|,-]+$/;

/** What a hook's entry says about when and how it runs. */
interface HookOptions {
  /** Its `if`: a permission rule that a call must fit. */
  condition?: string;
  /** If present, the command is a program that gets these arguments, with no shell. */
  args?: string[];
  timeoutSeconds: number;
  /** Whether any failure of the hook blocks. Without it, that depends on whose hook it is. */
  onFailure?: "block" | "continue";
}

export interface Hook extends HookOptions {
  event: string;
  matcher?: string;
  command: string;
  /** The file that defines it. */
  source: string;
  /** For a project's hook, the folder that holds its `.claude`. The user's own hooks have none. */
  projectDir?: string;
  /** For a project's guard that the user has neither allowed nor turned off: why a run that it guards is refused. */
  undecided?: string;
  /** For a hook that must block if it fails, and that helix cannot run: the reason. */
  unsupported?: string;
}

/** How a hook's command ended. */
export interface HookExit {
  /** Undefined if it timed out. */
  code?: number;
  stdout: string;
  stderr: string;
}

/** A hook as it is written, with the reason if it will not run. */
export interface ParsedHook extends HookRow, HookOptions {}

/** One item of an event's list: a matcher and its hooks. Few runs have any, so it is made on first use. */
export const hookGroupSchema = once(() =>
  z.looseObject({
    matcher: z.string().nullish(),
    hooks: z.array(z.looseObject({
      type: z.string(),
      command: z.string().optional(),
      args: z.array(z.coerce.string()).nullish(),
      if: z.string().nullish(),
      timeout: z.coerce.number().positive().nullish(),
    })),
  })
);

/** Reads the value of `hooks`. An entry that is invalid or unsupported is returned as skipped, and costs no other. */
export function parseHooks(value: unknown, source: string): ParsedHook[] {
  const invalid = (event: string, fault: string): ParsedHook[] => [
    { event, source, type: "unknown", status: "skipped", reason: `it is invalid (${fault})`, timeoutSeconds: 0 },
  ];
  if (value === undefined || value === null) return [];
  if (!isJsonObject(value)) return invalid("hooks", "expected an object with a key for each event");
  return Object.entries(value).flatMap(([event, groups]) =>
    [groups].flat().flatMap((written) => {
      const { data: group, error } = hookGroupSchema().safeParse(written);
      if (error) return invalid(event, explainIssues(error.issues));
      const matcher = group.matcher?.trim() || undefined;
      return group.hooks.map((entry): ParsedHook => {
        const { type, command, onFailure } = entry;
        const timeoutSeconds = entry.timeout ?? DEFAULT_TIMEOUT_SECONDS;
        const reason = whyUnsupported(event, matcher, entry);
        return {
          event,
          matcher,
          type,
          command,
          source,
          status: reason ? "skipped" : "enabled",
          reason,
          condition: entry.if?.trim() || undefined,
          args: entry.args ?? undefined,
          timeoutSeconds,
          onFailure: onFailure === "block" || onFailure === "continue" ? onFailure : undefined,
        };
      });
    })
  );
}

function whyUnsupported(
  event: string,
  matcher: string | undefined,
  entry: z.output<ReturnType<typeof hookGroupSchema>>["hooks"][number],
): string | undefined {
  if (!HOOK_EVENTS.includes(event as HookEvent)) return `helix has no ${event} event`;
  if (entry.type !== "command") return `its type is "${entry.type}", and helix runs only "command"`;
  if (!entry.command?.trim()) return "it has no command";
  const key = UNSUPPORTED_KEYS.find((key) => entry[key]);
  if (key) return `helix does not support its "${key}" key`;
  if (entry.if?.trim() && !event.endsWith("ToolUse")) return 'its "if" applies only to tool calls';
  if (attempt(() => matches(matcher, [""])) === undefined) return "its matcher is not a regular expression";
}

/** Tells whether a matcher fits. A regular expression is tried on the first name, and a list may hold any of them. */
export function matches(matcher: string | undefined, names: string[]): boolean {
  if (!matcher || matcher === "*") return true;
  const listed = namesIn(matcher);
  return listed ? names.some((name) => isNamed(name, listed)) : new RegExp(matcher).test(names[0]!);
}

/** Tells whether a tool hook is about this tool, by its matcher and by the tool that its `if` names. */
export function isAboutTool({ matcher, condition = "" }: Hook, tool: string): boolean {
  // A guard whose condition cannot be read runs for every call.
  const named = parseRule(condition)?.tools;
  return matches(matcher, [...claudeCodeNames(tool), tool]) && (!named || isNamed(tool, toolsCoveredBy(named)));
}

/** Throws if a guard that the user has not decided on is about one of these tools. */
export function refuseUndecided(hooks: Hook[], tools: { name: string }[]): void {
  const guard = hooks.find((hook) => hook.undecided && tools.some(({ name }) => isAboutTool(hook, name)));
  if (guard?.undecided) throw new UsageError(guard.undecided, "hooks_undecided");
}

/** Returns the names in a tool hook's matcher that no tool has, since a guard on such a name would never run. */
export function unknownToolsIn({ event, matcher = "" }: HookRow): string[] {
  const listed = event.endsWith("ToolUse") && namesIn(matcher) || [];
  return listed.filter((name) => !namesATool(name) && !isKnownToClaudeCode(name));
}

function namesIn(matcher: string): string[] | undefined {
  return NAME_LIST.test(matcher) ? matcher.split(/[|,]/).map((name) => name.trim()).filter(Boolean) : undefined;
}
